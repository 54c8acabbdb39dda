"""Finding a message by its id, and taking one back."""

import time
from contextlib import suppress
from typing import NamedTuple

from agentmail.errors import AgentmailError, BadMessage
from agentmail.mail import unread
from agentmail.mail.identity import Caller
from agentmail.store import archive, intake, mailbox, message, names
from agentmail.store.mailbox import Mailbox
from agentmail.store.message import Envelope
from agentmail.store.store import Store

FOR_A_READER = 2.0


class Tracked(NamedTuple):
    envelope: Envelope
    state: str
    """`unread`, `read`, `recalled` or `expired`."""
    at: str | None
    """When it came into that state, unless it is unread."""
    mailbox: Mailbox
    file: str | None = None
    """Its name in the mailbox, while it is there."""

    def as_object(self) -> Envelope:
        return self.envelope | {"state": self.state} | ({f"{self.state}_at": self.at} if self.at else {})


class AlreadyRead(AgentmailError):
    """It is too late to recall the message."""


def in_mailbox(box: Mailbox, file: str) -> Tracked | None:
    """Looks, and moves nothing."""
    with suppress(BadMessage, OSError):
        envelope = box.read(file)
        if unread.is_expired(box.store, envelope):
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


def find(store: Store, written: str) -> Tracked:
    if not message.is_id(message_id := written.strip().removeprefix("#")):
        raise AgentmailError(f"{written[:40]!r} is not a message's id, which is 8 letters and digits")
    if store.exists():
        with suppress(OSError):
            intake.take_in(store)
        # A mailbox first: it wins after a crash, and a message only ever moves from there to the archive.
        receipt = archive.receipt(store, message_id)
        for key in [receipt.mailbox] if receipt and names.is_key(receipt.mailbox) else mailbox.keys(store):
            box = Mailbox(store, key)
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
    while (found := find_own(store, caller, written)).file:
        if claim := found.mailbox.claim(found.file):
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
