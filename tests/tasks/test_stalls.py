"""The mailman wakes a holder that idles, and tells the sender of one that cannot go on. The clock is fake."""

import json

import pytest

from agentmail.store import entries
from agentmail.system.clock import rfc3339
from agentmail.wake import WAKE_LINE
from tests.mailman.test_team_watch import told  # noqa: F401
from tests.support.hooked import Hooked
from tests.support.team import unix_only

pytestmark = unix_only


@pytest.fixture
def start(team, clock, mailman, monkeypatch):
    monkeypatch.setattr("agentmail.session.background.keep_companion", lambda *_: None)
    team.join("lead")
    mailman.open(wake="off")
    return lambda name="bob", cli="claude", **fields: Hooked(team, clock, monkeypatch, cli, (), name, **fields)


def turn(agent, **fields):
    """Take a whole turn, and return what its model was told at the start."""
    said = agent.context("prompt", prompt=WAKE_LINE, **fields)
    agent.hook("tool", **fields)
    while agent.hook("stop", **fields):
        pass
    return said


@pytest.fixture
def bob(start):
    return start()


@pytest.fixture
def task(team, bob):
    task = team.send("lead", "bob", "--task", "port the parser")
    assert task in turn(bob)
    return task


def is_woken_after(team, mailman, seconds, name="bob"):
    mailman.pass_time(seconds - 3)
    assert not team.unread(name)
    mailman.pass_time(6)
    return bool(team.unread(name))


def die(team, agent):
    agent.process.kill()
    agent.process.wait()
    with entries.editing(agent.store) as known:  # the fake clock is behind the one that sent the tasks
        known[agent.name]["updated_at"] = rfc3339(4e9)
        known[agent.name]["session"]["ended"] = True


def test_an_idle_holder_is_woken_three_times_and_then_reported_once(team, mailman, bob, task, standing, told):  # noqa: F811
    for wait in (120, 240, 480):
        assert is_woken_after(team, mailman, wait)
        assert task in turn(bob)
    assert standing(task)["stalled"] is None
    assert is_woken_after(team, mailman, 120, "lead")
    mailman.close()
    mailman.open(wake="off")
    mailman.pass_time(1000)
    (news,) = team.drain("lead")
    assert f"bob is idle again after 3 reminders, and has not done your task #{task}" in news
    assert f"`agentmail assign {task} NAME`" in news
    assert (team.unread("bob"), told()) == ([], [("stalled", "bob")])
    for command in ("pending", "top", "doctor"):
        assert "stalled: bob is idle again after 3 reminders" in team.run(None, command).out


def test_a_holder_that_never_wakes_is_reported_with_the_reason(team, mailman, bob):
    (team.store / "config.toml").write_text('task_wait = "5s"')
    turn(bob)
    task = team.send("lead", "bob", "--task", "port the parser")
    mailman.pass_time(60)
    assert team.drain("bob") == ["port the parser"]
    assert [f"#{task}" in each and "does not wake" in each for each in team.drain("lead")] == [True]


def test_one_that_wakes_at_last_is_no_longer_stalled_and_gets_its_reminders(team, mailman, bob, standing):
    (team.store / "config.toml").write_text('task_wait = "10s"')
    turn(bob)
    task = team.send("lead", "bob", "--task", "port the parser")
    mailman.pass_time(120)
    assert "does not wake" in standing(task)["stalled"]
    turn(bob)
    assert is_woken_after(team, mailman, 10)
    assert standing(task)["stalled"] is None


@pytest.mark.parametrize("ending", [["assign", "{}", "carol", "--create"], ["done", "{}"]])
def test_a_reminder_that_still_waits_goes_with_its_task(team, mailman, bob, task, ending):
    assert is_woken_after(team, mailman, 120)
    team.ok("lead", *(each.format(task) for each in ending))
    mailman.pass_time(2)
    assert ["Go on with them" in each for each in team.drain("bob")] == [False]


LEFT_ALONE = {
    "turned off": lambda team, bob: (team.store / "config.toml").write_text('task_wait = "none"'),
    "at work": lambda team, bob: bob.hook("prompt"),
    "at a dialog": lambda team, bob: bob.hook("dialog"),
    "paused": lambda team, bob: team.ok(None, "pause"),
    "cleared": lambda team, bob: bob.hook("start", source="clear", session_id="two"),
    "waiting for a task": lambda team, bob: team.send("bob", "lead", "--task", "choose a grammar"),
    "waiting for an answer": lambda team, bob: team.run("bob", "ask", "lead", "which?", "--timeout", "0.001"),
}


@pytest.mark.parametrize("how", LEFT_ALONE)
def test_a_holder_with_a_reason_is_left_alone(team, mailman, bob, task, how):
    LEFT_ALONE[how](team, bob)
    mailman.pass_time(130)
    assert not team.unread("bob")


def test_an_interrupted_holder_is_left_alone_until_it_has_had_another_turn(team, mailman, start):
    bob = start(cli="codex")
    team.send("lead", "bob", "--task", "port the parser")
    turn(bob)
    bob.hook("prompt")
    bob.hook("interrupt")
    assert not is_woken_after(team, mailman, 120)
    turn(bob)
    assert is_woken_after(team, mailman, 120)


def test_a_script_and_the_person_are_never_woken(team, mailman, start):
    team.ok("worker", "status", "ready")
    for name in ("worker", "@user"):
        team.send("lead", name, "--task", "port the parser")
        team.drain(name)
    mailman.pass_time(130)
    assert team.drain("worker") == team.drain("@user") == team.drain("lead") == []


def test_holders_that_wait_for_each_other_are_reported(team, mailman, bob, task, start, standing):
    carol = start("carol")
    ids = [team.send("bob", "carol", "--task", "lex"), team.send("carol", "bob", "--task", "list the tokens")]
    turn(bob)
    turn(carol)
    assert is_woken_after(team, mailman, 120, "lead")
    cause = "bob waits for carol, which waits for bob, so none of them can go on"
    assert standing(task)["stalled"] == standing(ids[1])["stalled"] == cause
    assert [cause in each for each in team.drain("lead") + team.drain("carol")] == [True, True]


@pytest.mark.parametrize(
    ("name", "fields", "is_woken"), [("bob", {}, True), (None, {}, False), (None, {"source": "resume"}, True)]
)
def test_one_that_starts_with_a_task_is_woken_if_it_was_named_or_resumed(team, mailman, start, name, fields, is_woken):
    holder = name or "claude"
    task = team.send("lead", holder, "--task", "port the parser")
    team.drain(holder)
    start(name, **fields)
    mailman.pass_time(5 if is_woken else 130)
    assert [task in each for each in team.drain(holder)] == [True] * is_woken


def test_a_usage_limit_is_reported_with_its_reset_after_which_the_holder_is_woken(
    team, mailman, start, clock, standing
):
    reset = int(clock.time()) + 400
    (transcript := team.root / "transcript").touch()
    bob = start(transcript_path=str(transcript))
    task = team.send("lead", "bob", "--task", "port the parser")
    team.drain("bob")
    bob.hook("prompt")
    transcript.write_text(json.dumps({"type": "assistant", "quotaLimits": {"resetsAt": reset}}))
    bob.hook(
        "failed_stop", error="rate_limit", last_assistant_message="You've hit your 5-hour limit · resets 1am (UTC)"
    )
    mailman.pass_time(5)
    cause = f"bob has been stopped by its usage limit (until {rfc3339(reset)[:16].replace('T', ' ')} UTC)"
    assert standing(task)["stalled"] == cause
    assert [cause in each for each in team.drain("lead")] == [True]
    assert is_woken_after(team, mailman, reset - clock.time() + 2)
    assert "reset" in turn(bob)
    assert (standing(task)["stalled"], team.drain("lead")) == (None, [])


def test_a_failure_is_reported_again_only_after_the_holder_has_recovered(team, mailman, bob, task):
    for work, reports in ((0, 1), (5, 0), (75, 1)):
        bob.hook("prompt")
        mailman.pass_time(work)
        bob.hook("failed_stop")
        mailman.pass_time(5)
        assert len(team.drain("lead")) == reports


def test_the_deaths_of_many_holders_come_as_one_message(team, mailman, start, standing):
    agents = [start(name) for name in ("bob", "carol", "dave")]
    lines = [json.dumps({"to": each.name, "payload": "job", "task": True}) for each in agents[1:] for _ in range(30)]
    team.ok("lead", "send", "--batch", stdin="\n".join(lines).encode())
    task = team.send("lead", "bob", "--task", "port the parser")
    mailman.pass_time(3)
    assert not team.unread("lead")
    for each in agents:
        die(team, each)
    mailman.pass_time(30)
    (news,) = team.drain("lead")
    assert f"bob is offline, and has not done your task #{task}" in news
    assert "carol is offline, and has not done 30 of your tasks" in news
    assert "`agentmail assign --from dave NAME`" in news
    assert standing(task)["stalled"] == "bob is offline"


def test_a_task_that_expires_is_reported_with_no_command_to_prompt_it(team, mailman, start):
    task = team.send("lead", "bob", "--task", "port the parser", "--expires", "30s")
    assert is_woken_after(team, mailman, 31, "lead")
    assert [f"#{task} expired" in each for each in team.drain("lead")] == [True]
