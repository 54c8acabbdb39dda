"""A folder of messages, with a file for each. Mailboxes and outboxes are built on it."""

import os
from contextlib import suppress
from itertools import takewhile

from agentmail.errors import BadMessage, explain
from agentmail.store import message
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system import files

QUARANTINE_AFTER = 60
_WRITER_AT_WORK = 2  # a file younger than this is not worth a word


class MessageFolder:
    def __init__(self, store: Store, key: str, folder: str) -> None:
        self.store = store
        self.key = key
        self.folder = folder
        self.label = key
        """Names the folder in the record of a send that may be retried."""

    def path(self, file: str) -> str:
        return self.folder + os.sep + file

    def make(self) -> None:
        files.make_folder(self.folder)

    def move_in(self, staged: str, file: str) -> None:
        """Link a file into the folder, which has been made."""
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

    def holds(self, message_id: str) -> bool:
        return any(message.id_in_name(file) == message_id for file in self.files())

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
