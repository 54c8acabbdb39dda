"""The names that agents have left, so that their mail, their tasks and the replies to them can follow."""

import os
from typing import Any

from agentmail.store import names, records
from agentmail.store.message import Envelope, Side
from agentmail.store.store import Store
from agentmail.system import typed
from agentmail.system.clock import parse_time

FILE = "renames.json"
_KEPT = 200
_SLACK = 0.001  # a message's time is cut to the millisecond

Rename = tuple[str, str, float, float]
"""The old name's key, the new name, and from when to when the old was held."""


def _load(store: Store) -> list[Rename]:
    """Return each rename, oldest first."""
    table = records.load(store, FILE, dict[str, Any], travels=True)
    return typed.parse(list[Rename], table.get("renames")) or []


def forwards(store: Store) -> dict[str, str]:
    """Return the present name for the key of each name that was left, and that nobody has taken up since."""
    table = records.load(store, FILE, dict[str, Any], travels=True)
    found = typed.parse(dict[str, str], table.get("forwards")) or {}
    return {old: new for old, new in found.items() if names.is_key(old) and new.strip()}


def _save(store: Store, renames: list[Rename], forwarded: dict[str, str]) -> None:
    records.save(store, FILE, {"renames": renames[-_KEPT:], "forwards": dict(list(forwarded.items())[-_KEPT:])})


def note(store: Store, old: str, new: str, held_since: float, now: float) -> None:
    """The caller holds the lock on the entries."""
    left = names.key(old)
    forwarded = {key: new if names.key(name) == left else name for key, name in forwards(store).items()}
    forwarded[left] = new
    forwarded.pop(names.key(new), None)
    _save(store, [*_load(store), (left, new, held_since, now)], forwarded)


def stop_forwarding(store: Store, key: str) -> None:
    """Keep this name's mail for its new holder. The caller holds the lock on the entries."""
    forwarded = forwards(store)
    if present := forwarded.pop(key, None):
        until = store.clock.time() - _SLACK  # the tasks that were forwarded meanwhile stay where they went
        _save(store, [*_load(store), (key, present, until + 2 * _SLACK, until)], forwarded)


def take_up(store: Store, key: str) -> None:
    """Do the same, for a caller that holds no lock."""
    if key in forwards(store):
        with store.lock("recipients"):
            stop_forwarding(store, key)


def later_keys(store: Store, key: str) -> list[str]:
    """Return every mailbox that this name's mail may have been forwarded to, in the order that it moved."""
    found = [key]
    for old, new, _, _ in _load(store):
        if old in found:
            found.append(names.key(new))
    return found[1:]


def present_name(store: Store, name: str, at: float, *, is_inherited: bool = False) -> str:
    """Return what the agent that had this name at that time is called now.

    What `is_inherited`, as an open task is, also follows a later holder of the name.
    """
    for old, new, since, until in _load(store):
        if old == names.key(name) and at <= until and (is_inherited or since - _SLACK <= at):
            name, at = new, until
    return name


def party(store: Store, task: Envelope, side: Side) -> str:
    """Return what the `from` or the `to` of an open task or question is called now."""
    name = str(task[side])
    if not os.access(store.path(FILE), os.F_OK):  # this is asked of every open task
        return name
    named_at = (side == "to" and (task.get("given_at") or task.get("moved_at"))) or task["timestamp"]
    present = present_name(store, name, parse_time(named_at) or 0, is_inherited=True)
    # One that was sent in the moment of the rename, or from another host, is forwarded with its message.
    return forwards(store).get(names.key(name), name) if present == name else present
