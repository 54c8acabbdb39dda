"""`.failed`: while it stands, the team is aborted."""

import os
from contextlib import suppress

from agentmail import text
from agentmail.errors import Aborted, BadMessage
from agentmail.store import message, tidying
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.system.clock import rfc3339

FILE = ".failed"
_AN_AGENT = "an agent"


def declare(store: Store, reason: str, *, by_an_agent: bool = False) -> dict[str, str]:
    record = {"timestamp": rfc3339(store.clock.time()), "error": reason}
    data = message.dump(record | ({"by": _AN_AGENT} if by_an_agent else {}))
    store.replace(store.path(FILE), data)
    files.sync_folder(store.root)
    tidying.keep(store, FILE, data)
    return record


def clear(store: Store) -> bool:
    stood = os.path.lexists(store.path(FILE))
    tidying.forget(store, FILE)
    files.remove(store.path(FILE))
    return stood


def _written(store: Store) -> str:
    return text.decode(files.read(tidying.path_of(store, FILE), message.LARGEST_FILE), "replace").strip()


def reason(store: Store) -> str | None:
    if not os.access(tidying.path_of(store, FILE), os.F_OK):
        return None
    written = ""
    try:
        written = _written(store)
        return str(message.parse_json(written)["error"])
    except (OSError, BadMessage, LookupError, TypeError):
        return written[:200] or "no reason given"


def is_the_persons(store: Store) -> bool:
    """Tell whether an abort stands that no agent has declared. A script or another program acts for the person."""
    if reason(store) is None:
        return False
    with suppress(OSError, BadMessage, LookupError, TypeError):
        return bool(message.parse_json(_written(store))["by"] != _AN_AGENT)
    return True


def check(store: Store, *, tells_how_to_clear: bool = False) -> None:
    """Raise while the team is aborted. An agent that is told how to clear that will do so."""
    if (why := reason(store)) is not None:
        step = "`agentmail abort --clear` lifts that" if tells_how_to_clear else "stop, and wait for the person"
        raise Aborted(f"the team was aborted: {why}; {step}")
