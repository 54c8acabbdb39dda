"""Mail that has gone out towards a session's model, and that the model is not yet known to have.

The messages stay in their mailbox, so nothing can lose them. This record keeps other readers from them.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from agentmail.store import message
from agentmail.store.store import Store
from agentmail.system import files, typed

_FOLDER = "handed"


class Handover(NamedTuple):
    token: str
    """The session that was given the mail."""
    files: list[str]
    at: float
    transcript_size: int
    event: str = ""
    """A digest of the event that a hook answered."""
    hook: str = ""
    """The command that answered it."""
    is_a_fetch: bool = False
    """Whether the agent's own command or MCP call took the mail, and no hook."""
    proofs: dict[str, list[str]] = {}  # noqa: RUF012
    """For each file, what the model has to be found to have had. Without any, its next answer has to do."""


def path(store: Store, key: str) -> str:
    return store.path(_FOLDER, key)


def load(store: Store, key: str) -> list[Handover]:
    """Return the mailbox's hand-overs, which its file has one to a line."""
    with suppress(OSError, ValueError, RecursionError):
        lines = files.read(path(store, key), 2**24).splitlines()
        return [found for line in lines if (found := typed.parse(Handover, json.loads(line)))]
    return []


def files_in(store: Store, key: str) -> set[str]:
    return {file for each in load(store, key) for file in each.files}


def holds(store: Store, key: str, file: str) -> bool:
    return file in files_in(store, key)


@contextmanager
def editing(store: Store, key: str) -> Iterator[list[Handover]]:
    """Change the list under a lock, since the hooks and the commands of two tool calls may run at once."""
    with store.lock("handed"):
        listed = load(store, key)
        yield listed
        if data := b"".join(message.dump(each._asdict()) for each in listed if each.files):
            store.replace(os.path.join(store.folder(_FOLDER), key), data, durable=False)
        else:
            remove(store, key)


def remove(store: Store, key: str) -> None:
    if files.is_folder(store.path(_FOLDER)):
        files.remove(path(store, key))
