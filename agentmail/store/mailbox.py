"""A mailbox: a folder of unread mail, a file for each message."""

import os
import time
import zlib
from typing import Self

from agentmail.errors import BadMessage
from agentmail.store import archive, handovers, message, names
from agentmail.store.destination import AlreadyRead, Destination, Tracked
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.system.lock import Lock

FOR_A_READER = 2.0
"""How long a recall waits for a reader that has claimed the message."""


class Mailbox(Destination):
    def __init__(self, store: Store, key: str) -> None:
        super().__init__(store, key, store.path("mailboxes", key))

    @classmethod
    def of(cls, store: Store, name: str) -> Self:
        return cls(store, names.key(name))

    def look(self, file: str) -> Tracked | None:
        try:
            envelope = self.read(file)
        except (BadMessage, OSError):
            return None
        if message.is_expired(envelope, self.store.clock.time()):
            return Tracked(envelope, "expired", str(envelope["expires_at"]), self, file)
        return Tracked(envelope, "unread", None, self, file)

    def withdraw(self, found: Tracked, file: str) -> None:
        """Settle the message under the claim that a reader would take."""
        deadline = time.monotonic() + FOR_A_READER
        while self.store.has(self.path(file)):
            if claim := self.claim(file):
                with claim:
                    claim.settle(found.state_once_withdrawn)
                self.sync()
            elif handovers.holds(self.store, self.key, file) or time.monotonic() > deadline:
                raise AlreadyRead(
                    f"message #{found.envelope['id']} is being read by {found.envelope['to']}, so it is too late"
                )
            else:
                time.sleep(0.01)

    def claim(self, file: str, *, handed: bool = False) -> "Claim | None":
        """Take a message for this reader alone. None if another has it, or it has gone, or is not whole.

        A message that a hook has handed over can be claimed only with `handed`.
        """
        if not self.store.has(self.path(file)):
            return None
        label = f"{zlib.crc32(self.key.encode()):08x}-{zlib.crc32(os.fsencode(file)):08x}-{message.stamp(file)}"
        lock = self.store.lock(f"claim-{label}", transient=True)
        if not lock.acquire():
            return None
        envelope = None
        try:
            if handed or not handovers.holds(self.store, self.key, file):
                envelope = self.load(file)
        finally:
            if envelope is None:
                lock.release()
        return None if envelope is None else Claim(self, file, envelope, lock)


class Claim:
    """A message in one reader's hands. It is unread again on release, or on the reader's death, unless settled."""

    def __init__(self, mailbox: Mailbox, file: str, envelope: Envelope, lock: Lock) -> None:
        self.mailbox, self.file, self.envelope, self._lock = mailbox, file, envelope, lock

    def settle(self, state: str = "read") -> None:
        # A link and an unlink, not a rename: moving a file out of a watched tree stalls watchdog for 500 ms.
        store, source = self.mailbox.store, self.mailbox.path(self.file)
        archive.keep(store, source, self.mailbox.key, self.file, self.envelope["id"], state, store.clock.time())
        files.remove(source)

    def release(self) -> None:
        self._lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def keys(store: Store) -> list[str]:
    """The key of every mailbox."""
    if not files.is_folder(store.path("mailboxes")):
        return []
    with os.scandir(store.path("mailboxes")) as found:
        folders = [entry.name for entry in found if entry.is_dir(follow_symlinks=False)]
    return sorted({names.of_folder(name) for name in folders if name[0] != "."})
