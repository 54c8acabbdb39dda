"""Putting messages into mailboxes so that they survive a power cut."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

from agentmail.errors import AgentmailError, explain
from agentmail.store import message, order
from agentmail.store.mailbox import Mailbox
from agentmail.store.message import Envelope
from agentmail.store.store import Store


class Copy(NamedTuple):
    mailbox: Mailbox
    envelope: Envelope


def deliver(store: Store, copies: Sequence[Copy]) -> None:
    """All are written before any is moved in, so a full disk delivers none, and a folder is synced once for all."""
    placed: list[Copy] = []
    with ExitStack() as stack:
        staged = [stack.enter_context(store.staged(message.dump(copy.envelope))) for copy in copies]
        try:
            for copy, path in zip(copies, staged, strict=True):
                copy.mailbox.move_in(path, order.next_file_name(store, copy.envelope))
                placed.append(copy)
            for mailbox in {copy.mailbox.folder: copy.mailbox for copy in copies}.values():
                mailbox.sync()
        except OSError as error:
            if not placed:
                raise
            which = ", ".join(f"#{copy.envelope['id']} to {copy.envelope['to']}" for copy in placed[:5])
            raise AgentmailError(f"{explain(error)}; {len(placed)} may arrive all the same ({which})") from error
