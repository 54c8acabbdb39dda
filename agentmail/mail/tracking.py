"""Finding a message by its id, and taking one back."""

from collections.abc import Iterator
from contextlib import suppress

from agentmail.errors import AgentmailError
from agentmail.identity import renames
from agentmail.identity.caller import Caller
from agentmail.mail import handed
from agentmail.remote import outbox
from agentmail.store import archive, intake, mailbox, message, names, tasks
from agentmail.store.destination import AlreadyRead, Destination, Tracked
from agentmail.store.mailbox import Mailbox
from agentmail.store.message import Envelope, Side
from agentmail.store.store import Store
from agentmail.system.clock import parse_time


def in_archive(store: Store, path: str) -> Tracked | None:
    if (envelope := archive.read(path)) is None:
        return None
    receipt = archive.receipt(store, envelope["id"])
    box = Mailbox.of(store, str(envelope["to"]))
    if receipt is None:  # a power cut can take it
        return Tracked(envelope, "read", None, box)
    at = envelope.get("expires_at", receipt.at) if receipt.state == "expired" else receipt.at
    return Tracked(envelope, receipt.state, str(at), box)


def _boxes(store: Store) -> Iterator[Destination]:
    yield from (Mailbox(store, key) for key in mailbox.keys(store))
    for _ in range(2):  # mail that the server has lost moves back a stage, past a single search
        for stage in outbox.STAGES:
            yield from outbox.boxes(store, [stage])


def checked_id(written: str) -> str:
    message_id = written.strip().removeprefix("#")
    if not message.is_id(message_id):
        raise AgentmailError(f"{written[:40]!r} is not a message's id, which is 8 letters and digits")
    return message_id


def open_task(store: Store, message_id: str) -> Envelope:
    """Return the record of a task or a question, or raise if that is not open."""
    task = tasks.load(store, message_id)
    if task is None or tasks.is_void(store, task):
        raise AgentmailError(f"#{message_id} is not an open task; `agentmail pending` lists those")
    return task


def find(store: Store, written: str) -> Tracked:
    message_id = checked_id(written)
    if found := find_or_none(store, message_id):
        return found
    raise AgentmailError(f"no message #{message_id} in this store; `agentmail log` lists those that `cleanup` has left")


def find_or_none(store: Store, message_id: str) -> Tracked | None:
    if store.exists():
        with suppress(OSError):
            intake.take_in(store)
        # A mailbox first: it wins after a crash, and a message only ever moves from there to the archive.
        receipt = archive.receipt(store, message_id)
        for box in [Mailbox(store, receipt.mailbox)] if receipt and names.is_key(receipt.mailbox) else _boxes(store):
            for file in box.files():
                may_be = message_id in file or message.id_in_name(file) is None
                if may_be and (found := box.look(file)) and found.envelope["id"] == message_id:
                    return found
        if (path := archive.path_of(store, message_id)) and (found := in_archive(store, path)):
            return found
        if task := tasks.load(store, message_id):  # its sender was killed before it was delivered
            return Tracked(task, "unread", None, Mailbox.of(store, str(task["to"])))
    return None


def present_name(store: Store, envelope: Envelope, side: Side) -> str:
    """Follow a message's `from` or `to` through its renames. Mail that was waiting went along with its reader."""
    if side == "to" or tasks.load(store, envelope["id"]):
        return renames.party(store, envelope, side)
    return renames.present_name(store, str(envelope[side]), parse_time(envelope["timestamp"]) or 0)


def find_own(store: Store, caller: Caller, written: str) -> Tracked:
    found = find(store, written)
    sender = str(found.envelope["from"])
    if caller.key not in (names.key(sender), names.key(present_name(store, found.envelope, "from"))):
        raise AgentmailError(f"message #{found.envelope['id']} is from {sender}; only its sender can take it back")
    return found


def recall(store: Store, caller: Caller, written: str) -> Tracked:
    """Withdraw a message. Raises AlreadyRead if it is too late."""
    found = find_own(store, caller, written)
    if found.file:
        handed.take_back_from_the_dead(Mailbox.of(store, present_name(store, found.envelope, "to")))
        found.destination.withdraw(found, found.file)
        found = find(store, written)
    if found.state == "read":
        raise AlreadyRead(f"message #{found.envelope['id']} was already read by {found.envelope['to']}")
    return found
