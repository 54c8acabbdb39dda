"""No agent acts under another's name."""

import json
import os
import re
import time

import pytest

from agentmail.identity import discovery
from agentmail.system import processes
from tests.support.clis import Cli, program
from tests.support.team import COMMAND, SHELL, eventually, linux_only, unix_only

pytestmark = [unix_only, pytest.mark.usefixtures("no_mailman_starts")]


def started(team, name, pane=None, **options):
    cli = Cli(team, name, pane, **options)
    cli.told = cli.context("start")
    return cli, re.search(r"You are \*\*(.*?)\*\*", cli.told)[1]


def unnamed(team, label):
    team.window(None, label=label, opener=["new-window"] if team.panes else ["new-session"])


def test_agents_with_no_name_get_unique_ones_and_are_told_who_else_is_there(team):
    unnamed(team, "pane")
    (first, one), (second, two) = started(team, "claude"), started(team, "claude", "pane")
    assert (one, two) == ("claude", "claude-2")
    assert "Other agents: claude." in second.told
    assert [cli.run("name").out for cli in (first, second)] == ["claude\n", "claude-2\n"]
    assert first.run("name", env={"AGENTMAIL_NAME": "script"}).out == "script\n"
    first.quit()
    second.quit()
    assert started(team, "claude", "pane")[1] == "claude-2"  # the same place keeps its name
    assert started(team, "claude")[1] == "claude"


def test_in_a_linked_worktree_the_name_is_its_folders(team):
    team.git("init", "-q")
    team.git("commit", "-q", "--allow-empty", "-m", "Begin")
    team.git("worktree", "add", "-q", worktree := team.root / "billing")
    assert started(team, "gemini", cwd=worktree)[1] == "billing"


def test_a_name_holds_through_a_rename_and_ends_with_its_cli(team):
    team.windows("alice", "bob")
    cli, _ = started(team, "gemini", "bob")
    team.on_pane("bob", "rename-window", "other")
    assert team.ok("alice", "recipients").out == "alice [you]\nbob\n"
    assert cli.run("name").out == "bob\n"
    cli.quit()
    assert team.ok("bob", "name").out == "other\n"


@pytest.mark.parametrize("where", ["split", "session", "server"])
def test_a_second_window_of_the_same_name_gets_another(team, where):
    team.windows("bob")
    opener = ["split-window", "-t", team.panes["bob"]["id"]] if where == "split" else ["new-session", "-n", "bob"]
    team.window(None, label="second", opener=opener, server="other" if where == "server" else "main")
    team.join("bob")
    team.run("second", "receive").refused("belongs to pane", "agentmail name", code=2)
    assert [started(team, "gemini", pane)[1] for pane in ("bob", "second")] == ["bob", "bob-2"]
    assert team.entry("bob-2")["pane"]["id"] == team.panes["second"]["id"]


def test_a_person_beside_an_agent_cannot_take_its_name_and_a_script_does_not_move_its_wakes(team):
    team.windows("bob", "sam")
    started(team, "gemini", "bob")
    team.window(None, SHELL, label="beside", opener=["split-window", "-t", team.panes["bob"]["id"]])
    team.run("beside", "receive").refused("belongs to the gemini in pane", code=2)
    team.run("beside", "name", "bob").refused("taken")
    team.ok("sam", "receive", env={"AGENTMAIL_NAME": "bob"})
    assert team.entry("bob")["pane"]["id"] == team.panes["bob"]["id"]


def test_an_agent_renames_itself(team):
    team.windows("alice", "bob")
    team.join("alice")
    cli, _ = started(team, "gemini", "bob")
    cli.run("name", "alice").refused("taken by pane")
    assert cli.run("name", "reviewer").out == "reviewer\n"
    team.ok("alice", "send", "reviewer", "hi")
    team.run("alice", "send", "bob", "hi").refused("recipient not found")
    assert "> hi" in cli.context("stop")


def test_a_restarted_tmux_that_reuses_a_pane_id_passes_no_name_on(team):
    unnamed(team, "old")
    cli, _ = started(team, "gemini", "old")
    cli.run("name", "reviewer")
    cli.quit()
    old = team.panes.pop("old")
    team.tmux("kill-server")
    eventually(lambda: not processes.describe(int(old["TMUX"].split(",")[-2])))
    unnamed(team, "new")
    assert team.panes["new"]["id"] == old["id"]
    assert started(team, "gemini", "new")[1] == "gemini"


def test_an_ignored_window_is_left_out(team):
    team.windows("mine")
    (team.repo / ".agentmailignore").write_text("mine\n")
    assert Cli(team, "claude", "mine").hook("start") == {}
    assert team.entry("mine") is None


def nested(team, parent, *requests):
    made = [parent.request([*COMMAND, *words], stdin, {"CLAUDECODE": "1"}) for words, stdin in requests]
    parent.begin([program(team, "claude"), "-p", "--in-turn"], "".join(line for line, _ in made))()
    return [answer() for _, answer in made]


@pytest.mark.parametrize("named_by", ["window", "variable"])
def test_a_nested_cli_takes_none_of_its_parents_mail_with_hooks_or_without(team, named_by):
    if named_by == "window":
        team.windows("bob")
    parent, _ = started(team, "claude", "bob")
    team.send("alice", "bob", "for the parent")
    events = [(["hook", "claude"], parent.event(moment, session_id="inner")) for moment in ("start", "stop", "end")]
    without, start, name, stop, waiter, _ = nested(
        team,
        parent,
        (["receive"], ""),
        events[0],
        (["name"], ""),
        events[1],
        (["hook", "claude", "wait"], ""),
        events[2],
    )
    without.refused("started by another agent", code=2)
    assert "You are **claude-2**" in start.out
    assert name.out == "claude-2\n"
    assert stop == waiter == (0, "", "")
    assert team.entry("claude-2") is None
    assert "> for the parent" in parent.context("stop")


def test_in_a_sandbox_the_sessions_id_gives_the_name(team, monkeypatch):
    cli, name = started(team, "codex")
    monkeypatch.setattr("agentmail.identity.evidence._ancestry", lambda _: ([], []))
    assert team.ok(None, "name", env={"CODEX_THREAD_ID": cli.session}).out == f"{name}\n"
    team.windows("bob")
    (socket := team.home / ".codex" / "app-server-control" / "app-server-control.sock").parent.mkdir(parents=True)
    socket.touch()
    team.run("bob", "name", env={"CODEX_THREAD_ID": "unknown"}).refused("--no-daemon", code=2)


def daemon_and_clients(team, *folders):
    team.windows("ann", "bob")
    clients = [Cli(team, "codex", name, cwd=folder) for name, folder in zip(("ann", "bob"), folders, strict=True)]
    for client in clients:
        client.begin(["true"])()
    return Cli(team, "codex", "ann", "app-server", "--listen", "unix://", cwd=folders[1]), clients


@linux_only
@pytest.mark.parametrize("ending", ["its stop hook", "stop bob", "stop --all"])
def test_a_turn_that_outlasts_its_terminal_keeps_the_name_until_it_ends(team, ending):
    daemon, clients = daemon_and_clients(team, team.root, team.repo)
    daemon.hook("prompt")
    clients[1].quit()
    daemon.hook("tool")
    assert (team.entry("bob")["status"], team.entry("bob")["session"]["holders"]) == ("work", [])
    assert "bob" in team.ok(None, "restore", "--dry-run").out
    if ending.startswith("stop"):
        assert "bob is stopped" in team.ok(None, *ending.split(), "--now").out
    daemon.hook("stop")
    assert (team.entry("bob")["status"], team.entry("codex")) == ("offline", None)


@linux_only
def test_a_cli_that_only_prints_its_version_gets_no_name(team):
    team.windows("ann", "bob")
    for client in (Cli(team, "codex", "ann", "--version"), Cli(team, "codex", "bob")):
        client.begin(["true"])()
    discovery.name_silent_clients(team.open_store())
    assert (team.entry("ann"), team.entry("bob")["session"]["cli"]) == (None, "codex")


@linux_only
def test_under_codexs_daemon_the_terminal_is_found_by_its_folder(team):
    daemon, _ = daemon_and_clients(team, team.root, team.repo)
    os.rename(team.repo / "sub", team.root / "sub")
    thread = {"CODEX_THREAD_ID": daemon.session}
    assert "You are **bob**" in daemon.context("start")
    assert daemon.run("name", env=thread).out == "bob\n"
    assert team.entry("bob")["pane"]["id"] == team.panes["bob"]["id"]


@linux_only
def test_under_codexs_daemon_without_hooks_the_name_is_found_or_refused(team):
    daemon, (ann, _) = daemon_and_clients(team, team.repo, team.repo)
    thread = {"CODEX_THREAD_ID": daemon.session}
    daemon.run("name", env=thread).refused("--no-daemon", code=2)
    assert daemon.run("name", env=thread | {"AGENTMAIL_NAME": "given"}).out == "given\n"
    ann.quit()
    assert daemon.run("name", env=thread).out == "bob\n"


@linux_only
def test_two_codexes_in_one_folder_are_never_guessed_between_until_a_screen_tells(team, store):
    daemon, _ = daemon_and_clients(team, team.repo, team.repo)
    discovery.name_silent_clients(store)
    team.send("sam", "ann", "for ann")
    assert daemon.hook("start") == {}
    answer = daemon.hook("prompt", prompt="first")
    assert "codex-2" in answer["systemMessage"]
    assert "for ann" not in json.dumps(answer)
    assert daemon.hook("prompt", prompt="second") == {}
    team.on_pane("bob", "send-keys", "› third", "Enter")
    eventually(lambda: "third" in team.screen("bob"))
    assert "You are **bob**" in daemon.context("prompt", prompt="third")
    assert team.entry("codex-2") is None


@pytest.mark.parametrize("with_proc", [True, False], ids=["as here", "as on macOS and Windows"])
def test_another_process_is_described_until_it_ends(team, monkeypatch, with_proc):
    monkeypatch.setattr(processes, "HAS_PROC", processes.HAS_PROC and with_proc)
    cli = Cli(team, "codex", "bob", "--flag", cwd=team.repo / "sub")
    cli.begin(["true"])()
    found = processes.describe(pid := cli.process.pid)
    assert next(processes.ancestors(pid)).pid == os.getpid()
    assert abs(processes.born(found) - time.time()) < 600
    assert processes.arguments(pid)[-1] == "--flag"
    assert processes.variables(pid)["AGENTMAIL_NAME"] == "bob"
    assert processes.folder(pid) == str(team.repo / "sub")
    assert found in processes.named(found.name)
    cli.process.kill()
    eventually(lambda: processes.describe(pid) is None, "it counts as ended before it is reaped")
    cli.process.wait()
    assert (processes.arguments(pid), processes.variables(pid), processes.folder(pid)) == ([], {}, "")
