"""What stands between a stored message and its reader, for the sender to be told."""

from contextlib import suppress

from agentmail.mail import loop_limit, sessions, unread, whereabouts
from agentmail.mail.identity import Caller
from agentmail.mail.roster import Roster
from agentmail.mail.whereabouts import Panes
from agentmail.store import archive, mailman_lock, names
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.terminals.pane import Unreachable


def why_it_waits(store: Store, caller: Caller, panes: Panes, sent: list[Envelope]) -> list[str]:
    """Asks no terminal but the caller's own, and never raises: the mail is sent."""
    reasons = []
    with suppress(OSError):
        roster = Roster(store, caller, panes)
        # A reply that a blocked `ask` takes needs no wake, and may be gone already.
        waiting = [each for each in sent if "reply_to" not in each or _needs_a_wake(store, each)]
        if afar := [each for each in waiting if "to_host" in each]:
            from agentmail.remote import progress

            reasons += progress.delays(store, afar)
        here = [envelope["to"] for envelope in waiting if "to_host" not in envelope]
        for name in here:
            if (entry := roster.entries.get(names.key(name))) and entry.status == "offline":
                reasons.append(f"{name} is offline")
            with suppress(Unreachable):
                if fault := _pane_fault(store, caller, panes, roster, name):
                    reasons.append(fault)
        if waiting and loop_limit.is_past_limit(store, waiting[0]):
            reasons.append(
                f"{waiting[0]['hops']} messages have led to this one with no word from a person, so it wakes nobody "
                "(stop here; your user can go on with `agentmail resume`)"
            )
        if here and not mailman_lock.is_taken(store):
            unserved = [name for name in here if not sessions.has_waiter(store, roster.entries.get(names.key(name)))]
            if whom := ", ".join(unserved):
                reasons.append(f"no mailman runs to wake {whom} (start one with `agentmail mailman --daemon`)")
    return reasons


def _needs_a_wake(store: Store, reply: Envelope) -> bool:
    return not unread.is_awaited(store, reply) and archive.receipt(store, reply["id"]) is None


def _pane_fault(store: Store, caller: Caller, panes: Panes, roster: Roster, name: str) -> str | None:
    entry = roster.entries.get(key := names.key(name))
    address = whereabouts.recorded(store, entry)
    if caller.address is None or (address and address.server != caller.address.server):
        return None
    if not (address or key in roster.windows):
        return None  # a script, or an agent yet to start
    pane = whereabouts.recorded_pane(store, entry, panes)
    if pane is None:
        try:
            whereabouts.find(store, key, None, panes)
        except whereabouts.NoPane as error:
            return f"{name} cannot be woken: {error}"
    elif not store.location.chosen and (elsewhere := whereabouts.other_store(store, pane)):
        return f"the pane of {name} now works in another repository and reads {elsewhere}"
    return None
