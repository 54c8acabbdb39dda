"""The file of a pause or an abort. The store's shelter has a copy, which stands if the store is deleted."""

import os
from contextlib import suppress
from typing import NamedTuple

from agentmail import text
from agentmail.store import message, tidying
from agentmail.store.store import Store
from agentmail.system import files, typed
from agentmail.system.clock import parse_time


class Written(NamedTuple):
    """Another program may have written anything. The team is stopped all the same."""

    text: str = ""
    fields: dict[str, object] = {}  # noqa: RUF012
    since: float = 0


def write(store: Store, file: str, record: dict[str, str]) -> None:
    store.save([file], record, durable=True)
    files.sync_folder(store.root)
    tidying.keep(store.location, file, typed.dump(record))


def remove(store: Store, file: str) -> None:
    copy = os.path.join(tidying.shelter_of(store.location), file)
    if os.path.lexists(copy):
        files.remove(copy)
    files.remove(store.path(file))


def read(store: Store, file: str) -> Written | None:
    folder = tidying.shelter_of(store.location) if tidying.was_deleted(store.location) else store.root
    path = os.path.join(folder, file)
    if not os.access(path, os.F_OK):
        return None
    found = Written()
    with suppress(OSError):
        found = Written(since=os.lstat(path).st_mtime)
        written = text.decode(files.read(path, message.LARGEST_FILE), "replace").strip()
        fields = typed.decode(dict, text.encode(written)) or {}
        found = Written(written, fields, parse_time(fields.get("timestamp")) or found.since)
    return found
