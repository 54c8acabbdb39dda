"""What a CLI's settings should hold. Each want can be added to a document and taken out again."""

import os
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from agentmail.agents.documents import Document, Path, Unparsable
from agentmail.store import location
from agentmail.system import quoting

MAIL_COMMANDS = ("send", "receive", "reply", "ask", "recall", "show", "recipients")
"""What an agent may run without being asked."""


class Place(NamedTuple):
    command: list[str]
    store: str
    skill: str
    project: str | None = None
    """The repository whose settings are meant, if not the user's."""

    def hook(self, cli: str, *words: str) -> dict[str, Any]:
        line = quoting.shell_line([*self.command, "hook", cli, *words], powershell=cli != "claude")
        return {"type": "command", "command": line}

    def server(self) -> dict[str, Any]:
        return {"command": self.command[0], "args": [*self.command[1:], "mcp"]}


class Want(Protocol):
    def add(self, document: Document) -> None: ...

    def remove(self, document: Document) -> None: ...


class Settings(NamedTuple):
    path: str
    wants: Sequence[Want]


class OwnFile(NamedTuple):
    path: str
    content: str


Wants = Settings | OwnFile


def skill(folder: str, place: Place) -> OwnFile:
    return OwnFile(os.path.join(folder, "skills", "agentmail", "SKILL.md"), place.skill)


def is_a_store(root: object) -> bool:
    return isinstance(root, str) and os.path.basename(root) == location.FOLDER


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


class Table(NamedTuple):
    """A table that is ours, though the user may add to it."""

    path: Path
    fields: dict[str, Any]

    def add(self, document: Document) -> None:
        if not (found := _get(document, self.path, dict)):
            return _put(document, self.path, self.fields)
        for key, value in self.fields.items():
            # Only how we are started is kept up to date: the user may have chosen otherwise on the rest.
            if key not in found or (key in ("command", "args") and found[key] != value):
                document.put((*self.path, key), value)
        return None

    def remove(self, document: Document) -> None:
        if document.get(self.path) is not None:
            _delete(document, self.path)


class Items(NamedTuple):
    """Ours among others in a list."""

    path: Path
    items: list[str]
    also_ours: Callable[[object], bool] = lambda _: False

    def add(self, document: Document) -> None:
        for item in self.items:
            if item not in (found := _get(document, self.path, list)):
                _put(document, (*self.path, len(found)), item)

    def remove(self, document: Document) -> None:
        for place, item in reversed(list(enumerate(_get(document, self.path, list)))):
            if item in self.items or self.also_ours(item):
                _delete(document, (*self.path, place))


class Hooks(NamedTuple):
    handlers: dict[str, list[dict[str, Any]]]

    def _is_ours(self, handler: object) -> bool:
        """Also one that an agentmail in another place wrote."""
        command = str(handler.get("command")) if isinstance(handler, dict) else ""
        current = any(command == each["command"] for listed in self.handlers.values() for each in listed)
        return current or bool(re.search(r"agentmail[^\s/]*['\"]? hook (claude|codex|gemini)( wait)?$", command))

    def _ours(self, document: Document, event: str) -> list[Path]:
        groups = document.get(("hooks", event))
        return [
            ("hooks", event, group, "hooks", place)
            for group in range(len(groups) if isinstance(groups, list) else 0)
            if isinstance(listed := document.get(("hooks", event, group, "hooks")), list)
            for place, handler in enumerate(listed)
            if self._is_ours(handler)
        ]

    def _remove(self, document: Document, event: str) -> None:
        for path in reversed(self._ours(document, event)):
            _delete(document, path if len(document.get(path[:-1])) > 1 else path[:3])

    def add(self, document: Document) -> None:
        for event in dict.fromkeys([*self.handlers, *_get(document, ("hooks",), dict)]):
            wanted, ours = self.handlers.get(event, []), self._ours(document, event)
            if len(ours) == len(wanted):  # in place: Codex knows a trusted hook by its position
                for path, handler in zip(ours, wanted, strict=True):
                    if document.get(path)["command"] != handler["command"] or set(handler) - set(document.get(path)):
                        document.put(path, handler)
                continue
            self._remove(document, event)
            if wanted:
                _put(document, ("hooks", event, len(_get(document, ("hooks", event), list))), {"hooks": wanted})

    def remove(self, document: Document) -> None:
        for event in list(_get(document, ("hooks",), dict)):
            self._remove(document, event)
