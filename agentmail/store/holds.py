"""`mailman.holds`: why the mailman is not waking each agent whose mail waits. For `top` and `doctor` to show."""

import json

from agentmail.store import mailman_lock, message
from agentmail.store.store import Store
from agentmail.system import files

FILE = "mailman.holds"


def publish(store: Store, reasons: dict[str, str]) -> None:
    store.replace(store.path(FILE), message.dump(reasons), durable=False)


def load(store: Store) -> dict[str, str]:
    """By the key of the name. Those of a mailman that has ended count for nothing."""
    try:
        reasons = json.loads(files.read(store.path(FILE), 2**20)) if mailman_lock.is_taken(store) else {}
        return {key: str(reason) for key, reason in reasons.items()}
    except (OSError, ValueError, AttributeError, RecursionError):
        return {}
