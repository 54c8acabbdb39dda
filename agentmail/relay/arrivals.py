"""Mail from other hosts: storing each message exactly once, and finding out what became of it.

A message is written to `arriving/`, its id is recorded, and only then is it moved into its mailbox. So whatever a crash
leaves in `arriving/` has not been shown, and whatever has been shown is on record.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

from agentmail.errors import AgentmailError, BadMessage, explain
from agentmail.identity import renames
from agentmail.identity.caller import Caller
from agentmail.mail import tracking
from agentmail.relay import wire
from agentmail.relay.seen import Seen
from agentmail.relay.wire import HostReceipt
from agentmail.remote import hosts
from agentmail.remote.outbox import RelayFolder
from agentmail.remote.relay_settings import is_label
from agentmail.store import archive, delivery, message, names, tasks
from agentmail.store.delivery import Copy
from agentmail.store.mailbox import Mailbox
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.system.clock import rfc3339

ARRIVING = "arriving"
RECEIPT_DUE = "owed"  # as format 1 spells it
"""A second name for each such message, until its sender has been told how it left the mailbox."""


class DueReceipt(NamedTuple):
    host: str
    receipt: HostReceipt
    path: str


class Arrivals:
    def __init__(self, store: Store, team: str) -> None:
        self._store, self._team = store, team
        self.seen = Seen(store, team)

    def _folder(self, stage: str, key: str) -> RelayFolder:
        return RelayFolder(self._store, key, names.key(self._team), stage, key)

    def _folders(self, stage: str) -> list[RelayFolder]:
        keys = files.names_in(self._store.path(hosts.FOLDER, names.key(self._team), stage))
        return [self._folder(stage, key) for key in keys if names.is_key(key)]

    def accept(self, origin: str, lines: list[bytes]) -> list[HostReceipt]:
        """Returns once all of it is durable, with what to tell the sender."""
        now, receipts = rfc3339(self._store.clock.time()), []
        fresh: dict[str, Envelope] = {}
        recalls = []
        for line in lines:
            fields: dict[str, Any] = {}
            try:
                envelope = wire.arriving(fields := wire.item(line), origin)
            except BadMessage as error:
                self.set_aside(origin, line, error)
                if message.is_id(fields.get("id")):
                    receipts.append(HostReceipt(fields["id"], wire.REFUSED, now, str(error)))
                continue
            receipts.append(HostReceipt(envelope["id"], wire.STORED, now))
            if "recalls" in envelope:
                recalls.append(envelope)
            elif envelope not in self.seen:
                fresh.setdefault(envelope["id"], envelope)
        self._store_all(list(fresh.values()))
        for request in recalls:
            with suppress(AgentmailError):  # too late: the sender gets the receipt that says so
                tracking.recall(self._store, Caller(str(request["from"])), str(request["recalls"]))
        return receipts

    def _store_all(self, fresh: list[Envelope]) -> None:
        folders = {
            name: self._folder(ARRIVING, names.key(name)) for name in {str(envelope["to"]) for envelope in fresh}
        }
        if fresh:
            tasks.record(self._store, fresh)
            tasks.close_answered(self._store, fresh)
            delivery.deliver(self._store, [Copy(folders[str(envelope["to"])], envelope) for envelope in fresh])
            self.seen.add(fresh)
        for folder in folders.values():
            self._hand_over(folder)

    def recover(self) -> None:
        """Finish what a crash or a fault cut short. This must come before any `accept` that follows one."""
        for folder in self._folders(ARRIVING):
            if left := [envelope for envelope in map(folder.load, folder.files()) if envelope]:
                self.seen.add(envelope for envelope in left if envelope not in self.seen)
                self._hand_over(folder)

    def _hand_over(self, folder: RelayFolder) -> None:
        """One broken mailbox holds up no other."""
        box, due = Mailbox(self._store, folder.key), self._folder(RECEIPT_DUE, folder.key)
        try:
            box.make()
            due.make()
            arriving = {folder.path(file): file for file in sorted(folder.files())}
            for source, file in arriving.items():
                _duplicate(source, due.path(file))
            for source, file in arriving.items():  # in one run, so that the watcher takes their events together
                try:
                    files.replace(source, box.path(file))
                except FileNotFoundError:  # `cleanup` may have removed the folder, empty until now
                    box.make()
                    files.replace(source, box.path(file))
            box.sync()
        except OSError as error:
            self._store.warn(f"mail for {names.from_key(box.key)} waits in {folder.folder}: {explain(error)}")

    def set_aside(self, origin: str, data: bytes, fault: BadMessage) -> None:
        path = os.path.join(self._store.folder("quarantine", "relay.in", durable=True), sha256(data).hexdigest()[:16])
        self._store.replace(path, data)
        files.sync_folder(os.path.dirname(path))
        self._store.warn(f"something from the host {origin[:63]} is not mail, and was moved to {path}: {fault}")

    def due_receipts(self) -> Iterator[DueReceipt]:
        """The receipts that are due: for the mail that has left its mailbox."""
        for due in self._folders(RECEIPT_DUE):
            if not (gone := set(due.files())):
                continue
            gone.difference_update(self._folder(ARRIVING, due.key).files())
            with suppress(files.Unfit):
                gone.difference_update(Mailbox(self._store, due.key).files())
                for key in renames.later_keys(self._store, due.key) if gone else ():
                    gone.difference_update(Mailbox(self._store, key).files())
                for file in sorted(gone):
                    if (envelope := due.load(file)) and is_label(host := envelope.get("from_host")):
                        yield DueReceipt(str(host), self._receipt(envelope), due.path(file))

    def _receipt(self, envelope: Envelope) -> HostReceipt:
        if found := archive.receipt(self._store, envelope["id"]):
            return HostReceipt(envelope["id"], found.state, found.at)
        # `cleanup` was quicker than we were.
        state = "expired" if message.is_expired(envelope, self._store.clock.time()) else "read"
        return HostReceipt(envelope["id"], state, rfc3339(self._store.clock.time()))


def _duplicate(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except FileExistsError:
        pass
    except OSError:  # a disk without hard links
        files.write(target, files.read(source, message.LARGEST_FILE), how=os.O_TRUNC, durable=False)
