"""Pinning a decision, and telling the agents that run already. Those that start later have it in their briefing."""

from agentmail.errors import AgentmailError
from agentmail.identity import liveness
from agentmail.identity.panes import Panes, recorded
from agentmail.mail.roster import Roster, Target
from agentmail.mail.sending import Draft, Sender
from agentmail.store import intake, pins
from agentmail.store.pins import Pin


def pin(sender: Sender, decision: str) -> Pin:
    intake.prepare(sender.store)
    added = pins.add(sender.store, sender.caller.name, decision)
    _tell(sender, f"Pinned for the whole team as #{added.id}: {added.text}")
    return added


def unpin(sender: Sender, pin_id: str) -> Pin:
    intake.prepare(sender.store)
    removed = pins.remove(sender.store, pin_id)
    _tell(sender, f"The pin #{removed.id} no longer holds: {removed.text}")
    return removed


def _tell(sender: Sender, news: str) -> None:
    """Write to those with a session or a pane. A script would take the news for a job."""
    store, panes = sender.store, Panes(sender.store)
    running = [
        Target(each.name)
        for each in Roster(store, sender.caller, panes).local()
        if each.key != sender.caller.key
        and (liveness.is_live(store, each.entry) or recorded(store, each.entry))
        and not panes.why_gone(each.key, each.entry)
    ]
    try:
        if running:
            sender.send(Draft(running, news, quiet=True), panes)
    except AgentmailError as error:
        store.warn(f"the running agents were not told: {error}")
