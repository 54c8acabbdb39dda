"""The mailman's rounds of its store's links: when one is due, and making it."""

import os
from contextlib import suppress

from agentmail.errors import explain
from agentmail.remote import links, outbox
from agentmail.remote.links import Link
from agentmail.store import user_config
from agentmail.store.store import Store
from agentmail.system import files

EVERY = 2.0
"""Though nothing has called for a round."""
_TIDY_EVERY = 3600


class LinkRounds:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._bell, self._mailboxes = store.path(outbox.BELL), store.path("mailboxes", "")
        self._links: list[Link] = []
        self._version: object = None
        self._due_at = self._tidy_at = float("-inf")

    def is_news(self, path: str) -> bool:
        """Tell whether there is new mail to carry, or may be a receipt. Called on the watcher's thread."""
        if path == self._bell:
            return True
        return bool(self._links) and path.startswith(self._mailboxes) and not os.path.lexists(path)

    def call(self) -> None:
        self._due_at = float("-inf")

    def take_due(self) -> bool:
        now = self._store.clock.monotonic()
        if now < self._due_at:
            return False
        self._due_at = now + EVERY
        version = files.version(user_config.links_file())
        if version != self._version:
            self._version, self._links = version, list(links.of_or_none(self._store).values())
        return bool(self._links)

    def round(self) -> bool:
        """Cross each link, and tell whether more may wait. One that is broken holds up no other."""
        from agentmail.relay import crossing

        store, has_moved = self._store, False
        with suppress(OSError):
            files.remove(self._bell)
            if store.clock.monotonic() >= self._tidy_at:
                self._tidy_at = store.clock.monotonic() + _TIDY_EVERY
                crossing.tidy(store)
        for link in self._links:
            try:
                has_moved |= crossing.cross(store, link)
            except Exception as error:  # whatever it is, the next round must still come
                store.warn(f"no mail crosses the link to {link.name}: {explain(error)}")
        return has_moved
