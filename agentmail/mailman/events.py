"""Which changes on disk are worth a check. The mailman's own writes are not."""

import os

from agentmail.mail import loop_limit
from agentmail.store import abort, entries, message, pause
from agentmail.store.store import Store


class EventFilter:
    """Used on the watcher's thread."""

    def __init__(self, store: Store) -> None:
        self._store, self._mailboxes = store, store.path("mailboxes")
        self._entries = self._entries_without_ours()

    def matters(self, path: str) -> bool:
        folder, name = os.path.split(path)
        if path in (self._store.root, self._store.path(entries.FILE)):
            before, self._entries = self._entries, self._entries_without_ours()
            return self._entries != before or self._entries is None
        if path in (self._mailboxes, *map(self._store.path, (loop_limit.RESUMED, pause.FILE, abort.FILE))):
            return True
        if folder == self._mailboxes:
            return self._has_content(path) if name.endswith(".jsonl") else name[0] != "."
        if os.path.dirname(folder) != self._mailboxes or not message.is_mail(name):
            return False
        if os.path.lexists(path):
            return not message.is_imported(name)  # the line that it was imported from has had its event
        return not os.path.lexists(self._store.path("quarantine", os.path.basename(folder), name))

    @staticmethod
    def _has_content(path: str) -> bool:
        try:
            return os.lstat(path).st_size > 0
        except OSError:
            return False

    def _entries_without_ours(self) -> dict[str, dict[str, object]] | None:
        """`notified_at` is the one field that the mailman writes, and nobody else changes it alone."""
        try:
            known = entries.load(self._store)
        except OSError:
            return None
        return {key: {**entry, "notified_at": None} for key, entry in known.items()}
