"""`.failed`: while it stands, the team is aborted."""

import os

from agentmail.errors import Aborted
from agentmail.store import halt_files
from agentmail.store.store import Store
from agentmail.system.clock import rfc3339

FILE = ".failed"
_AN_AGENT = "an agent"


def declare(store: Store, reason: str, *, by_an_agent: bool = False) -> dict[str, str]:
    record = {"timestamp": rfc3339(store.clock.time()), "error": reason}
    halt_files.write(store, FILE, record | ({"by": _AN_AGENT} if by_an_agent else {}))
    return record


def clear(store: Store) -> bool:
    stood = os.path.lexists(store.path(FILE))
    halt_files.remove(store, FILE)
    return stood


def reason(store: Store) -> str | None:
    found = halt_files.read(store, FILE)
    return str(found.get("error", found["text"][:200] or "no reason given")) if found else None


def is_the_persons(store: Store) -> bool:
    """Tell whether an abort stands that no agent has declared. A script or another program acts for the person."""
    found = halt_files.read(store, FILE)
    return found is not None and found.get("by") != _AN_AGENT


def check(store: Store, *, tells_how_to_clear: bool = False) -> None:
    """Raise while the team is aborted. An agent that is told how to clear that will do so."""
    if (why := reason(store)) is not None:
        step = "`agentmail abort --clear` lifts that" if tells_how_to_clear else "stop, and wait for the person"
        raise Aborted(f"the team was aborted: {why}; {step}")
