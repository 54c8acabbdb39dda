"""`mailman.screens`: what the mailman last saw on each agent's screen, and since when."""

from typing import NamedTuple

from agentmail.store import mailman_lock, records
from agentmail.store.store import Store

FILE = "mailman.screens"


class Sighting(NamedTuple):
    state: str
    detail: str
    since: float
    entry_time: str
    """The `updated_at` of the agent's entry then. A hook that has run since makes the sighting void."""


def publish(store: Store, seen: dict[str, Sighting]) -> None:
    records.save(store, FILE, seen, durable=False)


def load(store: Store) -> dict[str, Sighting]:
    """Return them by the key of the name. Those of a mailman that has ended count for nothing."""
    seen = records.load(store, FILE, dict[str, Sighting])
    return seen if seen and mailman_lock.is_taken(store) else {}
