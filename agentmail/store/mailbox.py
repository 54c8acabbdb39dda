"""A mailbox: a folder of unread mail, a file for each message."""

import os
import zlib
from contextlib import suppress
from itertools import takewhile
from typing import Self

from agentmail.errors import BadMessage, explain
from agentmail.store import archive, message, names
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.system.lock import Lock

QUARANTINE_AFTER = 60
_WRITER_AT_WORK = 2  # a file younger than this is not worth a word


class Mailbox:
    def __init__(self, store: Store, key: str) -> None:
        self.store, self.key = store, key
        self.folder = store.path("mailboxes", key)

    @classmethod
    def of(cls, store: Store, name: str) -> Self:
        return cls(store, names.key(name))

    def path(self, file: str) -> str:
        return self.folder + os.sep + file

    def make(self) -> None:
        files.make_folder(self.folder)

    def move_in(self, staged: str, file: str) -> None:
        """Into a mailbox that has been made."""
        while True:
            try:
                return files.link(staged, self.path(file))
            except FileNotFoundError:  # `cleanup` may have removed the folder, empty until now
                if not self.store.has(staged):
                    raise
                self.make()

    def sync(self) -> None:
        with suppress(FileNotFoundError):  # the mail has been read already, and the folder cleaned up
            files.sync_folder(self.folder)

    def files(self) -> list[str]:
        """The names of the unread files, in no order."""
        return message.mail_among(files.names_in(self.folder))

    def in_order(self) -> list[str]:
        """The files that are here now, in reading order, each after all that its sender sent earlier.

        A listing is no snapshot: it can show a later file and miss an earlier one. But if a file was in one listing,
        the next shows everything sent before it. So a listing is trusted up to its first newcomer, and taken again
        until that covers all of the first one.
        """
        if not (found := files.names_in(self.folder)):
            return []
        if (latest := files.names_in(self.folder)) == found:
            return message.in_reading_order(message.mail_among(found))
        first = known = set(message.mail_among(found))
        while first:
            listing = message.in_reading_order(message.mail_among(latest))
            if known.issuperset(listing):
                return listing
            trusted = list(takewhile(known.__contains__, listing))
            if first.isdisjoint(listing[len(trusted) :]):
                return trusted
            known, latest = set(listing), files.names_in(self.folder)
        return []

    def read(self, file: str) -> Envelope:
        return message.parse(files.read(self.path(file), message.LARGEST_FILE), self.key, file)

    def load(self, file: str) -> Envelope | None:
        """The message, or None if it has gone or cannot be read yet. One that never will is set aside."""
        try:
            return self.read(file)
        except FileNotFoundError:
            return None
        except (BadMessage, OSError) as error:
            lasting = isinstance(error, BadMessage | files.Unfit) or not os.access(self.path(file), os.R_OK)
            if lasting:
                self._quarantine_if_abandoned(file, error)
            else:
                self.store.warn(f"skipped a message: {explain(error)}")
            return None

    def _quarantine_if_abandoned(self, file: str, fault: Exception) -> None:
        source, now = self.path(file), self.store.clock.time()
        why = (fault.strerror or "").partition(";")[0] if isinstance(fault, OSError) else fault
        try:
            found = os.lstat(source)
            if (age := now - (found.st_mtime if found.st_mtime <= now else found.st_ctime)) < QUARANTINE_AFTER:
                if age > _WRITER_AT_WORK:
                    self.store.warn(f"passing over {source}, in case it is still being written: {why}")
                return
            target = os.path.join(self.store.folder("quarantine", self.key), file)
            if self.store.has(target):
                target += f".{message.new_id()}"
            files.replace(source, target)
        except FileNotFoundError:
            return  # another reader was quicker
        except OSError as error:
            self.store.warn(f"{source} is not a message, and cannot be moved to quarantine: {explain(error)}")
        else:
            self.store.warn(f"a file that is not a message was moved to {target}: {why}")

    def claim(self, file: str) -> "Claim | None":
        """Take a message for this reader alone. None if another has it, or it has gone, or is not whole."""
        if not self.store.has(self.path(file)):
            return None
        label = f"{zlib.crc32(self.key.encode()):08x}-{zlib.crc32(os.fsencode(file)):08x}-{message.stamp(file)}"
        lock = self.store.lock(f"claim-{label}", transient=True)
        if not lock.acquire():
            return None
        envelope = None
        try:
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
    return sorted({name if names.is_key(name) else names.key(name) for name in folders if name[0] != "."})
