"""Sending a message, and knowing whether it will have to wait."""

from contextlib import suppress
from typing import Any, NamedTuple

from agentmail.mail import whereabouts
from agentmail.mail.identity import Caller
from agentmail.mail.roster import Recipient, Roster
from agentmail.mail.whereabouts import Panes
from agentmail.store import abort, duty, intake, message
from agentmail.store.mailbox import Mailbox
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.terminals.pane import Unreachable


class Sent(NamedTuple):
    envelope: Envelope
    recipient: Recipient


def send(store: Store, caller: Caller, panes: Panes, to: str, payload: Any, *, create: bool = False) -> Sent:
    message.check_payload(payload)
    if existed := store.exists():
        abort.check(store)
        intake.prepare(store)
    recipient = Roster(store, caller, panes).find(to, create=create)
    if not existed:  # a refused message leaves no store behind
        intake.prepare(store)
    envelope = message.compose(caller.name, recipient.name, payload, store.clock.time())
    Mailbox(store, recipient.key).deliver(envelope)
    return Sent(envelope, recipient)


def why_it_waits(store: Store, caller: Caller, panes: Panes, recipient: Recipient) -> list[str]:
    """What stands between a stored message and its reader. Asks no terminal but the caller's own."""
    reasons = []
    with suppress(OSError):  # the mail is sent, whatever goes wrong here
        if recipient.entry and recipient.entry.status == "offline":
            reasons.append(f"{recipient.name} is offline")
        with suppress(Unreachable):
            if fault := _pane_fault(store, caller, panes, recipient):
                reasons.append(fault)
        if not duty.is_taken(store):
            reasons.append(f"no mailman runs to wake {recipient.name} (start one with `agentmail mailman --daemon`)")
    return reasons


def _pane_fault(store: Store, caller: Caller, panes: Panes, recipient: Recipient) -> str | None:
    address = whereabouts.recorded(store, recipient.entry)
    if caller.address is None or (address and address.server != caller.address.server):
        return None
    if not (address or recipient.panes):
        return None  # a script, or an agent yet to start
    pane = whereabouts.recorded_pane(store, recipient.entry, panes)
    if pane is None:
        try:
            whereabouts.find(store, recipient.key, None, panes)
        except whereabouts.NoPane as error:
            return f"{recipient.name} cannot be woken: {error}"
    elif not store.location.chosen and (elsewhere := whereabouts.other_store(store, pane)):
        return f"the pane of {recipient.name} now works in another repository and reads {elsewhere}"
    return None
