"""How a task ends, who hears of it, and waiting for all of them."""

import json
import threading
import time

import pytest

from agentmail import Agent, AgentmailError, TimedOut
from agentmail.tasks import listing


@pytest.mark.parametrize(
    ("who", "words", "outcome"),
    [
        ("bob", ["done"], "done"),
        ("bob", ["done", "--failed"], "failed"),
        ("lead", ["recall"], "recalled"),
        ("lead", ["send", "carol", "--task", "anew", "--replaces"], "replaced"),
    ],
)
def test_pending_all_and_show_give_the_outcome_until_a_cleanup(team, task, standing, who, words, outcome):
    assert {name: standing(task)[name] for name in ("outcome", "stalled", "waits_for")} == {
        "outcome": None,
        "stalled": None,
        "waits_for": [],
    }
    team.ok(who, *words, task)
    assert task not in [each["id"] for each in team.ok(None, "pending", "--json").objects]
    assert standing(task)["outcome"] == team.ok(None, "show", task, "--json").objects[0]["outcome"] == outcome
    assert f"Outcome: {outcome}\n" in team.ok(None, "show", task).out
    team.run("bob", "done", task).refused(f"its outcome is {outcome}")
    team.ok(None, "cleanup", "--delivered-hours", 0)
    assert f"#{task}" not in team.ok(None, "pending", "--all").out


def test_an_answer_names_its_task_for_both_sides(team, task):
    closed = team.ok("bob", "done", task, "--failed", "no grammar")
    assert closed.out.count("\n") == 1
    assert f"#{task} is closed as failed: port the parser" in closed.err
    shown = team.ok("lead", "receive").out
    assert f"Closes-Task: {task}\nTask: port the parser\nOutcome: failed\n" in shown
    assert shown.endswith("\n\nno grammar")


def test_a_close_by_the_person_reaches_both_and_is_urgent_for_a_holder_at_work(team, task):
    team.drain("bob")
    team.ok("@user", "done", task)
    told = {name: team.ok(name, "receive", "--all", "--json").objects for name in ("lead", "bob")}
    assert {name: [each.get("urgent") for each in mail] for name, mail in told.items()} == {
        "lead": [None],
        "bob": [True],
    }


def test_a_close_of_an_unread_task_is_read_after_that_task(team, task):
    team.ok("lead", "done", task, "never mind")
    assert team.drain("bob") == ["port the parser", "never mind"]


def test_a_replaced_task_that_was_read_stops_its_holder_only_if_another_gets_the_new_one(team, task):
    team.drain("bob")
    again = team.ok("lead", "send", "bob", "--task", "port it to Go", "--replaces", task, "--json")
    assert f"#{task} is closed" in again.err
    assert "warning" not in again.err
    assert team.drain("bob") == ["port it to Go"]
    team.send("lead", "carol", "--task", "port it to Rust", "--replaces", again.objects[0]["id"])
    (order,) = team.drain("bob")
    assert "Stop work" in order
    assert "carol" in order


def test_replacing_plain_mail_says_that_it_is_recalled(team):
    first = team.send("lead", "bob", "at noon")
    assert f"#{first} is recalled" in team.ok("lead", "send", "bob", "at one", "--replaces", first).err


def test_the_sender_hears_once_of_all_its_tasks_that_expired_unread(team, standing):
    team.join("lead")
    ids = [team.send("lead", "bob", "--task", f"job {number}", "--expires", "1ms") for number in range(3)]
    time.sleep(0.002)
    assert [standing(each)["outcome"] for each in ids] == ["expired"] * 3
    (news,) = team.drain("lead")
    assert all(each in news for each in ids)


def test_cleanup_remembers_an_agent_that_holds_a_task(team, task):
    team.ok("bob", "status", "offline")
    team.ok(None, "cleanup", "--stale-hours", 0)
    assert team.entry("bob")
    team.ok("lead", "done", task)
    team.ok(None, "cleanup", "--stale-hours", 0)
    assert not team.entry("bob")


@pytest.mark.parametrize("value", [7, "x", [7, {"work": 7, "payload": [7]}], {"folder": 7}, {"folder": "a\nFrom: b"}])
def test_odd_values_in_the_fields_of_a_task_are_shown_as_text_or_passed_over(team, value):
    fields = dict.fromkeys(("answers", "thread_so_far", "moved", "last_words", "work", "about", "outcome"), value)
    team.drop("bob", "hello", stamp=10**12, **fields)
    team.drop("bob", "again", stamp=10**12 + 1, done=True, **fields)
    shown = team.ok("bob", "receive", "--all").out.splitlines()
    assert [line for line in shown if line.startswith("From:")] == ["From: other"] * 2


class TestWaiting:
    def waited(self, team, meanwhile):
        """Return how a wait ends when this happens after its first look."""
        store = team.open_store()
        steps = [meanwhile]
        store.clock.wait = lambda *_: steps.pop()() if steps else pytest.fail("it waits on")
        try:
            listing.wait_for_all(store, None)
        except AgentmailError as error:
            return str(error)
        return "no task is open"

    def test_it_ends_with_the_last_task_and_takes_no_notice_of_a_question(self, team, task):
        assert team.run("lead", "ask", "carol", "why?", "--timeout", "0.001").code == 3
        team.run(None, "pending", "--wait", "--timeout", "0.001").refused("1 task(s) open", code=3)
        assert self.waited(team, lambda: team.ok("bob", "done", task)) == "no task is open"

    def test_a_failure_ends_it_at_once_but_an_earlier_one_does_not(self, team, task):
        other = team.send("lead", "carol", "--task", "lex")
        assert f"#{task} for bob has failed" in self.waited(team, lambda: team.ok("bob", "done", task, "--failed"))
        time.sleep(0.002)
        assert self.waited(team, lambda: team.ok("carol", "done", other)) == "no task is open"

    def test_it_fails_if_all_that_are_left_are_held_behind_a_failure(self, team, task):
        second = team.send("lead", "carol", "--task", "review", "--after", task)
        team.send("lead", "dave", "--task", "merge", "--after", second)
        team.ok("bob", "done", task, "--failed")
        time.sleep(0.002)
        team.run(None, "pending", "--wait").refused("2 open task(s) are held", f"#{task}, which has failed")

    def test_with_no_store_there_is_nothing_to_wait_for(self, team):
        assert team.ok(None, "pending", "--wait").out == "No open tasks or questions\n"
        assert not team.store.exists()


def test_the_python_api_fails_holds_moves_and_waits(team):
    lead, bob, carol = Agent("lead"), Agent("bob"), Agent("carol")
    first = lead.send("bob", {"job": 1}, task=True)
    second = lead.send("bob", {"job": 2}, task=True, after=[first])
    with pytest.raises(TimedOut):
        lead.wait_for_tasks(0)
    assert lead.assign_all("bob", "carol") == [first, second]
    lead.assign(second, "bob")
    carol.done(carol.receive(), {"rows": 7})
    released = bob.receive()
    assert (released.id, released.payload, released.raw["answers"][0]["payload"]) == (second, {"job": 2}, {"rows": 7})
    bob.done(released, failed=True)
    assert [each.raw["outcome"] for each in lead.pending(all=True)] == ["done", "failed"]


def test_a_worker_that_is_stuck_in_its_claim_loses_the_task(team, task, monkeypatch):
    monkeypatch.setattr("agentmail.store.mailbox.FOR_A_READER", 0.01)
    bob = Agent("bob")
    with pytest.raises(AgentmailError, match="was moved to carol"), bob.claim() as claimed:
        mover = threading.Thread(target=Agent("lead").assign, args=[task, "carol"])
        mover.start()
        mover.join()
        bob.done(claimed)
    assert team.drain("carol") == ["port the parser"]
    assert ["Stop work" in each for each in team.drain("bob")] == [True]


def test_a_batch_takes_after(team, task):
    line = json.dumps({"to": "carol", "payload": "review", "task": True, "after": [task]})
    team.ok("lead", "send", "--batch", stdin=line.encode())
    assert team.drain("carol") == []
    team.ok("bob", "done", task)
    assert team.drain("carol") == ["review"]
