"""What is particular to Kimi Code: its transcript decides what an event means, and its hooks are a list in TOML."""

import json
import os
import time
import tomllib

import pytest

from agentmail.clis import kimi
from agentmail.clis.kimi import ADAPTER
from agentmail.wake import WAKE_LINE, screen
from tests.support.clis import recorded
from tests.support.hooked import Hooked
from tests.support.team import unix_only
from tests.wake.test_screen import captured

pytestmark = [unix_only, pytest.mark.usefixtures("no_mailman_starts")]

BEGUN = {"type": "context.append_loop_event", "event": {"type": "step.begin"}}
STOPPING = {"type": "context.append_loop_event", "event": {"type": "step.end", "finishReason": "end_turn"}}
ANSWERED = {"type": "usage.record", "usageScope": "turn"}
ENDED = {"type": "turn.ended"}
OWN = '# mine\n[[hooks]]\nevent = "Stop"\ncommand = "beep"\n\n[models.mock]\nmodel = "mock"\n'


def note(team, *records, agent="main"):
    path = team.home / ".kimi-code" / "sessions" / "wd_repo" / "one" / "agents" / agent / "wire.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        for each in records:
            print(json.dumps(each | {"time": int(time.time() * 1000)}, separators=(",", ":")), file=file)


def is_heeded(label):
    event = ADAPTER.parse(recorded("kimi", label, session_id="one"))
    return event is not None and not event.by_subagent


@pytest.fixture
def bob(team, monkeypatch):
    team.join("lead")
    note(team)
    return Hooked(team, None, monkeypatch, "kimi")


@pytest.fixture
def continued(team, bob):
    """The record of a stop hook that has made a turn go on with mail."""
    bob.hook("prompt")
    team.send("lead", "bob", "plum-1")
    said = bob.hook("stop")["hookSpecificOutput"]["permissionDecisionReason"]
    assert "plum-1" in said
    time.sleep(0.002)  # its records tell the time to the millisecond
    return {"type": "context.append_message", "message": {"content": said}}


def test_the_briefing_waits_for_the_prompt_since_only_that_hook_is_heard(bob):
    assert "You are **bob**" in bob.hook("prompt")["message"]
    assert bob.hook("prompt") == {}


def test_urgent_mail_is_not_handed_to_a_hook_that_nobody_reads(team, bob):
    bob.hook("prompt")
    team.send("lead", "bob", "plum-1", "--urgent")
    assert bob.hook("tool") == {}
    assert team.drain("bob") == ["plum-1"]


def test_a_subagents_stop_is_told_from_its_own(team, monkeypatch):
    monkeypatch.setattr(kimi, "_TRANSCRIPT_LAGS_BY", 0.06)
    note(team, BEGUN)
    assert is_heeded("stop")
    note(team, agent="agent-0")
    assert not is_heeded("stop")
    assert not is_heeded("failed_stop")
    note(team, STOPPING)
    assert is_heeded("stop")
    note(team, ENDED)
    assert not is_heeded("stop")
    assert is_heeded("failed_stop")


def test_a_tools_hook_that_comes_after_the_turn_only_marks_its_edit(team):
    note(team, BEGUN)
    assert is_heeded("answered")
    note(team, STOPPING, ENDED)
    assert not is_heeded("tool")
    edit = recorded("kimi", "tool", session_id="one", cwd="/r", tool_name="Write", tool_input={"path": "a.py"})
    assert ADAPTER.parse(edit).tool.files == ("/r/a.py",)
    assert ADAPTER.parse(edit).by_subagent


@pytest.mark.parametrize(("order", "unread"), [(1, 0), (-1, 1)])
def test_a_continued_turn_is_followed_to_its_end(team, bob, continued, clock, order, unread):
    note(team, *[continued, ANSWERED][::order], ENDED)
    bob.accompany(clock, seconds=3)
    assert team.entry("bob")["status"] == "ready"
    assert len(team.unread("bob")) == unread


def test_mail_that_a_continued_turn_has_answered_is_not_given_again_at_the_next_prompt(team, bob, continued):
    note(team, continued, ANSWERED, ENDED)
    assert "plum-1" not in bob.hook("prompt", prompt=[{"type": "text", "text": WAKE_LINE}])["message"]
    assert not team.unread("bob")


def test_its_retries_are_found_on_its_screen():
    assert screen.activity(captured("kimi/retrying")[0]).detail == "an API error (429)"
    assert screen.activity(captured("kimi/busy")[0]).state == "busy"


@pytest.mark.parametrize("own", [OWN, OWN.replace("\n", "\r\n"), 'hooks = [{event = "Stop", command = "beep"}]\n'])
def test_setup_keeps_the_users_hooks_and_replaces_those_of_a_moved_program(team, monkeypatch, own):
    path = team.home / ".kimi-code" / "config.toml"
    path.parent.mkdir()
    path.write_bytes(own.encode())
    for place in ("/old/agentmail", "/new place/agentmail"):
        monkeypatch.setattr("agentmail.system.process.installed_command", lambda place=place: [place])
        team.ok(None, "setup", "kimi")
    commands = [each["command"] for each in tomllib.loads(path.read_text())["hooks"]]
    assert commands == ["beep", *["'/new place/agentmail' hook kimi"] * len(ADAPTER.events)]
    team.ok(None, "setup", "kimi", "--remove")
    assert path.read_bytes() == own.encode()


def test_a_repository_can_hold_none_of_its_hooks_and_doctor_says_so(team):
    (team.home / ".kimi-code").mkdir()
    assert "agentmail setup kimi" in team.ok(None, "setup", "kimi", "--project").out
    assert "it reads no hooks from a repository" in team.run(None, "doctor").out


@pytest.mark.parametrize(("typed", "age", "is_held"), [("/clear", 0, True), ("/clear", 9, False), ("hello", 0, False)])
def test_a_wake_is_held_just_after_a_clear(team, typed, age, is_held):
    (history := team.home / ".kimi-code" / "user-history" / "folder.jsonl").parent.mkdir(parents=True)
    history.write_text(json.dumps({"content": typed}) + "\n")
    os.utime(history, (time.time() - age,) * 2)
    assert (screen.read(captured("kimi/idle")[0]).verdict is screen.Verdict.HOLD) == is_held
