"""Codex's sandbox, when the store has gone and when it is read-only."""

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
