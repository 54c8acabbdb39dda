"""What the mailman writes down for the commands, by the key of each name. The notes of one that has ended are void."""

from typing import NamedTuple

from agentmail.store import mailman_lock, records
from agentmail.store.store import Store
from agentmail.system import typed

HOLDS = "mailman.holds"
SCREENS = "mailman.screens"


class SeenScreen(NamedTuple):
    """What an agent's screen last showed, and since when."""

    state: str
    detail: str
    since: float
    entry_time: str
    """The `updated_at` of the agent's entry then. A hook that has run since makes this void."""


def publish_holds(store: Store, reasons: dict[str, str]) -> None:
    store.save([HOLDS], reasons)


def holds(store: Store) -> dict[str, str]:
    """Return why the mailman is not waking each agent whose mail waits."""
    reasons = typed.load(dict[str, str], store.path(HOLDS))
    return reasons if reasons and mailman_lock.is_taken(store) else {}


def publish_screens(store: Store, seen: dict[str, SeenScreen]) -> None:
    records.save(store, SCREENS, seen, durable=False)


def screens(store: Store) -> dict[str, SeenScreen]:
    seen = records.load(store, SCREENS, dict[str, SeenScreen])
    return seen if seen and mailman_lock.is_taken(store) else {}
