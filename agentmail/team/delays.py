"""What stands between a stored message and its reader, for the sender to be told."""

from contextlib import suppress

from agentmail import terminals
from agentmail.errors import AgentmailError
from agentmail.identity import liveness
from agentmail.identity.caller import Caller
from agentmail.identity.panes import OUTSIDE, NoPane, Panes, other_store, recorded
from agentmail.mail import loop_limit, unread
from agentmail.mail.roster import Roster
from agentmail.store import archive, mailman_lock, names, settings
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.team import wakes
from agentmail.team.activities import Team
from agentmail.terminals.base import Unreachable
from agentmail.wake import state
from agentmail.wake.state import Reason


def why_it_waits(store: Store, caller: Caller, panes: Panes, sent: list[Envelope]) -> list[str]:
    """Asks no terminal but the caller's own, and never raises: the mail is sent."""
    reasons = []
    with suppress(OSError):
        roster = Roster(store, caller, panes)
        # A reply that a blocked `ask` takes needs no wake, and may be gone already.
        waiting = [each for each in sent if "reply_to" not in each or _needs_a_wake(store, each)]
        waiting = [each for each in waiting if not each.get("quiet")]
        if afar := [each for each in waiting if "to_host" in each]:
            reasons += _why_afar(store, afar)
        reasons += _stalls(store, panes, [envelope["to"] for envelope in waiting])
        if any(envelope["to"] == names.PERSON for envelope in waiting) and not mailman_lock.is_taken(store):
            reasons.append("no mailman runs to notify the person (start one with `agentmail mailman --daemon`)")
        waiting = [each for each in waiting if each["to"] != names.PERSON]
        if waiting and loop_limit.is_past_limit(store, waiting[0]):
            reasons.append(state.looped(loop_limit.limit(store)).text)
        elif here := [envelope["to"] for envelope in waiting if "to_host" not in envelope]:
            reasons += _why_here(store, caller, panes, roster, here)
    return reasons


def _why_afar(store: Store, sent: list[Envelope]) -> list[str]:
    from agentmail.remote import links, outbox, progress

    linked = links.of_or_none(store)
    others = [each for each in sent if each["to_host"] not in linked]
    ended = {each["to_host"] for each in others}.intersection(outbox.unsent(store, links.TEAM))
    relayed = [each for each in others if each["to_host"] not in ended]
    reasons = progress.delays(store, relayed) if relayed else []
    reasons += [f"there is no link {host} any more; link it again, or `agentmail recall` this" for host in ended]
    for host, link in linked.items():
        recipients = [progress.bare(each["to"], host) for each in sent if each["to_host"] == host]
        if recipients and (why := link.trouble(store)):
            reasons.append(why)
        elif agents := [name for name in recipients if name != names.PERSON]:
            with suppress(AgentmailError):
                there = link.open(store)
                guest, panes = Caller(names.MAILMAN), Panes(there)
                told = _why_here(there, guest, panes, Roster(there, None, panes), agents)
                reasons += [f"in {host}, {each}" for each in told]
    return reasons


def _stalls(store: Store, panes: Panes, recipients: list[str]) -> list[str]:
    team = Team(store, panes, looks=False)
    found = []
    for name in dict.fromkeys(recipients):
        if stall := team.stall(name):
            found.append(f"{stall} (its state is {team.of(name).state})")
    return found


def _why_here(store: Store, caller: Caller, panes: Panes, roster: Roster, recipients: list[str]) -> list[str]:
    chosen = settings.usable(store)
    has_mailman = mailman_lock.is_taken(store)
    lasting: dict[str, Reason] = {}
    for name in recipients:
        if liveness.has_listener(store, names.key(name)):  # it is blocked in `receive`, and needs no wake
            continue
        facts = wakes.facts(store, roster.entries.get(names.key(name)), chosen)._replace(has_mailman=has_mailman)
        with suppress(Unreachable):
            facts = facts._replace(no_pane=_pane_fault(store, caller, panes, roster, name))
        reason = state.decide(facts).reason
        if reason.lasts:
            lasting[name] = reason
    unserved = [name for name, reason in lasting.items() if reason is state.NO_MAILMAN]
    told = [reason.about(name) for name, reason in lasting.items() if name not in unserved]
    return [*told, state.NO_MAILMAN.about(", ".join(unserved))] if unserved else told


def _needs_a_wake(store: Store, reply: Envelope) -> bool:
    return not unread.is_awaited(store, reply) and archive.receipt(store, reply["id"]) is None


def _pane_fault(store: Store, caller: Caller, panes: Panes, roster: Roster, name: str) -> str:
    key = names.key(name)
    entry = roster.entries.get(key)
    address = recorded(store, entry)
    if address is None and liveness.is_live(store, entry):
        return OUTSIDE
    if address and terminals.backend(address.server.kind).lists_from_files:
        is_left = panes.has_closed(entry) and not liveness.is_held(store, key, entry) and key not in roster.windows
        pane = panes.at(address)
        return "it has closed its pane" if is_left else pane.fault if pane else ""
    if caller.address is None or (address and address.server != caller.address.server):
        return ""
    if not (address or key in roster.windows):
        return ""  # a script, or an agent yet to start
    try:
        pane = panes.find(key, entry)
    except NoPane as error:
        return str(error)
    elsewhere = None if store.location.chosen or pane.has_session else other_store(store, pane)
    return f"its pane now works in another repository and reads {elsewhere}" if elsewhere else ""
