"""Small JSON files in the store that hold one table each."""

import json
from typing import Any

from agentmail.store import location, message
from agentmail.store.store import Store
from agentmail.system import files


def load(store: Store, file: str, *, travels: bool = False) -> dict[str, Any]:
    """Return the table. One that is damaged is empty.

    So is one that came with a copy of the store, unless it `travels` with the mail, and git did not bring it.
    """
    try:
        record = json.loads(files.read(store.path(file), 2**22))
        counts = record["store"] == store.origin() or (travels and not location.is_committed(store.location))
        return dict(record["table"]) if counts else {}
    except (OSError, ValueError, TypeError, LookupError, RecursionError):
        return {}


def save(store: Store, file: str, table: dict[str, Any]) -> None:
    store.replace(store.path(file), message.dump({"store": store.origin(), "table": table}))
