"""`.paused`: while it stands, turns end and nobody is woken. An abort stops the team in the same way."""

import os
from contextlib import suppress
from typing import NamedTuple

from agentmail import text
from agentmail.errors import BadMessage
from agentmail.store import abort, message, tidying
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.system.clock import parse_time, rfc3339

FILE = ".paused"


class Halt(NamedTuple):
    kind: str
    """`paused` or `aborted`."""
    reason: str
    since: float

    @property
    def line(self) -> str:
        return f"the team was {self.kind}" + (f": {self.reason}" if self.reason else "")


def declare(store: Store, reason: str) -> None:
    data = message.dump({"timestamp": rfc3339(store.clock.time()), "reason": reason})
    store.replace(store.path(FILE), data)
    files.sync_folder(store.root)
    tidying.keep(store, FILE, data)


def lift(store: Store) -> None:
    tidying.forget(store, FILE)
    files.remove(store.path(FILE))


def _fields(path: str) -> dict[str, object]:
    try:
        found = message.parse_json(text.decode(files.read(path, message.LARGEST_FILE), "replace"))
    except (OSError, BadMessage):
        return {}
    return found if isinstance(found, dict) else {}


def _since(path: str) -> float:
    """Another program's file may have no timestamp."""
    with suppress(OSError):
        return parse_time(_fields(path).get("timestamp")) or os.lstat(path).st_mtime
    return 0


def standing(store: Store) -> Halt | None:
    """Return the pause, if there is one. A damaged file pauses the team all the same."""
    path = tidying.path_of(store, FILE)
    if not os.access(path, os.F_OK):
        return None
    return Halt("paused", str(_fields(path).get("reason") or ""), _since(path))


def halt(store: Store) -> Halt | None:
    """Return the abort or else the pause that stops the team."""
    reason = abort.reason(store)
    if reason is None:
        return standing(store)
    return Halt("aborted", reason, _since(tidying.path_of(store, abort.FILE)))
