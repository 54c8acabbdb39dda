"""On Linux the launcher passes a hook to its session's companion, and does without one in any doubt."""

import json
import os
import signal
import sys

import psutil
import pytest

from agentmail.wake import WAKE_LINE
from tests.support.clis import Cli
from tests.support.team import eventually, linux_only

pytestmark = [linux_only, pytest.mark.usefixtures("no_mailman_starts")]
NO_INTERPRETER = {"AGENTMAIL_CACHE": "/dev/null/nowhere"}


class Claude(Cli):
    def __init__(self, team, program):
        super().__init__(team, "claude", "bob")
        self.command = [*program, "hook", "claude"]
        self.run_hook("start")
        self.waits_for_its_door()

    def waits_for_its_door(self):
        eventually(lambda: self.is_quick("tool"), "its companion answers")

    def run_hook(self, label, env=None, **fields):
        return self.begin(self.command, self.event(label, **fields), env)()

    def is_quick(self, label, **fields):
        return self.run_hook(label, env=NO_INTERPRETER, **fields).code == 0

    def ours(self, word):
        found = [each for each in psutil.process_iter(["environ", "cmdline"]) if word in (each.info["cmdline"] or ())]
        return [each for each in found if (each.info["environ"] or {}).get("HOME") == str(self.team.home)]


@pytest.fixture
def bob(team, program):
    return Claude(team, program)


def test_hooks_start_no_interpreter_and_hand_mail_over(team, bob):
    assert all(bob.is_quick(label) for label in ("prompt", "before_tool", "tool", "stop"))
    team.send("alice", "bob", "plum-1 é")
    ran = bob.run_hook("stop", env=NO_INTERPRETER, last_assistant_message="x" * 3_000_000)
    assert ran.err == ""
    assert "> plum-1 é" in json.loads(ran.out)["hookSpecificOutput"]["additionalContext"]
    bob.run_hook("stop")
    assert not team.unread("bob")


@pytest.mark.parametrize("how", ["SIGKILL", "SIGSTOP"])
def test_with_its_companion_killed_or_stopped_a_hook_does_the_work_itself(team, bob, how):
    (companion,) = bob.ours("companion")
    companion.send_signal(getattr(signal, how))
    team.send("alice", "bob", "plum-1", "--urgent")
    assert "plum-1" in bob.run_hook("tool").out
    if how == "SIGSTOP":
        companion.kill()
        eventually(lambda: not bob.ours("companion"))
        bob.run_hook("tool")
    bob.waits_for_its_door()


def test_the_door_follows_a_new_conversation_and_goes_with_its_session(team, bob):
    bob.session = "after-a-clear"
    bob.run_hook("start", source="clear")
    bob.waits_for_its_door()
    doors = team.home / ".local" / "state" / "agentmail" / "doors"
    assert os.listdir(doors) == ["claude-after-a-clear"]
    bob.quit()
    eventually(lambda: not os.listdir(doors) and not bob.ours("companion"))


def test_what_the_cli_did_not_start_is_not_served(bob):
    script = bob.team.root / "script.py"
    script.write_text(f"import subprocess, sys; sys.exit(subprocess.call({bob.command}))")
    assert bob.begin([sys.executable, str(script)], bob.event("tool"), NO_INTERPRETER)().code == 1
    assert not bob.is_quick("tool", session_id="another")


def test_input_that_is_no_event_gets_the_programs_own_error(bob):
    bob.begin(bob.command, f'{{"session_id": "{bob.session}", ')().refused("JSON on stdin")


@pytest.mark.parametrize("is_killed", [False, True])
def test_the_waiting_hook_is_no_interpreter_and_outlives_the_companion(team, bob, is_killed):
    bob.run_hook("stop")
    waiting = bob.begin([*bob.command, "wait"], bob.event("start"))
    eventually(lambda: list(team.store.glob("locks/waiter-*")))
    (hook,) = bob.ours("wait")
    assert not any("libpython" in each.path for each in hook.memory_maps())
    if is_killed:
        bob.ours("companion")[0].kill()
    team.send("alice", "bob", "hi")
    assert waiting() == (2, "", WAKE_LINE + "\n")


def test_with_no_store_later_hooks_start_no_interpreter_until_one_may_be_there(team, program):
    (folder := team.root / "outside" / "git").mkdir(parents=True)
    stranger = Cli(team, "claude", "bob", cwd=folder)

    def is_quick(*before):
        return stranger.begin([*before, *program, "hook", "claude"], stranger.event("tool"), NO_INTERPRETER)().code == 0

    assert not is_quick()
    assert stranger.begin([*program, "hook", "claude"], stranger.event("start"))() == (0, "", "")
    assert is_quick()
    assert not is_quick("env", "-C", str(team.repo))
    (folder.parent / ".agentmail").mkdir()
    assert not is_quick()
    (folder.parent / ".agentmail").rmdir()
    assert is_quick()
    conversation = stranger.session
    stranger.quit()
    stranger = Cli(team, "claude", "bob", cwd=folder)
    stranger.session = conversation
    assert not is_quick()
