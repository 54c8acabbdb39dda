"""Whether the holder of a name lives. Everything that calls an agent gone, or a name taken, asks here."""

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress

from agentmail.identity import sessions
from agentmail.identity.sessions import Session
from agentmail.store.entries import Entry
from agentmail.store.store import Store
from agentmail.system import files, lock, processes

_UNSEEN_FOR = 12 * 3600


def is_live(store: Store, entry: Entry | None) -> bool:
    """Tell whether the entry has a session whose process runs."""
    session = sessions.of(store, entry)
    if entry is None or session is None or session.ended:
        return False
    if session.holders and session.space == processes.space():
        return is_running(session)
    path = sessions.process_lock(store, session.token).path
    if os.path.lexists(path):
        return lock.is_held(path)
    return store.clock.time() - entry.last_active < _UNSEEN_FOR


def is_running(session: Session) -> bool:
    """Look for its process among our own pids."""
    return all(processes.is_running(pid, started) for pid, started in session.holders)


def has_ended(store: Store, entry: Entry | None) -> bool:
    return sessions.of(store, entry) is not None and not is_live(store, entry)


def _reader_prefix(key: str) -> str:
    return f"reader-{zlib.crc32(key.encode()):08x}-"


def reader_lock(store: Store, key: str) -> lock.Lock:
    """Return a new lock for a reader that blocks on this mailbox. Each has its own, so any number share a name."""
    return store.lock(_reader_prefix(key) + os.urandom(6).hex(), transient=True)


def listener_lock(store: Store, key: str) -> lock.Lock:
    """Return a new lock for a reader that is waiting for any mail just now, as an `ask` is not."""
    return store.lock(f"listening-{_reader_prefix(key)}{os.urandom(6).hex()}", transient=True)


def _held(store: Store, prefix: str) -> Iterator[str]:
    for name in files.names_in(store.path("locks")):
        with suppress(OSError):
            if name.startswith(prefix) and lock.is_held(store.path("locks", name)):
                yield name


def has_reader(store: Store, key: str | None = None) -> bool:
    """Tell whether a reader is blocked on this mailbox, or with no key on any."""
    return any(_held(store, "reader-" if key is None else _reader_prefix(key)))


def count_readers(store: Store, key: str) -> int:
    return len(list(_held(store, _reader_prefix(key))))


def has_listener(store: Store, key: str) -> bool:
    return any(_held(store, f"listening-{_reader_prefix(key)}"))


def is_held(store: Store, key: str, entry: Entry | None) -> bool:
    """Tell whether a live process holds the name: a session, or a blocked reader."""
    return is_live(store, entry) or has_reader(store, key)
