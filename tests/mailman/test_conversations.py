"""Urgent mail, awaited replies and loops, as the mailman sees them."""

import json
import os
import signal

import pytest

from agentmail.identity.caller import Caller
from agentmail.mail import loop_limit
from agentmail.mail.receiving import Reader
from agentmail.mail.roster import Target
from agentmail.mail.sending import Draft, Sender
from tests.support.team import eventually


def test_urgent_mail_wakes_with_no_debounce_and_does_not_wait_for_a_reminder(team, mailman):
    team.agents("bob")
    mailman.open()
    for count in (1, 2):
        team.send("alice", "bob", "now", "--urgent")
        mailman.pass_time(0)
        assert team.wakes("bob") == count


def test_a_recall_that_empties_a_mailbox_arms_the_next_wake(team, mailman):
    team.agents("bob")
    team.ok("bob", "status", "ready")
    mailman.open()
    for count in (1, 2):
        sent = team.send("alice", "bob", "hi")
        mailman.pass_time(1)
        assert team.wakes("bob") == count
        team.ok("alice", "recall", sent)
        mailman.pass_time(1)


@pytest.mark.parametrize("asker_dies", [False, True])
def test_a_blocked_ask_and_a_wake_never_both_deliver_a_reply(team, mailman, asker_dies):
    team.agents("alice")
    team.join("bob")
    mailman.open()
    asker = team.start("alice", "ask", "bob", "which port?")
    question = json.loads(eventually(lambda: team.unread("bob"))[0].read_bytes())["id"]
    os.kill(asker.pid, signal.SIGSTOP)
    team.ok("bob", "reply", question, "8080")
    mailman.pass_time(5)
    assert team.wakes("alice") == 0
    assert team.drain("alice") == []
    assert team.run("alice", "receive", "--hook").code == 0
    os.kill(asker.pid, signal.SIGKILL if asker_dies else signal.SIGCONT)
    assert team.finish(asker).out.endswith("8080") != asker_dies
    mailman.pass_time(2)
    assert team.wakes("alice") == asker_dies


def pass_around(team, cycle, messages):
    for number in range(messages):
        sender, recipient = cycle[number % len(cycle)], cycle[(number + 1) % len(cycle)]
        team.send(sender, recipient, "thanks")
        assert team.ok(recipient, "receive", "--json").objects[0].get("hops", 0) == number


@pytest.mark.parametrize("cycle", ["ab", "abc"])
def test_past_the_limit_mail_is_stored_and_wakes_nobody_until_resume(team, mailman, monkeypatch, cycle):
    monkeypatch.setenv("AGENTMAIL_MAX_HOPS", "5")
    team.agents(*cycle)
    team.window("person", ["env", "-u", "TMUX", "tmux", "-S", team.root / "main.socket", "attach"], server="outer")
    eventually(lambda: "agent>" in team.screen("person"))
    pass_around(team, cycle, 6)
    mailman.open(max_hops=5)
    assert "agentmail resume" in team.ok("a", "send", "b", "thanks").err
    mailman.pass_time(70)
    assert team.journal("b", "keys") == []
    assert team.run("b", "receive", "--hook").code == 0
    assert mailman.said("agentmail resume") == 1
    assert "agentmail resume" in team.ok(None, "top").out
    eventually(lambda: "agentmail resume" in team.screen("person"))
    assert team.ok(None, "resume", "--json").objects == [{"released": 1}]
    mailman.pass_time(0.5)
    assert team.wakes("b") == 1
    assert team.drain("b") == ["thanks"]
    team.send("b", "a", "on we go")
    assert team.ok("a", "receive", "--json").objects[0]["hops"] == 1


def test_mail_at_the_limit_still_wakes_and_zero_is_no_limit(team, store):
    envelope = {"hops": 5, "timestamp": "2026-01-01T00:00:00Z"}
    assert [loop_limit.is_past_limit(store, envelope, limit) for limit in (4, 5, 0)] == [True, False, False]


@pytest.mark.parametrize(
    ("meanwhile", "hops"), [("599 s", 8), ("600 s", 0), ("600 s of work", 8), ("a person", 0), ("fresh work", 1)]
)
def test_what_starts_the_count_again(team, store, clock, meanwhile, hops):
    def read(count):
        team.drop("bob", "hi", hops=count)
        Reader(store, Caller("bob")).take(lambda _: None)

    def send():
        return Sender(store, Caller("bob")).send(Draft([Target("al")], "hi", create=True))[0].get("hops", 0)

    read(7)
    read(2)
    assert send() == 8
    if meanwhile == "a person":
        loop_limit.person_spoke(store, "bob")
    elif meanwhile == "fresh work":
        read(0)
    else:
        team.ok("bob", "status", "work" if meanwhile.endswith("work") else "ready")
        clock.advance(int(meanwhile[:3]))
    assert send() == hops


def test_a_bad_setting_is_named_and_stops_no_mail(team):
    pass_around(team, "ab", 2)
    assert "AGENTMAIL_MAX_HOPS" in team.ok("a", "send", "b", "hi", env={"AGENTMAIL_MAX_HOPS": "many"}).err
