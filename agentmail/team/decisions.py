"""Pinning a decision, and telling the agents that run already. Those that start later have it in their briefing."""

from functools import partial

from agentmail.errors import AgentmailError
from agentmail.identity import liveness
from agentmail.identity.caller import Caller
from agentmail.identity.panes import Panes, recorded
from agentmail.mail.roster import Roster, Target
from agentmail.mail.sending import Draft, Sender
from agentmail.store import intake, pins
from agentmail.store.pins import Change, Pin
from agentmail.store.store import Store


def pin(sender: Sender, decision: str) -> Pin:
    intake.prepare(sender.store)
    added = pins.add(sender.store, sender.caller.name, decision)
    tell_untold(sender.store)
    return added


def unpin(sender: Sender, pin_id: str) -> Pin:
    intake.prepare(sender.store)
    try:
        return pins.remove(sender.store, sender.caller.name, pin_id)
    finally:  # the pin may have gone in a try that was killed
        tell_untold(sender.store)


def tell_untold(store: Store) -> None:
    """The mailman does this too, for a command that was killed or that met an abort."""
    try:
        pins.tell_untold(store, partial(_tell, store))
    except AgentmailError as error:
        store.warn(f"the running agents were not told yet: {error}")


def _tell(store: Store, change: Change) -> None:
    """Write to those with a session or a pane. A script would take the news for a job."""
    caller, panes = Caller(change.by), Panes(store)
    running = [
        Target(each.name)
        for each in Roster(store, caller, panes).local()
        if each.key != caller.key
        and (liveness.is_live(store, each.entry) or recorded(store, each.entry))
        and not panes.why_gone(each.key, each.entry)
    ]
    pinned = change.pin
    news = f"Pinned for the whole team as #{pinned.id}" if change.holds else f"The pin #{pinned.id} no longer holds"
    if running:
        draft = Draft(running, f"{news}: {pinned.text}", quiet=True, cause=news)
        Sender(store, caller, counts_hops=False).send(draft, panes)
