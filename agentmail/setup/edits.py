"""Adding each kind of setting to a document, and taking it out again."""

import re
from typing import Any

from agentmail.clis.config import Hooks, Items, Setting, Table
from agentmail.setup.documents import Document, Path, Unparsable

_OUR_HOOK = re.compile(r"agentmail[^\s/]*['\"]? hook \w+( wait| permit)?$|^agentmail hook call$")
_OUR_SERVER = re.compile(r"agentmail[^\s/]*['\"]? mcp( --if-store)?$")


class NotOurs(Exception):
    """Something of the user's has the name that ours would."""


def add(document: Document, setting: Setting) -> None:
    match setting:
        case Table():
            _add_table(document, setting)
        case Items():
            _add_items(document, setting)
        case Hooks():
            _add_hooks(document, setting)


def remove(document: Document, setting: Setting) -> None:
    match setting:
        case Table() if document.get(setting.path) is not None and not _is_another_server(document, setting):
            _delete(document, setting.path)
        case Items():
            _remove_items(document, setting)
        case Hooks():
            for event in list(_get(document, ("hooks",), dict)):
                _remove_handlers(document, setting, event)


def _get(document: Document, path: Path, kind: type) -> Any:
    """What is there, or an empty one. Anything else in its place is not ours to replace."""
    for length in range(1, len(path) + 1):
        expected = kind if length == len(path) else dict
        if (found := document.get(path[:length])) is None:
            return kind()
        if not isinstance(found, expected):
            what = "a list" if expected is list else "a table of settings"
            raise Unparsable(f"{'.'.join(map(str, path[:length]))} is not {what}")
    return found


def _put(document: Document, path: Path, value: Any) -> None:
    while len(path) > 1 and document.get(path[:-1]) is None:
        path, value = path[:-1], [value] if isinstance(path[-1], int) else {path[-1]: value}
    document.put(path, value)


def _delete(document: Document, path: Path) -> None:
    """With the containers that this leaves empty."""
    while len(path) > 1 and len(document.get(path[:-1])) == 1:
        path = path[:-1]
    document.delete(path)


def _is_another_server(document: Document, table: Table) -> bool:
    found = document.get(table.path)
    if not isinstance(found, dict):
        return False
    if "command" not in found:
        return any("url" in key.lower() for key in found)
    command = _command_line(found)
    return command != _command_line(table.fields) and not _OUR_SERVER.search(command)


def _add_table(document: Document, table: Table) -> None:
    found = _get(document, table.path, dict)
    if _is_another_server(document, table):
        raise NotOurs("it lists another MCP server as agentmail; give that another name")
    if not found:
        _put(document, table.path, table.fields)
        return
    for key, value in table.fields.items():
        # Only how we are started is kept up to date: the user may have chosen otherwise on the rest.
        if key not in found or (key in ("command", "args") and found[key] != value):
            document.put((*table.path, key), value)


def _add_items(document: Document, wanted: Items) -> None:
    for item in wanted.items:
        found = _get(document, wanted.path, list)
        if item not in found:
            _put(document, (*wanted.path, len(found)), item)
    for place, item in reversed(list(enumerate(_get(document, wanted.path, list)))):
        if item not in wanted.items and wanted.has_gone(item):
            _delete(document, (*wanted.path, place))


def _remove_items(document: Document, wanted: Items) -> None:
    for place, item in reversed(list(enumerate(_get(document, wanted.path, list)))):
        if item in wanted.items or wanted.also_ours(item):
            _delete(document, (*wanted.path, place))


def _command_line(handler: object) -> str:
    if not isinstance(handler, dict):
        return ""
    if "server" in handler:  # a call to an MCP server, as version 1.1 wrote
        return f"{handler['server']} {handler.get('tool')} call"
    arguments = handler.get("args")
    words = [handler.get("command"), *(arguments if isinstance(arguments, list) else [])]
    return " ".join(map(str, words))


def _is_ours(hooks: Hooks, handler: object) -> bool:
    """Also recognise a handler that an agentmail in another place wrote."""
    command = _command_line(handler)
    current = any(command == _command_line(each) for listed in hooks.handlers.values() for each in listed)
    return current or bool(_OUR_HOOK.search(command))


def _our_handlers(document: Document, hooks: Hooks, event: str) -> list[Path]:
    groups = document.get(("hooks", event))
    return [
        ("hooks", event, group, "hooks", place)
        for group in range(len(groups) if isinstance(groups, list) else 0)
        if isinstance(listed := document.get(("hooks", event, group, "hooks")), list)
        for place, handler in enumerate(listed)
        if _is_ours(hooks, handler)
    ]


def _remove_handlers(document: Document, hooks: Hooks, event: str) -> None:
    for path in reversed(_our_handlers(document, hooks, event)):
        _delete(document, path if len(document.get(path[:-1])) > 1 else path[:3])


def _without_matcher(handler: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in handler.items() if key != "matcher"}


def _groups(handlers: list[dict[str, Any]]) -> list[dict[str, Any]]:
    groups: dict[str, dict[str, Any]] = {}
    for handler in handlers:
        matcher = handler.get("matcher", "")
        group = groups.setdefault(matcher, {"matcher": matcher} if matcher else {})
        group.setdefault("hooks", []).append(_without_matcher(handler))
    return list(groups.values())


def _add_hooks(document: Document, hooks: Hooks) -> None:
    for event in dict.fromkeys([*hooks.handlers, *_get(document, ("hooks",), dict)]):
        wanted = hooks.handlers.get(event, [])
        ours = _our_handlers(document, hooks, event)
        if len(ours) == len(wanted):  # in place, since a CLI may know a trusted hook by its position
            for path, handler in zip(ours, map(_without_matcher, wanted), strict=True):
                found = document.get(path)
                if _command_line(found) != _command_line(handler) or set(handler) - set(found):
                    document.put(path, handler)
            continue
        _remove_handlers(document, hooks, event)
        for group in _groups(wanted):
            _put(document, ("hooks", event, len(_get(document, ("hooks", event), list))), group)
