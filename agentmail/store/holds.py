"""`mailman.holds`: why the mailman is not waking each agent whose mail waits. For `top` and `doctor` to show."""

from agentmail.store import mailman_lock
from agentmail.store.store import Store
from agentmail.system import typed

FILE = "mailman.holds"


def publish(store: Store, reasons: dict[str, str]) -> None:
    store.save([FILE], reasons)


def load(store: Store) -> dict[str, str]:
    """By the key of the name. Those of a mailman that has ended count for nothing."""
    reasons = typed.load(dict[str, str], store.path(FILE))
    return reasons if reasons and mailman_lock.is_taken(store) else {}
