"""The part of a pause or an abort in a hook: it ends the turn, or where a hook cannot, refuses the tool calls."""

from agentmail import text
from agentmail.clis.base import Adapter, Event, Moment, Reply
from agentmail.identity import sessions
from agentmail.identity.sessions import Session
from agentmail.session import enrolment
from agentmail.store import entries, pause
from agentmail.store.store import Store

STOP_NOW = "End your turn now, and call no more tools. You will be told when to go on."


def reason(store: Store, session: Session) -> str:
    """Return why the session's turn must end, if it must. One that the person has begun since may run."""
    halt = pause.halt(store)
    if halt is None or session.prompted_at > halt.since:
        return ""
    return text.one_line(f"agentmail: {halt.line[:300]}")


def halt(store: Store, session: Session) -> str:
    """Record that the session's turn ends here, if it must, and return why.

    `resume` takes the same lock, so it either finds the agent stopped or leaves it no reason to stop.
    """
    if not reason(store, session):
        return ""
    from agentmail.identity import backups, registry

    with entries.editing(store, mentioning=session.token) as known:
        why = reason(store, session)
        if why and (current := sessions.with_token(store, known, session.token)):
            registry.update(current, halted=True)
            backups.save(store, current.entry, current.session)  # so that it is told to go on if the store is deleted
    return why


def refusal(store: Store, adapter: Adapter, event: Event) -> Reply | None:
    """Refuse a tool call whose end could not end the turn."""
    is_out_of_reach = event.by_subagent or not adapter.hook_can_end_turn
    if not (event.moment is Moment.BEFORE_TOOL and is_out_of_reach and pause.halt(store)):
        return None
    held = enrolment.known_session(store, adapter, event)
    why = halt(store, held.session) if held else ""
    return Reply(refusal=f"{why}. {STOP_NOW}") if why else None
