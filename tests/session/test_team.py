"""What hooks do for the person: states, pauses, tasks, pins and quiet mail. They run in this process."""

import json
import os

import pytest

from agentmail import clis
from agentmail.clis.plugins import PluginAdapter
from agentmail.identity import evidence
from agentmail.session import door
from agentmail.system import processes
from agentmail.wake import WAKE_LINE
from tests.support.clis import recorded
from tests.support.hooked import Hooked
from tests.support.team import unix_only

pytestmark = [unix_only, pytest.mark.usefixtures("no_mailman_starts")]


@pytest.fixture
def bob(team, monkeypatch, request):
    team.join("lead")
    made = Hooked(team, None, monkeypatch, getattr(request, "param", "claude"))
    made.hook("prompt")
    return made


def holding_a_task(team, bob):
    task = team.send("lead", "bob", "--task", "port the parser")
    team.drain("bob")
    return task


@pytest.mark.parametrize(
    "bob", [each.name for each in clis.every() if not isinstance(each, PluginAdapter)], indirect=True
)
def test_a_dialog_blocks_until_the_next_tool_call(team, bob):
    bob.hook("dialog")
    assert (bob.row()["state"], bob.row()["detail"]) == ("blocked", "a permission dialog")
    assert "bob has been at a permission dialog for" in team.ok("lead", "send", "bob", "news?").err
    bob.hook("tool")
    assert bob.row()["state"] == "busy"


def test_a_question_for_the_person_is_told_from_a_permission(bob):
    bob.hook("dialog", tool_name="AskUserQuestion")
    assert bob.row()["detail"] == "a question"


def test_a_failed_turn_shows_until_the_next_one_and_a_killed_cli_is_gone(bob):
    bob.hook("stop", hook_event_name="StopFailure", error="rate_limit")
    assert (bob.row()["state"], bob.row()["detail"]) == ("failed", "an API error (rate_limit)")
    bob.hook("prompt")
    bob.hook("stop")
    assert bob.row()["state"] == "idle"
    bob.process.kill()
    bob.process.wait()
    assert bob.row()["state"] == "gone"


def test_the_long_list_says_what_an_agent_does_and_where(team, bob):
    team.ok("bob", "status", "work", "--doing", "the cart\x1b total")
    row = team.ok("lead", "recipients", "--long").out.splitlines()[1]
    assert row.split()[4:] == ["claude", "main", str(team.repo), "the", "cart\\x1b", "total", "-"]
    team.run("bob", "status", "work", "--doing", "x" * 201).refused("at most 200")
    assert team.ok("lead", "recipients").out == "bob\nlead [you]\n"


def test_a_pause_ends_the_turn_holds_mail_and_only_the_person_lifts_it(team, bob):
    team.ok("script", "status", "work")
    paused = team.ok(None, "pause", "wrong branch", "--json").objects[0]
    assert (paused["stopping"], paused["unstoppable"]) == (["bob"], ["script"])
    assert "the team is paused" in team.ok("lead", "send", "bob", "more", "--urgent").err
    assert bob.hook("tool") == {"continue": False, "stopReason": "agentmail: the team was paused: wrong branch"}
    assert bob.hook("stop") == {}
    assert "Stopped: bob" in team.ok(None, "pause").out
    assert "PAUSED: wrong branch" in team.ok(None, "top").out
    team.run("bob", "resume", env={"CLAUDECODE": "1"}).refused("only the person can lift a pause")
    assert team.ok(None, "resume", "--json").objects[0]["woken"] == ["bob"]
    assert "The pause is over" in bob.context("prompt", prompt=WAKE_LINE)
    assert [each["event"] for each in team.ok(None, "log", "--json").objects if "event" in each] == ["pause", "resume"]


def test_a_turn_that_the_person_begins_during_a_pause_runs(team, bob):
    team.ok(None, "pause")
    team.store.joinpath(".paused").write_text(json.dumps({"timestamp": "2020-01-01T00:00:00Z"}))
    bob.hook("prompt", prompt="switch to main")
    assert bob.hook("tool") == {}
    bob.hook("prompt", prompt=WAKE_LINE)
    assert bob.hook("tool")["continue"] is False


def test_a_damaged_pause_file_still_pauses(team, bob):
    team.store.joinpath(".paused").write_bytes(b"\xff{")
    os.utime(team.store / ".paused", (4e9, 4e9))
    assert bob.hook("tool")["stopReason"] == "agentmail: the team was paused"


def test_an_abort_ends_the_turn_and_does_not_say_how_to_clear_it(team, bob):
    team.ok("lead", "abort", "main is broken")
    assert bob.hook("tool")["stopReason"] == "agentmail: the team was aborted: main is broken"
    assert "clear" not in team.run("bob", "send", "lead", "why?").err
    assert "Aborted the team: main is broken" in team.ok(None, "log").out


def test_a_later_pause_does_not_restart_what_an_abort_stopped(team, bob):
    team.ok("lead", "abort", "wrong plan")
    bob.hook("tool")
    team.ok(None, "abort", "--clear")
    team.ok(None, "pause")
    assert team.ok(None, "resume", "--json").objects[0]["woken"] == []


@pytest.mark.parametrize("source", ["compact", "clear"])
def test_a_briefing_repeats_the_open_tasks_and_the_pins(team, bob, source):
    task = holding_a_task(team, bob)
    team.ok("lead", "pin", "tabs")
    briefing = bob.context("start", source=source)
    assert f'Task #{task} from "lead": "port the parser"' in briefing
    assert "(lead): tabs" in briefing


@pytest.mark.parametrize("bob", ["gemini"], indirect=True)
def test_a_cli_that_hides_its_compactions_hears_of_its_tasks_at_every_prompt(team, bob):
    assert holding_a_task(team, bob) in bob.context("prompt")


@pytest.mark.parametrize("bob", ["codex"], indirect=True)
def test_where_no_hook_can_end_a_turn_a_pause_refuses_tool_calls(team, bob):
    assert bob.hook("before_tool") == {}
    team.ok(None, "pause")
    assert "End your turn" in bob.context("tool")
    assert bob.hook("before_tool")["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert bob.hook("stop") == {}
    assert team.ok(None, "resume", "--json").objects[0]["woken"] == ["bob"]


def test_a_turn_that_ends_owing_an_answer_goes_on_once(team, bob):
    assert holding_a_task(team, bob) in bob.context("stop")
    assert bob.hook("stop") == {}


def test_many_tasks_fit_into_a_briefing(team, bob):
    batch = (json.dumps({"to": "bob", "payload": "é" * 500, "task": True}) + "\n") * 30
    team.ok("lead", "send", "--batch", stdin=batch.encode())
    team.drain("bob")
    assert "There are 25 more" in bob.context("start", source="compact")


def test_quiet_mail_prolongs_no_turn_and_comes_with_the_next(team, bob):
    team.send("lead", "bob", "--quiet", "main is green")
    assert bob.hook("stop") == {}
    answer = bob.hook("prompt")
    assert "main is green" in answer["hookSpecificOutput"]["additionalContext"]
    assert answer["systemMessage"] == "agentmail: mail from lead"


def test_mail_that_has_waited_two_minutes_comes_after_the_next_tool_call(team, clock, monkeypatch):
    bob = Hooked(team, clock, monkeypatch, "claude")
    bob.hook("prompt")
    team.drop("bob", "plain", stamp=int(clock.time() * 1000))
    clock.advance(119)
    assert bob.hook("tool") == {}
    clock.advance(2)
    (team.store / "config.toml").write_text('busy_wait = "none"\n')
    assert bob.hook("tool") == {}
    (team.store / "config.toml").unlink()
    assert "> plain" in bob.context("tool")


def test_a_cli_that_inherits_the_persons_name_gets_one_of_its_own(team, bob, monkeypatch):
    other = evidence.Program(processes.describe(team.start(None, command=["sleep", "300"]).pid), ["claude"], "claude")
    monkeypatch.setattr(evidence, "hook_runner", lambda: other)
    adapter = clis.named("claude")
    event = adapter.parse(recorded("claude", "start", cwd=os.getcwd()))
    answer = {}
    with team.acting_as("@user"):
        door.answer(bob.store, adapter, event, answer.update)
    assert "You are **claude**" in str(answer)
