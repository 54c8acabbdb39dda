"""`spawn` and `screen`, in a real tmux, on a stand-in."""

import pytest

from agentmail.wake import WAKE_LINE
from tests.support.team import SHELL, eventually


@pytest.fixture
def repository(team):
    team.git("init", "-q")
    team.git("commit", "-q", "--allow-empty", "-m", "Begin")


def test_an_agent_starts_in_its_worktree_and_its_first_prompt_brings_the_task(team, launcher, repository):
    given = {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli", "A_KEY": "é; #{x} $y"}
    spawned = team.ok("lead", "spawn", "api", "--worktree", "--task", "- port $it", "--", "--model", "m;", env=given)
    folder = team.repo / ".worktrees" / "api"
    assert (spawned.err, f"api (claude in {folder}) is ready" in spawned.out) == ("", True)
    assert "tmux attach -t agentmail-repo-" in spawned.out
    (start,) = launcher.notes("words")
    assert start["words"] == ["--permission-mode", "default", "--model", "m;", "--", WAKE_LINE]
    assert (start["folder"], start["variables"]["A_KEY"]) == (str(folder), given["A_KEY"])
    assert not {"CLAUDE_CODE_ENTRYPOINT", "AGENTMAIL_NAME"} & set(start["variables"])
    assert "- port $it" in eventually(lambda: launcher.told("UserPromptSubmit"))
    assert [(each["from"], each["to"]) for each in team.ok(None, "pending", "--json").objects] == [("lead", "api")]
    assert (team.git("status", "--porcelain"), team.git("branch", "--show-current", cwd=folder)) == ("", "api\n")
    assert "The stand-in is up.\n" in team.ok(None, "screen", "api").out
    team.run("lead", "spawn", "API", "--cli", "claude").refused("is taken")

    team.ok(None, "stop", "api", "--now")
    (folder / "kept").touch()
    assert launcher.spawn("api", "--worktree")["folder"] == str(folder)
    assert (folder / "kept").exists()


def test_a_death_is_shown_and_leaves_nothing(team, launcher, repository):
    (team.home / "fails").touch()
    team.run("lead", "spawn", "api", "--worktree", "--task", "port").refused("and no key")
    assert (launcher.windows(), team.entry("api"), team.unread("api")) == ([], None, [])
    assert (team.git("branch", "--list", "api"), (team.repo / ".worktrees").exists()) == ("", False)
    assert team.ok(None, "pending", "--json").out == team.ok(None, "restore", "--dry-run", "--json").out == ""


def test_a_dialog_is_told_of_and_left_open_and_the_agent_counts_and_can_be_stopped(team, launcher):
    (config := team.home / ".config" / "agentmail").mkdir(parents=True)
    (config / "config.toml").write_text("max_agents = 1")
    assert launcher.spawn("api", "--", "--dialog")["state"] == "dialog"
    assert "Do you trust this folder?" in team.ok(None, "screen", "api", "--json").objects[0]["screen"]
    team.run(None, "spawn", "web").refused("max_agents")
    assert "1 of at most 1" in team.run(None, "doctor").out
    assert team.ok(None, "stop", "--all").out == "api is stopped\n"
    eventually(lambda: not launcher.windows())


@pytest.mark.parametrize(
    ("words", "error"),
    [
        (["../up"], "cannot name a new agent"),
        (["@user"], "reserved"),
        (["api", "claude"], "--cli claude"),
        (["api", "--cli", "vim"], "claude, codex"),
        (["api", "--cli", "kimi"], "not on PATH"),
        (["api", "--task", ""], "no message"),
        (["api", "--worktree"], "with a commit"),
    ],
)
def test_a_bad_request_starts_nothing(team, launcher, words, error):
    team.run("lead", "spawn", *words).refused(error)
    assert launcher.windows() == []


def test_it_says_which_clis_are_set_up_and_points_to_run_where_there_is_no_tmux(team, launcher):
    (team.home / ".codex").mkdir()
    (team.home / ".codex" / "hooks.json").write_text('{"command": "agentmail hook codex"}')
    team.run(None, "spawn", "api").refused("--cli", "claude, codex")
    team.run(None, "spawn", "api", env={"PATH": ""}).refused("agentmail run")


def test_an_agent_spawns_beside_itself_passes_no_arguments_and_stops_only_its_own(team, launcher):
    launcher.spawn("lead", "--", "--dangerously-skip-permissions")
    assert launcher.notes("words")[0]["words"] == ["--dangerously-skip-permissions"]
    assert "cannot pass arguments" in launcher.as_agent("lead", "agentmail spawn api -- --model m")["output"]
    assert "attach" not in launcher.as_agent("lead", "agentmail spawn api --task port")["output"]
    start = launcher.notes("words")[1]
    assert ("CLAUDECODE" in start["variables"], start["words"][:3]) == (False, ["--permission-mode", "default", "--"])
    assert "only those that it has spawned" in launcher.as_agent("api", "agentmail stop lead")["output"]
    assert "api is stopped. Its tasks stay open" in launcher.as_agent("lead", "agentmail stop --all --now")["output"]
    eventually(lambda: launcher.windows() == ["lead"])


@pytest.mark.parametrize("program", [SHELL, ["cat"]])
def test_a_pane_that_holds_no_agent_is_not_shown(team, program):
    team.window("notes", program)
    team.join("notes")
    team.run(None, "screen", "notes", env={"TMUX": team.panes["notes"]["TMUX"]}).refused("only an agent's pane")
    team.run(None, "screen", "nobody").refused("no screen of nobody")
