"""Finding a message by its id, and taking one back."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import cast

from agentmail.errors import AgentmailError
from agentmail.identity import renames
from agentmail.identity.caller import Caller
from agentmail.mail import handed
from agentmail.remote import outbox
from agentmail.store import archive, handovers, intake, mailbox, message, names, tasks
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
    yield mailbox.held_tasks(store)
    yield from (Mailbox(store, key) for key in mailbox.keys(store))
    for _ in range(2):  # mail that the server has lost moves back a stage, past a single search
        for stage in outbox.STAGES:
            yield from outbox.boxes(store, [stage])


def checked_id(written: str) -> str:
    message_id = written.strip().removeprefix("#")
    if not message.is_id(message_id):
        raise AgentmailError(f"{written[:40]!r} is not a message's id, which is 8 letters and digits")
    return message_id


def find(store: Store, written: str) -> Tracked:
    message_id = checked_id(written)
    if found := find_or_none(store, message_id):
        return found
    raise AgentmailError(f"no message #{message_id} in this store; `agentmail log` lists those that `cleanup` has left")


def find_or_none(store: Store, message_id: str) -> Tracked | None:
    if not store.exists():
        return None
    with suppress(OSError):
        intake.take_in(store)
    # A mailbox first: it wins after a crash, and a message only ever moves from there to the archive.
    receipt = archive.receipt(store, message_id)
    for box in [Mailbox(store, receipt.mailbox)] if receipt and names.is_key(receipt.mailbox) else _boxes(store):
        for file in box.files():
            may_be = message_id in file or message.id_in_name(file) is None
            if may_be and (found := box.look(file)) and found.envelope["id"] == message_id:
                return found
    if found := _archived(store, message_id):
        return found
    task = tasks.load_any(store, message_id)
    return task and from_its_record(store, task)


def _archived(store: Store, message_id: str) -> Tracked | None:
    path = archive.path_of(store, message_id)
    return in_archive(store, path) if path else None


def from_its_record(store: Store, task: Envelope) -> Tracked:
    """Stand in for a task that `cleanup` has taken, or whose sender was killed before it was delivered."""
    envelope = cast(Envelope, message.among(task, (*tasks.FIELDS, "payload")))
    outcome = str(task.get("outcome", "unread"))
    state = outcome if outcome in ("unread", "recalled", "expired") else "read"
    return Tracked(envelope, state, None, Mailbox.of(store, str(task["to"])))


class Finder:
    """Finds many of our own messages for the price of one listing of every mailbox."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @cached_property
    def _unread(self) -> dict[str | None, tuple[Destination, str]]:
        return {message.id_in_name(file): (box, file) for box in _boxes(self._store) for file in box.files()}

    def find(self, message_id: str) -> Tracked | None:
        box, file = self._unread.get(message_id, (None, ""))
        return (box and box.look(file)) or _archived(self._store, message_id)


def may_be_known(found: Tracked | None) -> bool:
    """Tell whether its reader has had a message, has been handed it, or is a worker that has claimed it."""
    if found is None or found.file is None:
        return True
    box = found.destination
    return isinstance(box, Mailbox) and (handovers.holds(box.store, box.key, found.file) or box.is_claimed(found.file))


def present_name(store: Store, envelope: Envelope, side: Side) -> str:
    """Follow a message's `from` or `to` through its renames. Mail that was waiting went along with its reader."""
    task = tasks.load(store, envelope["id"])
    if side == "to" or task:
        return renames.party(store, task or envelope, side)
    return renames.present_name(store, str(envelope[side]), parse_time(envelope["timestamp"]) or 0)


def find_own(store: Store, caller: Caller, written: str) -> Tracked:
    found = find(store, written)
    sender = str(found.envelope["from"])
    if caller.key not in (names.key(sender), names.key(present_name(store, found.envelope, "from"))):
        raise AgentmailError(f"message #{found.envelope['id']} is from {sender}; only its sender can take it back")
    return found


def recall(store: Store, caller: Caller, written: str) -> Tracked:
    """Withdraw a message, and leave its task's record to the caller. Raises AlreadyRead if it is too late."""
    found = find_own(store, caller, written)
    if found.file:
        handed.take_back_from_the_dead(Mailbox.of(store, present_name(store, found.envelope, "to")))
        found.destination.withdraw(found, found.file)
        found = find(store, written)
    if found.state == "read":
        raise AlreadyRead(f"message #{found.envelope['id']} was already read by {found.envelope['to']}")
    return found
