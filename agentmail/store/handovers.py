"""Mail that a hook has handed to a CLI, and that its model is not yet known to have.

The messages stay in their mailbox, so nothing can lose them. This record keeps other readers from them.
"""

import json
import os
from contextlib import suppress
from typing import NamedTuple

from agentmail.store import message
from agentmail.store.store import Store
from agentmail.system import files

_FOLDER = "handed"


class Handover(NamedTuple):
    token: str
    """The session that was given the mail."""
    files: list[str]
    at: float
    transcript_size: int
    after_a_tool: list[str]
    """Those of the files that came with a tool's result."""
    event: str
    """A digest of the event that it answered."""
    hook: str
    """The command that answered it."""


def path(store: Store, key: str) -> str:
    return store.path(_FOLDER, key)


def load(store: Store, key: str) -> Handover | None:
    with suppress(OSError, ValueError, TypeError, RecursionError):
        found = Handover(**json.loads(files.read(path(store, key), 2**20)))
        if list(map(type, found)) == [str, list, float, int, list, str, str]:
            return found
    return None


def holds(store: Store, key: str, file: str) -> bool:
    found = load(store, key)
    return found is not None and file in found.files


def save(store: Store, key: str, handover: Handover) -> None:
    store.replace(os.path.join(store.folder(_FOLDER), key), message.dump(handover._asdict()), durable=False)


def remove(store: Store, key: str) -> None:
    if files.is_folder(store.path(_FOLDER)):
        files.remove(path(store, key))
