"""Finding a message by its id, and taking one back."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from agentmail.errors import AgentmailError, BadMessage
from agentmail.mail import unread
from agentmail.mail.identity import Caller
from agentmail.store import archive, intake, mailbox, message, names, outbox
from agentmail.store.mailbox import Mailbox
from agentmail.store.message import Envelope
from agentmail.store.outbox import Outbox
from agentmail.store.store import Store
from agentmail.system.clock import parse_time

FOR_A_READER = 2.0
FOR_A_HOST = 5.0
"""How long a receipt from a connected host is waited for."""


class Tracked(NamedTuple):
    envelope: Envelope
    state: str
    """`unread`, `read`, `recalled` or `expired`; or `refused`, by another host."""
    at: str | None
    """When it came into that state, unless it is unread."""
    mailbox: Mailbox
    file: str | None = None
    """Its name in the mailbox, while it is there."""

    @property
    def where(self) -> str | None:
        """How far unread mail for another host has got: `outbox`, `server` or `delivered`."""
        if not isinstance(self.mailbox, Outbox) or self.state != "unread":
            return None
        return outbox.WAITING if self.mailbox.stage in outbox.UNSENT else self.mailbox.stage

    def as_object(self) -> Envelope:
        known = {"state": self.state, f"{self.state}_at": self.at, "where": self.where}
        return self.envelope | {name: value for name, value in known.items() if value}


class AlreadyRead(AgentmailError):
    """It is too late to recall the message."""


def in_mailbox(box: Mailbox, file: str) -> Tracked | None:
    """Looks, and moves nothing."""
    if isinstance(box, Outbox):
        return _on_its_way(box, file)
    with suppress(BadMessage, OSError):
        envelope = box.read(file)
        if unread.is_expired(box.store, envelope):
            return Tracked(envelope, "expired", str(envelope["expires_at"]), box, file)
        return Tracked(envelope, "unread", None, box, file)
    return None


def _on_its_way(listed_in: Outbox, file: str) -> Tracked | None:
    """It may have moved on since it was listed."""
    for stage in () if outbox.is_recall(file) else outbox.STAGES[outbox.STAGES.index(listed_in.stage) :]:
        with suppress(BadMessage, OSError):
            envelope = (box := listed_in.at(stage)).read(file)
            grace = 0 if stage == outbox.WAITING else FOR_A_HOST  # it may have been read at the last moment
            if (parse_time(envelope.get("expires_at")) or float("inf")) + grace <= box.store.clock.time():
                return Tracked(envelope, "expired", str(envelope["expires_at"]), box, file)
            return Tracked(envelope, "unread", None, box, file)
    return None


def in_archive(store: Store, path: str) -> Tracked | None:
    if (envelope := archive.read(path)) is None:
        return None
    receipt = archive.receipt(store, envelope["id"])
    box = Mailbox.of(store, str(envelope["to"]))
    if receipt is None:  # a power cut can take it
        return Tracked(envelope, "read", None, box)
    at = envelope.get("expires_at", receipt.at) if receipt.state == "expired" else receipt.at
    return Tracked(envelope, receipt.state, str(at), box)


def _boxes(store: Store) -> Iterator[Mailbox]:
    yield from (Mailbox(store, key) for key in mailbox.keys(store))
    for _ in range(2):  # mail that the server has lost moves back a stage, past a single search
        for stage in outbox.STAGES:
            yield from outbox.boxes(store, [stage])


def find(store: Store, written: str) -> Tracked:
    if not message.is_id(message_id := written.strip().removeprefix("#")):
        raise AgentmailError(f"{written[:40]!r} is not a message's id, which is 8 letters and digits")
    if store.exists():
        with suppress(OSError):
            intake.take_in(store)
        # A mailbox first: it wins after a crash, and a message only ever moves from there to the archive.
        receipt = archive.receipt(store, message_id)
        for box in [Mailbox(store, receipt.mailbox)] if receipt and names.is_key(receipt.mailbox) else _boxes(store):
            for file in box.files():
                may_be = message_id in file or message.id_in_name(file) is None
                if may_be and (found := in_mailbox(box, file)) and found.envelope["id"] == message_id:
                    return found
        if (path := archive.path_of(store, message_id)) and (found := in_archive(store, path)):
            return found
    raise AgentmailError(f"no message #{message_id} in this store; `agentmail log` lists those that `cleanup` has left")


def find_own(store: Store, caller: Caller, written: str) -> Tracked:
    found = find(store, written)
    if names.key(sender := str(found.envelope["from"])) != caller.key:
        raise AgentmailError(f"message #{found.envelope['id']} is from {sender}; only its sender can take it back")
    return found


def recall(store: Store, caller: Caller, written: str) -> Tracked:
    """Withdraw a message, under the claim that a reader would take. Raises AlreadyRead if it is too late."""
    deadline = time.monotonic() + FOR_A_READER
    while file := (found := find_own(store, caller, written)).file:
        if isinstance(found.mailbox, Outbox):
            found = _recall_from_afar(found, found.mailbox, file)
            break
        if claim := found.mailbox.claim(file):
            with claim:
                claim.settle("recalled" if found.state == "unread" else found.state)
            found.mailbox.sync()
        elif time.monotonic() > deadline:
            raise AlreadyRead(f"message #{found.envelope['id']} is being read by {found.envelope['to']}")
        else:
            time.sleep(0.01)
    if found.state == "read":
        raise AlreadyRead(f"message #{found.envelope['id']} was already read by {found.envelope['to']}")
    return found


def _recall_from_afar(found: Tracked, box: Outbox, file: str) -> Tracked:
    """Certain while the message is in the outbox. After that only its host can say, and this raises until it has."""
    from agentmail.mail import remote

    store, message_id, waiting = box.store, found.envelope["id"], box.at(outbox.WAITING)
    with outbox.lock(store):
        if store.has(waiting.path(file)):
            waiting.settle(file, "recalled" if found.state == "unread" else found.state, store.clock.time())
            waiting.sync()
            return find(store, message_id)
    if found.state == "expired":
        return found
    waiting.ask_back(found.envelope)
    deadline = time.monotonic() + FOR_A_HOST
    while (found := find(store, message_id)).file:
        if time.monotonic() > deadline or not remote.present(store, box.host):
            raise AgentmailError(
                f"message #{message_id} has left for the host {box.host}, which has not answered; a recall follows it, "
                f"and `agentmail show {message_id} --wait` tells whether that came in time"
            )
        time.sleep(0.02)
    return found
