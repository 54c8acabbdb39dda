"""Memory does not grow with a broadcast's recipients or the size of the log."""

import tracemalloc

import pytest

from agentmail.identity.caller import Caller
from agentmail.mail import history, roster
from agentmail.mail.sending import Draft, Sender
from agentmail.team import board

BODY = "x" * 2**18
COUNT = 40
A_FEW_BODIES = 12 * len(BODY)


def peak_of(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("host", ["", "@far"])
def test_a_broadcast_holds_one_copy_at_a_time(store, monkeypatch, host):
    monkeypatch.setenv("AGENTMAIL_RELAY", "nats://127.0.0.1:1")  # only a mailman would connect
    monkeypatch.setenv("AGENTMAIL_TEAM", "crew")
    sender = Sender(store, Caller("alice"))
    draft = Draft(roster.targets(",".join(f"agent{number}{host}" for number in range(COUNT))), BODY, create=True)
    sender.send(draft._replace(payload="this one imports what a send needs"))
    assert peak_of(lambda: sender.send(draft)) < A_FEW_BODIES


@pytest.fixture
def long_log(team, store):
    for number in range(2 * COUNT):
        team.drop("bob" if number % 2 else "carol", BODY, stamp=1_700_000_000_000 + number)
    team.drain("carol")
    board.look(store, None)


@pytest.mark.parametrize("limit", [None, 1000])
def test_the_log_holds_one_message_at_a_time(store, long_log, limit):
    readers = []
    peak = peak_of(
        lambda: readers.extend(each.envelope["to"] for each in history.latest(store, history.Filter(), limit))
    )
    assert readers == ["carol", "bob"] * COUNT
    assert peak < A_FEW_BODIES


def test_the_board_holds_one_message_at_a_time(store, long_log):
    assert peak_of(lambda: board.look(store, None)) < A_FEW_BODIES


def test_mail_that_is_read_while_the_log_prints_is_shown_once(team, store):
    sent = [team.send("alice", "bob", word) for word in ("one", "two", "three")]
    log = history.latest(store, history.Filter(), None)
    first = next(log)
    team.drain("bob")
    assert [each.envelope["id"] for each in (first, *log)] == sent
