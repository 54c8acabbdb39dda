"""Putting messages into mailboxes so that they survive a power cut."""

from collections.abc import Sequence
from typing import NamedTuple

from agentmail.errors import AgentmailError, explain
from agentmail.store import archive, message, order
from agentmail.store.folder import MessageFolder
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system import files, syncing


class Copy(NamedTuple):
    destination: MessageFolder
    envelope: Envelope


def deliver(store: Store, copies: Sequence[Copy]) -> None:
    """All are written before any is moved in, so a full disk delivers none, and they share their syncs."""
    stem = store.temporary().removesuffix(".part")
    staged = [f"{stem}-{number}.part" for number in range(len(copies))]
    try:
        syncing.write_new(staged, (message.dump(copy.envelope) for copy in copies))
        place(store, copies, staged)
    finally:
        files.discard(*staged)


def deliver_once(store: Store, copies: Sequence[Copy]) -> None:
    """Deliver those that have not arrived. Their ids come from their cause, so a retry or a rival adds nothing."""
    with store.lock("once"):
        deliver(store, [copy for copy in copies if not has_arrived(copy)])


def has_arrived(copy: Copy) -> bool:
    """The mailbox first: a reader writes the receipt before it removes the file."""
    message_id = copy.envelope["id"]
    destination = copy.destination
    return destination.holds(message_id) or archive.receipt(destination.store, message_id) is not None


def place(store: Store, copies: Sequence[Copy], sources: Sequence[str]) -> None:
    """Link each copy's durable file into its destination, and sync the destinations."""
    destinations = {copy.destination.folder: copy.destination for copy in copies}.values()
    placed = 0
    try:
        for destination in destinations:
            destination.make()
        names = order.file_names(store, [copy.envelope for copy in copies])
        for copy, source, name in zip(copies, sources, names, strict=True):
            copy.destination.move_in(source, name)
            placed += 1
        for destination in destinations:
            destination.sync()
    except OSError as error:
        if not placed:
            raise
        which = ", ".join(f"#{copy.envelope['id']} to {copy.envelope['to']}" for copy in copies[: min(placed, 5)])
        raise AgentmailError(f"{explain(error)}; {placed} may arrive all the same ({which})") from error
