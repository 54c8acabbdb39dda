"""The file of a pause or an abort. The store's shelter has a copy, which stands if the store is deleted."""

import os
from contextlib import suppress
from typing import Any

from agentmail import text
from agentmail.store import message, tidying
from agentmail.store.store import Store
from agentmail.system import files, typed
from agentmail.system.clock import parse_time


def write(store: Store, file: str, record: dict[str, str]) -> None:
    store.save([file], record, durable=True)
    files.sync_folder(store.root)
    tidying.keep(store.location, file, typed.dump(record))


def remove(store: Store, file: str) -> None:
    copy = os.path.join(tidying.shelter_of(store.location), file)
    if os.path.lexists(copy):
        files.remove(copy)
    files.remove(store.path(file))


def read(store: Store, file: str) -> dict[str, Any] | None:
    """Return its fields, with `since` in seconds and its whole `text`. A damaged file stops the team all the same."""
    folder = tidying.shelter_of(store.location) if tidying.was_deleted(store.location) else store.root
    path = os.path.join(folder, file)
    if not os.access(path, os.F_OK):
        return None
    written, modified = "", 0.0
    with suppress(OSError):
        modified = os.lstat(path).st_mtime
        written = text.decode(files.read(path, message.LARGEST_FILE), "replace").strip()
    fields = typed.decode(dict[str, Any], text.encode(written)) or {}
    return fields | {"since": parse_time(fields.get("timestamp")) or modified, "text": written}
