"""Small files in the store that hold one table each, beside a mark of the store that wrote it."""

from typing import Any, TypeVar

from agentmail.store import location
from agentmail.store.store import Store
from agentmail.system import typed

T = TypeVar("T")


def load(store: Store, file: str, kind: type[T], *, travels: bool = False) -> T:
    """Return the table. One that is damaged is empty.

    So is one that came with a copy of the store, unless it `travels` with the mail, and git did not bring it.
    """
    found = typed.load(dict[str, Any], store.path(file))
    if found and (found.get("store") == store.origin() or (travels and not location.is_committed(store.location))):
        return typed.parse(kind, found.get("table")) or kind()
    return kind()


def save(store: Store, file: str, table: object, *, durable: bool = True) -> None:
    fields = table._asdict() if hasattr(table, "_asdict") else table
    store.save([file], {"store": store.origin(), "table": fields}, durable=durable)
