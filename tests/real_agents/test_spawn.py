"""Each real CLI is spawned with a task, killed with everything else, restored and stopped."""

import json
import os
import time
from contextlib import suppress

import psutil
import pytest

from tests.real_agents.clis import CLIS
from tests.real_agents.real_team import PATIENCE
from tests.real_agents.spawning import answer_dialogs, spawn, tmux
from tests.real_agents.steps import Gate, Shell
from tests.support.team import eventually


@pytest.fixture
def team(spawning_team):
    return spawning_team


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
    assert (restored.err, [(each["name"], each["resumed"]) for each in restored.objects]) == ("", [("scout", True)])
    answer_dialogs(team, restored.objects[0])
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


@pytest.mark.parametrize("then", ["stop --all --now", "stop scout --now", "restore", "nothing"])
@pytest.mark.parametrize("has_run_a_hook", [False, True])
def test_a_turn_that_outlasts_its_terminal_is_ended_by_stop_and_restore_or_ends_its_agent(team, then, has_run_a_hook):
    first, second = Gate(), Gate()
    team.model.on("Count the plums", Shell("true"), first, Shell("true"), second, Shell("touch went-on"))
    spawn(team, "codex", "scout", "--task", "Count the plums")
    assert first.reached.wait(PATIENCE)
    tmux("kill-server")
    eventually(lambda: team.entry("scout")["status"] == "offline", seconds=PATIENCE)
    if has_run_a_hook:
        first.set()
        assert second.reached.wait(PATIENCE)
    if then != "nothing":
        team.model.policy = lambda _call: "Done."
        assert "scout" in team.ok(None, *then.split()).out
    calls = len(team.model.calls)
    first.set()
    second.set()
    if then == "nothing":
        eventually(lambda: (team.repo / "went-on").exists() and team.entry("scout")["status"] == "offline")
        assert "scout" in team.ok(None, "restore", "--dry-run").out
    elif then == "restore":
        team.hears("You have started with open tasks")
    else:
        time.sleep(4)
        assert (len(team.model.calls), team.entry("scout")["status"]) == (calls, "offline")
    assert (team.repo / "went-on").exists() == (then == "nothing")
    assert sorted(each["name"] for each in team.ok("boss", "recipients", "--json").objects) == ["boss", "scout"]


def test_a_pi_that_was_started_by_hand_keeps_the_flags_that_its_title_hides(team):
    team.agent("pi", "scout", flags="--exclude-tools write")
    team.tmux("kill-server")
    assert team.call(None, "restore", "--json").objects[0]["resumed"]
    (record,) = team.home.glob(".local/state/agentmail/agents/*/*")
    assert json.loads(record.read_text())["flags"] == ["--exclude-tools", "write"]


@pytest.mark.parametrize("cli", ["claude", "gemini", "opencode", "qwen", "copilot", "pi", "kimi"])
def test_one_that_the_person_has_quit_is_not_restored_but_one_that_lost_its_terminal_is(team, cli):
    for name in ("quitter", "scout"):
        team.agent(cli, name)
    team.command_line("quitter", "/quit" if cli in ("gemini", "qwen", "pi") else "/exit")
    eventually(lambda: team.entry("quitter")["status"] == "offline", seconds=PATIENCE)
    team.type("scout", "half a thought")
    team.tmux("kill-server")
    eventually(lambda: team.entry("scout")["status"] == "offline", seconds=PATIENCE)
    eventually(lambda: team.call(None, "restore", "--dry-run", "--json").objects)
    assert [each["name"] for each in team.call(None, "restore", "--dry-run", "--json").objects] == ["scout"]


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
