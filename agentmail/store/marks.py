"""What has happened to an unread message, kept beside it because its file never changes.

A mark is a file in `marks/`, named for the message's label and its kind. Its size is a count.
"""

import os
from collections.abc import Iterable
from contextlib import suppress

from agentmail.errors import explain
from agentmail.store.store import Store
from agentmail.system import files

FOLDER = "marks"
ATTEMPTS = "attempts"
"""How many workers were handed the message."""
REPLACED = "replaced"
"""Its replacement has been handed over."""


def _path(store: Store, label: str, kind: str) -> str:
    return store.path(FOLDER, f"{label}.{kind}")


def count(store: Store, label: str, kind: str) -> int:
    try:
        return os.lstat(_path(store, label, kind)).st_size
    except (FileNotFoundError, NotADirectoryError):
        return 0


def counts(store: Store, kind: str) -> dict[str, int]:
    """Return each count of this kind, by label."""
    with suppress(files.Unfit):
        found = (name.rpartition(".") for name in files.names_in(store.path(FOLDER)))
        return {label: count(store, label, kind) for label, _, ending in found if ending == kind}
    return {}


def put(store: Store, label: str, kind: str, number: int = 1) -> None:
    """Set a count, or with a warning fail to: mail goes on without its marks."""
    try:
        store.folder(FOLDER)
        files.write(_path(store, label, kind), b"." * number, how=os.O_TRUNC, durable=False)
    except OSError as error:
        store.warn(f"a message could not be marked: {explain(error)}")


def remove(store: Store, label: str) -> None:
    with suppress(OSError):  # `cleanup` sweeps what is left
        if files.is_folder(store.path(FOLDER)):
            for kind in (ATTEMPTS, REPLACED):
                files.remove(_path(store, label, kind))


def sweep(store: Store, unread: Iterable[str]) -> None:
    """Remove the marks of all messages but these. `unread` is taken after the marks are listed."""
    if marked := {name.rpartition(".")[0] for name in files.names_in(store.path(FOLDER))}:
        for label in marked.difference(unread):
            remove(store, label)
