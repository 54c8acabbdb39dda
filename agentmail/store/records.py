"""Small JSON files in the store that hold one table each."""

import json
from typing import Any

from agentmail.store import message
from agentmail.store.store import Store
from agentmail.system import files


def load(store: Store, file: str) -> dict[str, Any]:
    """Return the table. One that is damaged, or came with a copy of the store, is empty."""
    try:
        record = json.loads(files.read(store.path(file), 2**22))
        return dict(record["table"]) if record["store"] == store.origin() else {}
    except (OSError, ValueError, TypeError, LookupError, RecursionError):
        return {}


def save(store: Store, file: str, table: dict[str, Any]) -> None:
    store.replace(store.path(file), message.dump({"store": store.origin(), "table": table}))
