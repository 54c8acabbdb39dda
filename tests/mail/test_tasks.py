"""Tasks, questions, pins and quiet mail."""

import errno

import pytest

from agentmail import Agent
from agentmail.store import delivery, pins


def pending(team):
    return [each["id"] for each in team.ok(None, "pending", "--json").objects]


@pytest.fixture
def task(team):
    team.join("lead", "bob", "eve")
    return team.send("lead", "bob", "--task", "port the parser")


def test_a_task_stays_open_through_a_read_a_reply_and_a_cleanup(team, task):
    assert f'Close-With: agentmail done {task} "TEXT"' in team.ok("bob", "receive").out
    team.ok("bob", "reply", task, "on it")
    team.ok(None, "cleanup", "--delivered-hours", 0, "--stale-hours", 0)
    assert pending(team) == [task]
    assert team.ok(None, "show", task, "--json").objects[0]["state"] == "read"


def test_pending_shows_the_message_and_its_age(team, task):
    assert team.ok(None, "pending", "--json").objects[0]["age"] >= 0
    heading, body = team.ok(None, "pending").out.splitlines()
    assert heading.startswith(f"task #{task}  lead -> bob  open for ")
    assert body == "> port the parser"


@pytest.mark.parametrize(("closer", "told"), [("bob", "lead"), ("lead", "bob"), ("@user", "lead")])
def test_done_closes_it_and_answers_in_its_thread(team, task, closer, told):
    team.drain("bob")
    team.ok(closer, "done", task, "over", "now")
    (answer,) = team.ok(told, "receive", "--json").objects
    assert (answer["payload"], answer["thread"], answer["done"]) == ("over now", task, True)
    assert team.ok(None, "pending").out == "No open tasks or questions\n"
    team.run(closer, "done", task).refused("not an open task")


def test_a_bystander_cannot_close_it(team, task):
    team.run("eve", "done", task).refused("between lead and bob")
    team.run("bob", "done", "../x").refused("not a message's id")
    assert pending(team) == [task]


def test_a_recalled_task_is_not_open_even_after_its_receipt_has_gone(team, task):
    team.ok("lead", "recall", task)
    assert pending(team) == []
    team.ok(None, "cleanup", "--delivered-hours", 0)
    assert pending(team) == []


def test_a_task_that_could_not_be_stored_is_not_open(team, monkeypatch):
    def disk_is_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(delivery, "deliver", disk_is_full)
    team.run("lead", "send", "bob", "--create", "--task", "x").refused("No space")
    assert pending(team) == []


def test_a_retry_with_a_key_opens_one_task(team):
    first, second = (team.send("lead", "bob", "--task", "--key", "k", "x") for _ in range(2))
    assert pending(team) == [first] == [second]


def test_a_question_is_open_until_the_other_side_answers(team):
    team.join("bob")
    assert team.run("lead", "ask", "bob", "which port?", "--timeout", "0.01").code == 3
    (question,) = pending(team)
    team.ok("lead", "reply", question, "well?")
    assert pending(team) == [question]
    team.ok("bob", "reply", question, "8080")
    assert pending(team) == []


def test_a_pin_is_in_every_briefing_until_it_is_removed(team):
    pin = team.ok("lead", "pin", "money is\ninteger", "cents", "--json").objects[0]["id"]
    assert team.ok(None, "pins").out == f"#{pin} (lead): money is integer cents\n"
    assert "money is integer cents" in team.ok("late", "onboard").out
    team.ok("bob", "unpin", pin)
    assert team.ok(None, "pins").out == "No pins\n"
    team.run("bob", "unpin", pin).refused("no pin")


def test_a_pin_that_would_not_fit_into_a_briefing_is_refused(team):
    team.ok("lead", "pin", "é" * (pins.ROOM // 3))
    team.run("lead", "pin", "è" * (pins.ROOM // 3)).refused(str(pins.ROOM), "unpin")
    team.run("lead", "pin", " ").refused("needs text")
    assert len(team.ok(None, "pins", "--json").objects) == 1


def test_a_new_pin_goes_quietly_to_agents_and_not_to_scripts(team):
    team.windows("bob")
    team.join("bob", "script")
    team.ok("lead", "pin", "tabs")
    assert team.ok("bob", "receive", "--json").objects[0]["quiet"] is True
    assert not team.unread("script")


def test_quiet_mail_comes_to_a_receive_hook_only_with_other_mail(team):
    team.send("lead", "bob", "--quiet", "main is green")
    assert team.run("bob", "receive", "--hook", "--all").code == 0
    team.send("lead", "bob", "go")
    assert "main is green" in team.run("bob", "receive", "--hook", "--all").err
    team.run("lead", "send", "bob", "--quiet", "--urgent", "x").refused("both quiet and urgent")


def test_the_log_since_a_time_leaves_out_older_mail(team):
    team.drop("bob", "old", stamp=1_600_000_000_000)
    team.send("lead", "bob", "new")
    for _ in ("unread", "read"):
        assert [each["payload"] for each in team.ok(None, "log", "--since", "1h", "--json").objects] == ["new"]
        team.drain("bob")
    team.run(None, "log", "--since", "noon").refused("not a duration")


def test_the_python_api_has_tasks_pins_the_log_and_recipients(team):
    lead, bob = Agent("lead"), Agent("bob")
    task = lead.send("bob", {"job": 7}, task=True)
    assert [each.payload for each in bob.pending()] == [{"job": 7}]
    bob.done(task)
    assert bob.pending() == []
    assert [each.payload for each in lead.log(since=60, thread=task)] == [{"job": 7}, "Done."]
    assert lead.pin("tabs") in team.ok(None, "pins").out
    assert lead.recipients() == team.ok("lead", "recipients", "--json").objects
