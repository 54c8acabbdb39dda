"""Threads, broadcasts, receipts, and orders that go out of date."""

import json
import os
import sys
import threading
import time
from unittest import mock

import pytest

from agentmail import Agent
from agentmail.identity.caller import Caller
from agentmail.mail import cleanup, tracking, unread
from agentmail.mail.receiving import Reader
from agentmail.mail.roster import Target
from agentmail.mail.sending import Draft, Sender
from agentmail.store import archive
from agentmail.store.mailbox import Claim, Mailbox
from tests.support.team import eventually


def shown(team, message_id):
    return team.ok(None, "show", message_id, "--json").objects[0]


def test_replies_go_back_to_the_sender_and_share_a_thread(team):
    first = team.send("alice", "bob", "question")
    second = team.ok("bob", "reply", f"#{first}", "- answer", "--json").objects[0]["id"]
    team.ok("alice", "reply", second, "--data", "[1]")
    team.ok("alice", "reply", first, stdin=b"and another thing\n")
    assert team.ok("alice", "receive").out == f"From: bob\nID: {second}\nIn-Reply-To: {first}\n\n- answer"
    got = team.ok("bob", "receive", "--all", "--json").objects[1:]
    assert [(m["payload"], m["reply_to"], m["thread"]) for m in got] == [
        ([1], second, first),
        ("and another thing", first, first),
    ]


def test_a_dropped_message_can_be_shown_and_answered_before_and_after_it_is_read(team):
    team.drop("bob", "from outside")
    dropped = team.ok("bob", "receive", "--peek", "--json").objects[0]["id"]
    assert shown(team, dropped)["state"] == "unread"
    team.drain("bob")
    assert (shown(team, dropped)["id"], shown(team, dropped)["state"]) == (dropped, "read")
    team.ok("bob", "reply", dropped, "got it")
    assert team.drain("other") == ["got it"]


@pytest.mark.parametrize("command", [["reply", "ID", "hi"], ["recall", "ID"], ["show", "ID"]])
@pytest.mark.parametrize(("written", "words"), [("AAAAAAAA", "no message #AAAAAAAA"), ("../x", "not a message's id")])
def test_an_unknown_id_is_refused(team, store, command, written, words):
    team.run("alice", *[written if word == "ID" else word for word in command]).refused(words)


def test_each_recipient_gets_a_copy_of_its_own_and_one_unknown_name_stops_all(team):
    team.join("alice", "bob", "carol", "dave")
    (team.repo / ".agentmailignore").write_text("dave")
    team.run("alice", "send", "bob,nobody", "half").refused("nobody")
    team.run("alice", "send", "bob,", "half").refused("empty")
    copies = team.ok("alice", "send", "bob, carol,BOB", "one", "--json").objects
    assert [copy["to"] for copy in copies] == ["bob", "carol"]
    assert copies[0]["id"] != copies[1]["id"]
    assert team.ok("alice", "send", "@all", "two").out.endswith(" sent to carol\n")
    assert [team.drain(name) for name in ("alice", "bob", "carol", "dave")] == [[], ["one", "two"], ["one", "two"], []]


def test_all_with_nobody_else_is_refused(team):
    team.run("alice", "send", "@all", "hello?").refused("nobody else")


def test_urgent_mail_is_read_first_and_says_so(team):
    team.send("alice", "bob", "later")
    urgent = team.send("alice", "bob", "now", "--urgent")
    assert team.ok("bob", "receive").out == f"From: alice\nID: {urgent}\nUrgent: yes\n\nnow"


def test_expired_mail_is_not_delivered(team, store, clock):
    sender = Sender(store, Caller("alice"))
    stale, fresh, swept = (
        sender.send(Draft([Target(to)], "hi", create=True, expires=seconds))[0]["id"]
        for to, seconds in (("bob", 60), ("bob", 61), ("carol", 60))
    )
    clock.advance(60)
    assert tracking.find(store, stale).state == "expired"
    assert not unread.survey(Mailbox(store, "carol")).wakes
    got = []
    Reader(store, Caller("bob")).take(got.append)
    assert [each["id"] for each in got] == [fresh]
    cleanup.clean(store, 1e6, 1e6, dry_run=False)
    for each in (shown(team, stale), shown(team, swept)):
        assert each["state"] == "expired"
        assert each["expired_at"] == each["expires_at"]
    assert "had expired" in team.ok("alice", "recall", stale).out
    team.run("alice", "send", "bob", "hi", "--expires", "0").refused("expire")


def test_recall_withdraws_unread_mail_and_only_the_senders_own(team):
    message_id = team.send("alice", "bob", "deploy")
    team.run("carol", "recall", message_id).refused("only its sender")
    for _ in range(2):
        assert team.ok("alice", "recall", message_id).out == f"Message #{message_id} recalled\n"
    assert team.drain("bob") == []
    assert "recalled_at" in shown(team, message_id)


def test_recall_says_if_it_is_too_late(team, store, monkeypatch):
    monkeypatch.setattr("agentmail.store.mailbox.FOR_A_READER", 0.05)
    message_id, box = team.send("alice", "bob", "deploy"), Mailbox(store, "bob")
    with box.claim(box.files()[0]) as claim:
        team.run("alice", "recall", message_id).refused("is being read by bob")
        claim.settle()
    team.run("alice", "recall", message_id).refused("already read by bob")


def test_a_replacement_recalls_the_earlier_message_or_warns_that_it_was_read(team):
    first = team.send("alice", "bob", "plan a")
    team.run("alice", "send", "bob", "typo", "--replaces", "AAAAAAAA").refused("no message")
    second = team.send("alice", "bob", "plan b", "--replaces", first)
    assert team.drain("bob") == ["plan b"]
    assert "already read" in team.ok("alice", "send", "bob", "plan c", "--replaces", second).err
    assert f"Replaces: {second}\n" in team.ok("bob", "receive").out


def test_show_gives_the_state_and_times_and_marks_nothing_read(team):
    message_id = team.send("alice", "bob", "hi", "--expires", "1h")
    assert "State: unread\nSent: 20" in team.ok(None, "show", message_id).out
    team.drain("bob")
    assert "\nRead: 20" in team.ok(None, "show", message_id, "--wait").out
    assert shown(team, message_id)["read_at"] >= shown(team, message_id)["timestamp"]


def test_show_waits_until_the_message_is_read_or_never_will_be(team):
    kept, dropped = (team.send("alice", "bob", word) for word in ("kept", "dropped"))
    team.run(None, "show", kept, "--wait", "--timeout", "0.01").refused("timed out", code=3)
    team.run(None, "show", kept, "--timeout", "1").refused("--wait")
    waiters = [team.start(None, "show", each, "--wait", "--json") for each in (kept, dropped)]
    team.ok("alice", "recall", dropped)
    team.drain("bob")
    assert [(ran.code, ran.objects[0]["state"]) for ran in map(team.finish, waiters)] == [(0, "read"), (1, "recalled")]


def test_a_retry_with_a_key_sends_nothing_new_for_7_days(team, store, clock):
    def send(sender="alice", payload="once"):
        return Sender(store, Caller(sender)).send(Draft([Target("bob")], payload, create=True, key="job"))[0]["id"]

    first = send()
    assert team.drain("bob") == ["once"]
    clock.advance(7 * 86400 - 60)
    cleanup.clean(store, 0, 0, dry_run=False)
    assert send() == first
    assert not team.warnings
    assert send(payload="changed") == first
    assert "different message" in team.warnings[0]
    assert send("carol") != first
    clock.advance(120)
    assert send() != first
    assert team.drain("bob") == ["once", "once"]
    clock.advance(7 * 86400)
    cleanup.clean(store, 0, 0, dry_run=False)
    assert os.listdir(store.path("keys")) == []


def test_a_retry_completes_a_broadcast_that_stopped_halfway(team, monkeypatch):
    team.join("bob", "carol")
    real = Mailbox.move_in
    with monkeypatch.context() as patch:
        patch.setattr(Mailbox, "move_in", lambda box, *what: real(box, *what) if box.key == "bob" else os.stat("?"))
        team.run("alice", "send", "bob,carol", "hi", "--key", "k").refused("1 may arrive all the same")
    assert team.drain("bob") == ["hi"]
    assert len(team.ok("alice", "send", "bob,carol", "hi", "--key", "k", "--json").objects) == 2
    assert (team.drain("bob"), team.drain("carol")) == ([], ["hi"])


def test_a_damaged_record_of_a_key_is_not_guessed_at(team):
    team.send("alice", "bob", "hi", "--key", "k")
    next((team.store / "keys").iterdir()).write_text("{}")
    team.run("alice", "send", "bob", "hi", "--key", "k").refused("damaged")
    team.run("alice", "send", "bob", "hi", "--key", "").refused("empty")


def test_racing_retries_with_one_key_send_one_message(team):
    source = """
from agentmail import Agent
agent = Agent("alice")
for number in range(40):
    print(agent.send("bob", number, key=str(number), create=True))
"""
    results = [team.finish(racer) for racer in [team.python(None, source) for _ in range(4)]]
    assert {ran.code for ran in results} == {0}
    assert len({ran.out for ran in results}) == 1
    assert team.drain("bob") == list(range(40))


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows keeps a removed name")
def test_a_message_that_another_process_looks_at_is_read_once(team):
    import _winapi

    team.join("bob")
    team.send("alice", "bob", "once")
    looking = _winapi.CreateFile(str(team.unread("bob")[0]), 0, 0, 0, _winapi.OPEN_EXISTING, 0, 0)  # as `stat` does
    threading.Timer(1, _winapi.CloseHandle, [looking]).start()
    assert team.drain("bob") == ["once"]
    assert team.drain("bob") == []


@pytest.mark.parametrize("first", ["the reader", "the sender"])
def test_of_a_reader_and_a_recall_the_first_to_claim_a_message_has_it(team, first):
    alice, bob = Agent("alice"), Agent("bob")
    sent, real = alice.send("bob", "hi"), Claim.settle

    def after_the_others_try(claim, *state):
        with mock.patch.object(Claim, "settle", real), mock.patch("agentmail.store.mailbox.FOR_A_READER", 0):
            assert not (alice.recall(sent) if first == "the reader" else bob.receive())
        real(claim, *state)

    with mock.patch.object(Claim, "settle", after_the_others_try):
        assert bob.receive() if first == "the reader" else alice.recall(sent)
    assert team.ok(None, "show", sent, "--json").objects[0]["state"] == (
        "read" if first == "the reader" else "recalled"
    )


def test_a_message_is_recalled_or_read_and_never_both(team):
    source = """
import random, time
from agentmail import Agent
agent, chance = Agent("alice"), random.Random(1)
for number in range(150):
    sent = agent.send("bob", number)
    time.sleep(chance.choice([0, 0, 0.001, 0.003, 0.02]))
    if agent.recall(sent):
        print(number)
"""
    team.join("bob")
    readers = [team.start("bob", "receive", "--follow", "--json") for _ in range(2)]
    team.send("carol", "bob", "a reader has started")
    eventually(lambda: not team.unread("bob"))
    sender = team.finish(team.python(None, source))
    assert sender.code == 0, sender.err
    recalled = [int(line) for line in sender.out.split()]
    team.ok("alice", "abort", "done")
    read = [each["payload"] for reader in readers for each in team.finish(reader).objects if each["from"] == "alice"]
    assert sorted(read + recalled) == list(range(150))
    assert len(list(archive.newest_first(team.open_store()))) == 152  # the abort is in it too


@pytest.fixture
def asking(team):
    """alice, blocked on a question to bob; and that question's id."""

    def start():
        team.join("bob")
        asker = team.start("alice", "ask", "bob", "which port?", "--json")
        return asker, json.loads(eventually(lambda: team.unread("bob"))[0].read_bytes())["id"]

    return start


def test_ask_prints_its_reply_and_leaves_other_mail(team, asking):
    asker, question = asking()
    assert f"Answer-With: agentmail reply {question}" in team.ok("bob", "receive").out
    team.send("bob", "alice", "unrelated")
    assert team.ok("bob", "reply", question, "8080").err == ""
    assert team.finish(asker).objects[0]["payload"] == "8080"
    assert team.drain("alice") == ["unrelated"]


def test_a_reply_after_the_asker_gave_up_is_ordinary_mail(team):
    team.join("bob")
    ran = team.run("alice", "ask", "bob", "there?", "--timeout", "0")
    (question,) = team.ok("bob", "receive", "--json").objects
    assert ran.code == 3
    assert question["id"] in ran.err
    team.ok("bob", "reply", question["id"], "late")
    assert team.drain("alice") == ["late"]


@pytest.mark.parametrize(("how", "code"), [("offline", 1), ("closed its pane", 1), ("aborted", 4)])
def test_ask_ends_when_no_reply_can_come(team, asking, how, code):
    team.windows("alice", "bob")
    asker, _ = asking()
    {
        "offline": lambda: team.ok("bob", "status", "offline"),
        "closed its pane": lambda: team.on_pane("bob", "kill-pane"),
        "aborted": lambda: team.ok("bob", "abort", "stop"),
    }[how]()
    ran = team.finish(asker)
    assert ran.code == code
    assert how in ran.err.splitlines()[-1]


@pytest.mark.parametrize("to", [["a,b", "hi"], ["@all", "hi"], []])
def test_ask_takes_one_recipient(team, to):
    team.run("alice", "ask", *to).refused("recipient")


def test_a_message_and_its_times_survive_a_lost_receipt(team):
    team.send("alice", "bob", "hi")
    team.drain("bob")
    next((team.store / "receipts").iterdir()).write_text("")
    assert team.ok(None, "log", "--json").objects[0]["payload"] == "hi"
    assert cleanup.clean(team.open_store(), 0, -time.time(), dry_run=False).messages == 1
