"""Following a continued turn to its end, for a CLI that runs no hook there."""

import threading

from agentmail.clis.base import Adapter, Event, Moment
from agentmail.identity import liveness, sessions
from agentmail.session import dispatch
from agentmail.store import entries
from agentmail.store.store import Store
from agentmail.team import wakes

_LOOK_EVERY = 0.25


def follow(store: Store, adapter: Adapter, token: str) -> None:
    """Stand in for the stop hook once the transcript shows the end, unless a real hook has told of it."""
    first = held = sessions.with_token(store, entries.load(store), token)
    while first and held and liveness.is_live(store, held.entry):
        session = held.session
        if (session.id, session.turn_ended_at) != (first.session.id, first.session.turn_ended_at):
            return
        if wakes.was_interrupted(store, held.entry):
            stop = Event(Moment.STOP, session.id, transcript=session.transcript, is_heard=False)
            with dispatch.answering(store, adapter, stop):
                return
        store.clock.wait(threading.Event(), _LOOK_EVERY)
        held = sessions.with_token(store, entries.load(store), token)
