"""A mailbox: a folder of unread mail, a file for each message."""

import os
import time
import zlib
from typing import Self

from agentmail.errors import BadMessage
from agentmail.store import archive, handovers, marks, message, names
from agentmail.store.destination import AlreadyRead, Destination, Tracked
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.system.lock import Lock, is_held

FOR_A_READER = 2.0
"""How long a recall waits for a reader that has claimed the message."""
HELD = "held.tasks"
"""The label of the tasks that wait for others. No agent's key has a dot."""
MOST_ATTEMPTS = 3
"""After this many workers have failed at a message, it goes behind the other mail."""


class Mailbox(Destination):
    def __init__(self, store: Store, key: str, folder: str = "") -> None:
        super().__init__(store, key, folder or store.path("mailboxes", key))

    @classmethod
    def of(cls, store: Store, name: str) -> Self:
        return cls(store, names.key(name))

    def label_of(self, file: str) -> str:
        """Return a short name for a message, for its claim and its marks."""
        return f"{zlib.crc32(self.key.encode()):08x}-{zlib.crc32(os.fsencode(file)):08x}-{message.stamp(file)}"

    def read(self, file: str) -> Envelope:
        envelope = super().read(file)
        attempts = marks.count(self.store, self.label_of(file), marks.ATTEMPTS)
        return envelope | {"attempts": attempts} if attempts >= MOST_ATTEMPTS else envelope

    def in_order(self) -> list[str]:
        """Put the messages that workers keep failing at last, with the least tried of them first."""
        ordered = super().in_order()
        counts = marks.counts(self.store, marks.ATTEMPTS) if ordered else {}
        failing = {label: count for label, count in counts.items() if count >= MOST_ATTEMPTS}
        if not failing:
            return ordered
        attempts = {file: failing.get(self.label_of(file), 0) for file in ordered}
        for file in filter(attempts.get, ordered):
            self.store.warn(
                f"message #{message.id_in_name(file) or file} is not done after {attempts[file]} attempts by workers, "
                "so it goes behind the other mail; a plain `agentmail receive` takes it"
            )
        return sorted(ordered, key=attempts.__getitem__)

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

    def remove(self, ids: set[str]) -> None:
        """Take these messages out with no receipt. A reader is waited for, but not a worker with a long claim."""
        deadline = time.monotonic() + FOR_A_READER
        for file in self.files():
            if message.id_in_name(file) in ids:
                lock = self._claim_lock(file)
                lock.acquire(patience=deadline - time.monotonic())
                try:
                    files.remove(self.path(file))
                finally:
                    lock.release()
        self.sync()

    def _claim_lock(self, file: str) -> Lock:
        return self.store.lock(f"claim-{self.label_of(file)}", transient=True)

    def is_claimed(self, file: str) -> bool:
        return is_held(self._claim_lock(file).path)

    def claim(self, file: str, *, handed: bool = False) -> "Claim | None":
        """Take a message for this reader alone. None if another has it, or it has gone, or is not whole.

        A message that a hook has handed over can be claimed only with `handed`.
        """
        if not self.store.has(self.path(file)):
            return None
        lock = self._claim_lock(file)
        if not lock.acquire():
            return None
        envelope = None
        try:
            if handed:
                envelope = self.load(file)
            elif not handovers.holds(self.store, self.key, file):
                envelope = self._load_unless_replaced(file, lock)
        finally:
            if envelope is None:
                lock.release()
        return None if envelope is None else Claim(self, file, envelope, lock)

    def _load_unless_replaced(self, file: str, lock: Lock) -> Envelope | None:
        """Keep a message from being read after its replacement, which can overtake its sender's recall."""
        envelope = self.load(file)
        if envelope is None:
            return None
        if marks.count(self.store, self.label_of(file), marks.REPLACED):
            Claim(self, file, envelope, lock).settle("recalled")
            return None
        if "replaces" in envelope:
            self._mark_replaced(envelope)
        return envelope

    def _mark_replaced(self, replacement: Envelope) -> None:
        ids = set(str(replacement["replaces"]).split(",")) - {replacement["id"]}
        for file in self.files():
            earlier = self.look(file) if message.id_in_name(file) in ids else None
            if earlier and names.key(str(earlier.envelope["from"])) == names.key(str(replacement["from"])):
                marks.put(self.store, self.label_of(file), marks.REPLACED)


class Claim:
    """A message in one reader's hands. It is unread again on release, or on the reader's death, unless settled."""

    def __init__(self, mailbox: Mailbox, file: str, envelope: Envelope, lock: Lock) -> None:
        self.mailbox, self.file, self.envelope, self._lock = mailbox, file, envelope, lock

    def settle(self, state: str = "read") -> None:
        # A link and an unlink, not a rename: moving a file out of a watched tree stalls watchdog for 500 ms.
        store, source = self.mailbox.store, self.mailbox.path(self.file)
        archive.keep(store, source, self.mailbox.key, self.file, self.envelope["id"], state, store.clock.time())
        files.remove(source)
        files.wait_until_gone(source)
        marks.remove(store, self.mailbox.label_of(self.file))

    def count_attempt(self, change: int = 1) -> None:
        """Count a worker before it has the message, since one that is killed can say nothing. -1 takes that back."""
        store, label = self.mailbox.store, self.mailbox.label_of(self.file)
        marks.put(store, label, marks.ATTEMPTS, marks.count(store, label, marks.ATTEMPTS) + change)

    def release(self) -> None:
        self._lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def held_tasks(store: Store) -> Mailbox:
    """Return the folder in which a task waits until those before it are done. Nobody reads it."""
    return Mailbox(store, HELD, store.path("held"))


def keys(store: Store) -> list[str]:
    """The key of every mailbox."""
    if not files.is_folder(store.path("mailboxes")):
        return []
    with os.scandir(store.path("mailboxes")) as found:
        folders = [entry.name for entry in found if entry.is_dir(follow_symlinks=False)]
    return sorted({names.of_folder(name) for name in folders if name[0] != "."})
