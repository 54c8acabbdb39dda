"""Each real CLI is spawned with a task, killed with everything else, restored and stopped."""

import os
import shlex
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from tests.real_agents.clis import CLIS
from tests.real_agents.real_team import PATIENCE
from tests.real_agents.steps import Gate, Shell
from tests.support.team import eventually


def tmux(*words):
    return subprocess.run(["tmux", *words], capture_output=True, text=True).stdout


@pytest.fixture
def team(real_team):
    real_team.set_up()
    yield real_team
    print(*(tmux("capture-pane", "-p", "-t", each) for each in tmux("list-panes", "-aF", "#{pane_id}").split()))
    tmux("kill-server")


def spawn(team, cli, name, *words):
    """Codex asks once for a review of new hooks, and the person gives it."""
    own = [each for each in shlex.split(CLIS[cli].command)[1:] if cli != "claude"]
    ran = team.call("boss", "spawn", name, "--json", "--cli", cli, *words, "--", *own)
    assert (ran.code, ran.err) == (0, "")
    if ran.objects[0]["state"] == "dialog" and cli == "codex":
        pane = team.entry(name)["pane"]["id"]
        while "2. Trust all and continue" in (shown := team.ok(None, "screen", name).out):
            tmux("send-keys", "-t", pane, "Enter" if "› 2. Trust all" in shown else "2")
            time.sleep(0.5)
    else:
        assert ran.objects[0]["state"] == "ready"


def kill_everything(team):
    ours = [
        each for each in psutil.process_iter(["environ"]) if (each.info["environ"] or {}).get("HOME") == str(team.home)
    ]
    for each in ours:
        with suppress(psutil.Error):
            if each.pid != os.getpid():
                each.kill()
    eventually(lambda: not tmux("list-windows"))


@pytest.mark.parametrize("cli", CLIS)
def test_it_is_spawned_killed_restored_with_its_history_and_stopped(team, cli):
    spawn(team, cli, "scout", "--worktree", "--task", "Count the plums")
    team.hears("Count the plums")
    team.hears("still owe an answer")
    team.rests("scout")
    assert team.entry("scout")["session"]["folder"] == str(team.repo / ".worktrees" / "scout")
    assert team.git("status", "--porcelain") == ""
    assert team.model.hearing("has been read already") == []
    time.sleep(1)  # a CLI may write its history a moment late
    kill_everything(team)

    restored = team.call(None, "restore", "--json")
    assert [(each["name"], each["resumed"], each["state"]) for each in restored.objects] == [("scout", True, "ready")]
    assert "> Count the plums" in team.hears("You have started with open tasks").whole.replace("&gt;", ">")
    assert team.call(None, "restore").out == "No agent to restore\n"

    pid = team.entry("scout")["session"]["holders"][0][0]
    assert "scout is stopped. Its tasks stay open" in team.call(None, "stop", "scout").out
    eventually(lambda: not tmux("list-windows") and not psutil.pid_exists(pid), "its window closes", PATIENCE)
    assert team.call(None, "restore").out == "No agent to restore\n"


@pytest.mark.parametrize("cli", ["claude", "codex", "cline"])
def test_stop_now_ends_a_turn_even_in_a_daemon_and_the_conversation_can_be_resumed(team, cli):
    team.model.on("Count the plums", gate := Gate(), Shell("agentmail send boss 'it went on'"))
    spawn(team, cli, "scout", "--task", "Count the plums")
    assert gate.reached.wait(PATIENCE)
    assert team.call(None, "stop", "scout", "--now").err == ""
    calls = len(team.model.calls)
    gate.set()
    time.sleep(4)
    assert len(team.model.calls) == calls
    assert not any("it went on" in each for each in team.drain("boss"))
    assert team.call(None, "restore", "scout", "--json").objects[0]["resumed"]


def test_a_lead_spawns_a_worker_through_its_dialog(team):
    team.agent("claude", "lead")
    team.model.on("get some help", Shell("agentmail spawn scout --worktree --task 'Count the plums'"))
    team.say("lead", "get some help")
    eventually(
        lambda: "a permission dialog for Bash: agentmail spawn scout" in team.ok(None, "top").out, seconds=PATIENCE
    )
    assert team.entry("scout") is None
    team.approve("lead", team.repo / ".worktrees" / "scout")
    assert "From: lead" in team.hears("> Count the plums").fresh
    team.hears("is ready")
    assert "scout" in team.tmux("list-windows", "-F", "#{window_name}")
