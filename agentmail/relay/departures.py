"""Mail for other hosts: what goes next, and moving the sender's copy along as word of it comes back."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from agentmail.relay import wire
from agentmail.relay.wire import HostReceipt
from agentmail.remote import outbox
from agentmail.remote.outbox import DELIVERED, LEAVING, ON_SERVER, WAITING, Outbox
from agentmail.store import delivery, message, names
from agentmail.store.delivery import Copy
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.system.clock import parse_time

GIVE_UP_AFTER = 30 * 86400
"""On a receipt for mail that a host has stored. The host may have vanished with it."""
_PARCELS_A_TURN = 4


class Consignment(NamedTuple):
    box: Outbox
    files: list[str]
    data: bytes


class Departures:
    def __init__(self, store: Store, team: str) -> None:
        self._store, self._team = store, team
        self._never_stored: set[str] = set()
        """The files in LEAVING that the server certainly does not have. Any doubt ends this object's connection."""

    def hosts(self) -> list[str]:
        """Return those for which mail is unsent."""
        return list(dict.fromkeys(box.host for box in outbox.boxes(self._store, outbox.UNSENT, self._team)))

    def due(self, host: str, room: int) -> Iterator[Consignment]:
        """A few parcels, in order. Each must be accepted before the next is sent."""
        waiting = Outbox(self._store, self._team, host)
        if ready := waiting.in_order():
            with outbox.lock(self._store):
                waiting.move(ready, LEAVING)
            self._never_stored.update(ready)
        return islice(self._packed(waiting.at(LEAVING), room), _PARCELS_A_TURN)

    def accepted(self, consignment: Consignment) -> None:
        self._never_stored.difference_update(consignment.files)
        consignment.box.move(consignment.files, ON_SERVER)

    def postpone(self, consignment: Consignment) -> None:
        """Put mail that the server has no room for back where its sender can recall it."""
        consignment.box.move(self._never_stored.intersection(consignment.files), WAITING)

    def give_back(self, consignment: Consignment, why: str) -> None:
        """Settle a message that can never be sent as refused, and tell its sender by mail."""
        box, (file,) = consignment.box, consignment.files
        envelope, now = box.read(file), self._store.clock.time()
        said = f"message #{envelope['id']} to {envelope['to']} was refused: {why}"
        sender = str(envelope["from"])
        notice = message.compose(names.MAILMAN, sender, f"Your {said}. Send less at once.", now)
        delivery.deliver(self._store, [Copy(Mailbox.of(self._store, sender), notice)])
        self._store.warn(said)
        box.settle(file, wire.REFUSED, now)
        self._never_stored.discard(file)

    def _packed(self, box: Outbox, room: int) -> Iterator[Consignment]:
        loaded: list[str] = []

        def lines() -> Iterator[bytes]:
            for file in message.in_reading_order(box.files()):
                if envelope := box.load(file):
                    loaded.append(file)
                    yield message.dump(envelope)

        for group in wire.pack(lines(), room):
            yield Consignment(box, loaded[: len(group)], wire.parcel(group))
            del loaded[: len(group)]

    def unconfirmed(self) -> list[Outbox]:
        """Where there is mail that the server has accepted and no host has stored."""
        return [box for box in outbox.boxes(self._store, [ON_SERVER], self._team) if box.files()]

    def learn(self, host: str, receipts: list[HostReceipt]) -> None:
        """A receipt counts only for mail that went to the host that it comes from."""
        wanted = {each.id: each for each in receipts if each.state == wire.STORED}
        final = {each.id: each for each in receipts if each.state != wire.STORED}
        for stage in (LEAVING, ON_SERVER, DELIVERED) if final else (LEAVING, ON_SERVER):
            held = (box := Outbox(self._store, self._team, host, stage)).by_id()
            for message_id in final.keys() & held.keys():
                self._settle(box, held.pop(message_id), final[message_id])
            if stage != DELIVERED:
                stored = [file for message_id, file in held.items() if message_id in wanted]
                box.move([file for file in stored if not outbox.is_recall(file)], DELIVERED)
                for file in filter(outbox.is_recall, stored):
                    files.remove(box.path(file))

    def _settle(self, box: Outbox, file: str, receipt: HostReceipt) -> None:
        if receipt.state == wire.REFUSED:
            self._store.warn(f"the host {box.host} refused message #{receipt.id}: {receipt.why}")
        with suppress(FileNotFoundError):
            box.settle(file, receipt.state, min(parse_time(receipt.at) or 0, self._store.clock.time()))

    def tidy(self) -> None:
        """Stop waiting for receipts that will hardly come, and drop the folders of hosts with no mail."""
        now = self._store.clock.time()
        for box in outbox.boxes(self._store, team=self._team):
            for file in box.files() if box.stage == DELIVERED else ():
                if (message.stamp(file) or 0) / 1000 < now - GIVE_UP_AFTER and (envelope := box.load(file)):
                    if not message.is_expired(envelope, self._store.clock.time()):
                        self._store.warn(f"message #{envelope['id']} reached {envelope['to']}, and no receipt has come")
                    files.remove(box.path(file))
            files.remove_if_empty(box.folder)
