"""`.paused`: while it stands, turns end and nobody is woken. An abort stops the team in the same way."""

import os
from contextlib import suppress
from typing import NamedTuple

from agentmail import text
from agentmail.errors import BadMessage
from agentmail.store import abort, message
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
    store.replace(store.path(FILE), message.dump({"timestamp": rfc3339(store.clock.time()), "reason": reason}))
    files.sync_folder(store.root)


def lift(store: Store) -> None:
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
    if not os.access(store.path(FILE), os.F_OK):
        return None
    fields = _fields(store.path(FILE))
    return Halt("paused", str(fields.get("reason") or ""), _since(store.path(FILE)))


def halt(store: Store) -> Halt | None:
    """Return the abort or else the pause that stops the team."""
    reason = abort.reason(store)
    if reason is None:
        return standing(store)
    return Halt("aborted", reason, _since(store.path(abort.FILE)))
