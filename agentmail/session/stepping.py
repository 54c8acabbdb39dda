"""Taking one step of a session's turn, and putting it on record."""

from agentmail import text
from agentmail.clis.base import Adapter
from agentmail.clis.events import Event, Moment
from agentmail.identity import backups, sessions
from agentmail.identity.sessions import Held
from agentmail.store import entries, pause
from agentmail.store.store import Store
from agentmail.wake import record, turn
from agentmail.wake.turn import Effect, Facts

_SAY_NOTHING_OF_WORK = (Moment.BEFORE_TOOL, Moment.COMPACT, Moment.END)


def advance(store: Store, adapter: Adapter, held: Held, event: Event, facts: Facts) -> set[Effect]:
    """`resume` takes the same lock, so it either finds the agent stopped or leaves it no reason to stop."""
    if event.moment is Moment.TOOL and held.entry.status == "work":  # most tool calls change nothing
        before = record.turn_of(held.entry)
        after, effects = turn.step(before, event, _with_halt(store, facts))
        if after == before:
            return effects
    # No session outlasts a loss of power, so no turn is worth waiting for the disk.
    with entries.editing(store, mentioning=held.session.token, durable=False) as known:
        # If the session has gone meanwhile, the change goes to our own copy and is dropped.
        entry, session = sessions.with_token(store, known, held.session.token) or held
        after, effects = turn.step(record.turn_of(entry), event, _with_halt(store, facts))
        if event.moment in _SAY_NOTHING_OF_WORK:
            record.put_turn(entry, after)
        else:
            record.follow_turn(entry, after, facts.now)
        if event.moment is not Moment.START:
            entry["last_read_at"] = int(facts.now * 1000)
        if (why := _why_keys_are_needed(adapter, event)) is not None:
            record.need_keys(entry, why)
        if Effect.HALT in effects:
            backups.save(store, entry, session)  # so that it is told to go on if the store is deleted
    return effects


def _with_halt(store: Store, facts: Facts) -> Facts:
    halt = pause.halt(store)
    return facts._replace(halted_since=halt.since) if halt else facts


def _why_keys_are_needed(adapter: Adapter, event: Event) -> str | None:
    """Return None where the event changes nothing in that."""
    if adapter.waker is None or not event.name:
        return "" if event.moment is Moment.PROMPT else None
    waker = adapter.waker
    reasons = {Moment.START: waker.before_first_prompt, Moment.PROMPT: "", Moment.INTERRUPT: waker.after_interrupt}
    return reasons.get(event.moment)


def halt_line(store: Store) -> str:
    halt = pause.halt(store)
    return text.one_line(f"agentmail: {halt.line[:300] if halt else 'the team was paused'}")


def order_to_stop(store: Store) -> str:
    """Return what tells a model to stop, where no hook can end its turn."""
    return f"{halt_line(store)}. End your turn now, and call no more tools. You will be told when to go on."
