"""The wake states, and how they stand in an entry."""

import itertools

import pytest

from agentmail.store.entries import Entry
from agentmail.wake import record, state
from agentmail.wake.state import Action, Facts, Mail, State, Trigger, decide

WAKES = (Action.SEND, Action.TYPE, Action.TYPE_IF_MOVED, Action.TYPE_TO_SUCCESSOR)


@pytest.mark.parametrize("triggers", list(itertools.product(Trigger, repeat=2)), ids=lambda pair: str(pair))
def test_an_entry_reads_back_as_the_state_that_the_table_gives(triggers):
    entry, expected = Entry(recipient="bob", session={}), State.UNKNOWN
    has_ended = False
    for trigger in (Trigger.RESTS, *triggers):
        record.apply(entry, trigger, 1e9, has_ended=has_ended)
        expected = state.after(expected, trigger)
        has_ended = expected in (State.ENDED, State.ENDED_WOKEN)
        assert record.state_of(entry, has_ended=has_ended) is expected


@pytest.mark.parametrize(
    ("facts", "action", "reason"),
    [
        (Facts(State.IDLE), Action.TYPE, "about to wake"),
        (Facts(State.IDLE, has_waiter=True), Action.SEND, "without keys"),
        (Facts(State.IDLE, has_waiter=True, has_mailman=False), Action.SEND, "without keys"),
        (Facts(State.IDLE, has_waiter=True, setting="type"), Action.TYPE, "about to wake"),
        (Facts(State.IDLE, expects_waiter=True, seconds_in_state=2), Action.SEND, "without keys"),
        (Facts(State.IDLE, expects_waiter=True, seconds_in_state=3), Action.TYPE, "about to wake"),
        (Facts(State.IDLE, has_mailman=False), Action.TYPE, "no mailman runs to wake bob"),
        (Facts(State.IDLE, no_pane="why", has_mailman=False), Action.TYPE, "bob cannot be woken: why"),
        (Facts(State.IDLE, hold="a {draft}"), Action.TYPE, "a {draft}"),
        (Facts(State.WAKE_SENT, seconds_in_state=19), Action.WAIT, "without keys"),
        (Facts(State.WAKE_SENT, seconds_in_state=20), Action.TYPE, "about to wake"),
        (Facts(State.BUSY), Action.GLANCE, "its status is work"),
        (Facts(State.OFFLINE, has_mailman=False), Action.HOLD, "bob is offline"),
        (Facts(State.ENDED), Action.TYPE_TO_SUCCESSOR, "its CLI has ended"),
        (Facts(State.UNKNOWN, reminder_in=5), Action.TYPE_IF_MOVED, "not read yet"),
    ],
)
def test_each_decision_has_its_reason(facts, action, reason):
    decision = decide(facts)
    assert decision.action is action
    assert reason in decision.reason.about("bob")


@pytest.mark.parametrize(
    "held_by", [*({"mail": each} for each in Mail if each is not Mail.WAKES), {"ignored": True}, {"setting": "off"}]
)
def test_these_hold_a_wake_in_every_state(held_by):
    for each in State:
        assert decide(Facts(each, has_waiter=True, **held_by)).action not in WAKES
