"""The CLIs' sandboxes, after git's tidying and when they are read-only."""

import json

import pytest

from tests.real_agents.steps import Shell

pytestmark = pytest.mark.timeout(300)


def run_in_exec(real_team, command, *flags):
    """Return what the model is told of a command that it ran under `codex exec`."""
    cue = f"run it now, call {len(real_team.model.calls)}"
    real_team.model.on(cue, Shell(command))
    ran = real_team.finish(real_team.start("bob", "exec", *flags, cue, command=["codex"]))
    assert ran.code == 0, ran
    return real_team.model.calls[-1].fresh


@pytest.mark.parametrize("where", ["repository", "worktree"])
@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_sandboxed_command_uses_the_store_that_git_clean_has_left(real_team, cli, where):
    (settings := real_team.home / ".claude" / "settings.json").parent.mkdir()
    sandbox = dict.fromkeys(("enabled", "autoAllowBashIfSandboxed", "enableWeakerNestedSandbox"), True)
    settings.write_text(json.dumps({"sandbox": sandbox}))
    real_team.set_up()
    real_team.send("carol", "boss", "before")
    real_team.git("clean", "-fdx")
    real_team.launch(cli, "bob", cwd=real_team.worktrees["api"] if where == "worktree" else None)
    real_team.model.on("write to boss", Shell("git init ../escaped; agentmail send boss after"), "Over.")
    real_team.say("bob", "write to boss")
    real_team.sees("bob", "Over.")
    assert real_team.drain("boss") == ["before", "after"]
    assert not (real_team.root / "escaped").exists(), "the sandbox was not on"


def test_codex_runs_commands_after_git_clean_has_taken_the_store(real_team):
    real_team.set_up()
    real_team.git("clean", "-ffdx")
    real_team.model.on("do a sum", Shell("echo $((6 * 7))-done"))
    real_team.launch("codex", "bob")
    real_team.say("bob", "do a sum")
    real_team.hears("42-done")


def test_codex_exec_runs_commands_after_git_clean_has_taken_the_store(real_team):
    real_team.set_up()
    real_team.git("clean", "-ffdx")
    assert "42-done" in run_in_exec(real_team, "echo $((6 * 7))-done", "--sandbox", "workspace-write")


def test_a_read_only_codex_exec_is_told_the_flag_that_lets_it_send(real_team):
    config = real_team.home / ".codex" / "config.toml"
    config.write_text(config.read_text().partition("[projects.")[0])  # as in a fresh home, no folder is trusted
    real_team.set_up()
    assert "`--sandbox workspace-write`" in run_in_exec(real_team, "agentmail send boss plum")
    run_in_exec(real_team, "agentmail send boss plum", "--sandbox", "workspace-write")
    assert real_team.drain("boss") == ["plum"]
