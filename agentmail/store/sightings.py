"""`mailman.screens`: what the mailman last saw on each agent's screen, and since when."""

from typing import NamedTuple

from agentmail.store import mailman_lock, message, records
from agentmail.store.store import Store

FILE = "mailman.screens"


class Sighting(NamedTuple):
    state: str
    detail: str
    since: float
    entry_time: str
    """The `updated_at` of the agent's entry then. A hook that has run since makes the sighting void."""


def publish(store: Store, seen: dict[str, Sighting]) -> None:
    store.replace(store.path(FILE), message.dump({"store": store.origin(), "table": seen}), durable=False)


def load(store: Store) -> dict[str, Sighting]:
    """Return them by the key of the name. Those of a mailman that has ended count for nothing."""
    try:
        table = records.load(store, FILE)
        if not (table and mailman_lock.is_taken(store)):
            return {}
        return {
            key: Sighting(str(state), str(why), float(at), str(then)) for key, (state, why, at, then) in table.items()
        }
    except (OSError, ValueError, TypeError):
        return {}
