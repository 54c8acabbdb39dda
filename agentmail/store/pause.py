"""`.paused`: while it stands, turns end and nobody is woken. An abort stops the team in the same way."""

from typing import NamedTuple

from agentmail.store import abort, halt_files
from agentmail.store.store import Store
from agentmail.system.clock import rfc3339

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
    halt_files.write(store, FILE, {"timestamp": rfc3339(store.clock.time()), "reason": reason})


def lift(store: Store) -> None:
    halt_files.remove(store, FILE)


def standing(store: Store) -> Halt | None:
    """Return the pause, if there is one."""
    found = halt_files.read(store, FILE)
    return Halt("paused", str(found.get("reason") or ""), found["since"]) if found else None


def halt(store: Store) -> Halt | None:
    """Return the abort or else the pause that stops the team."""
    aborted = halt_files.read(store, abort.FILE)
    return Halt("aborted", abort.reason(store) or "", aborted["since"]) if aborted else standing(store)
