"""What stands between a stored message and its reader, for the sender to be told."""

from contextlib import suppress

from agentmail.errors import AgentmailError
from agentmail.identity import liveness
from agentmail.identity.caller import Caller
from agentmail.identity.panes import Panes
from agentmail.mail import loop_limit, unread
from agentmail.store import archive, mailman_lock, names
from agentmail.store.mailbox import held_tasks
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.team.snapshot import Snapshot
from agentmail.wake import state


def why_it_waits(store: Store, caller: Caller, panes: Panes, sent: list[Envelope]) -> list[str]:
    """Asks no terminal but the caller's own, and never raises: the mail is sent."""
    reasons = []
    with suppress(OSError):
        team = Snapshot(store, caller, panes, looks=False)
        # A reply that a blocked `ask` takes needs no wake, and may be gone already.
        waiting = [each for each in sent if "reply_to" not in each or _needs_a_wake(store, each)]
        if held := [each for each in waiting if "after" in each and held_tasks(store).holds(each["id"])]:
            return [_why_held(store, held[0])]
        waiting = [each for each in waiting if not each.get("quiet")]
        if leaving := [each for each in waiting if "to_host" in each]:
            reasons += _why_elsewhere(store, leaving)
        for name in dict.fromkeys(str(envelope["to"]) for envelope in waiting):
            if stall := team.stall(name):
                reasons.append(f"{stall} (its state is {team.of(name).state})")
        if any(envelope["to"] == names.PERSON for envelope in waiting) and not mailman_lock.is_taken(store):
            reasons.append("no mailman runs to notify the person (start one with `agentmail mailman --daemon`)")
        waiting = [each for each in waiting if each["to"] != names.PERSON]
        if waiting and loop_limit.is_past_limit(store, waiting[0]):
            reasons.append(state.looped(loop_limit.limit(store)).text)
        elif here := [str(envelope["to"]) for envelope in waiting if "to_host" not in envelope]:
            reasons += _why_here(store, team, here)
    return reasons


def _why_held(store: Store, task: Envelope) -> str:
    from agentmail.mail import task_order

    earlier = [f"#{each['id']}" for each in task_order.before(store, task) if each["outcome"] != "done"]
    return f"it is held until {', '.join(earlier)} {'are' if earlier[1:] else 'is'} done"


def _why_elsewhere(store: Store, sent: list[Envelope]) -> list[str]:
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
                told = _why_here(there, Snapshot(there, looks=False), agents)
                reasons += [f"in {host}, {each}" for each in told]
    return reasons


def _why_here(store: Store, team: Snapshot, recipients: list[str]) -> list[str]:
    # One that is blocked in `receive` needs no wake.
    to_wake = (name for name in recipients if not liveness.has_listener(store, names.key(name)))
    lasting = {name: reason for name in to_wake if (reason := team.why_mail_waits(names.key(name))).lasts}
    unserved = [name for name, reason in lasting.items() if reason is state.NO_MAILMAN]
    told = [reason.about(name) for name, reason in lasting.items() if name not in unserved]
    return [*told, state.NO_MAILMAN.about(", ".join(unserved))] if unserved else told


def _needs_a_wake(store: Store, reply: Envelope) -> bool:
    return not unread.is_awaited(store, reply) and archive.receipt(store, reply["id"]) is None
