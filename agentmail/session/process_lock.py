"""The process that holds a session's lock for as long as the session's own process runs.

The lock dies with a container, so it tells those outside what a pid cannot.
"""

import os
import threading
from contextlib import suppress

from agentmail.identity import liveness, registry, sessions
from agentmail.store import entries, location
from agentmail.store.store import Store

LOOK_EVERY = 1.0


def hold(store: Store, token: str, descriptor: int) -> None:
    """Take over the lock that the hook has left open, and release the session when its process ends."""
    lock = sessions.process_lock(store, token)
    lock.descriptor = descriptor
    held = sessions.with_token(store, entries.load(store), token)
    if held is None:  # the store was deleted just now, and the session may be put back at any moment
        lock.abandon()
        return
    while liveness.is_running(held.session):
        store.clock.wait(threading.Event(), LOOK_EVERY)
        if lock.stands():
            continue
        if place := location.moved(store.location):
            store = store.at(place)
            lock.path = sessions.process_lock(store, token).path
            registry.refresh_backups(store)
        if not location.anchor(store.location):
            return  # the project has gone
        if not lock.stands() and os.path.isdir(store.path("locks")):  # the store was deleted, and made again
            lock.abandon()
            if not lock.acquire(patience=0.2):
                return
    with suppress(OSError):
        registry.release(store, token)
    lock.release()
