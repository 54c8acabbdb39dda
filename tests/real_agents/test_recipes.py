"""The manual's first team and its recipes run as they are written, with real CLIs on a scripted model."""

import re
import time
from pathlib import Path

import pytest

from tests.real_agents.spawning import answer_dialogs, spawn
from tests.real_agents.steps import Limit, Mcp, Shell
from tests.support.team import eventually

DOCS = Path(__file__).parents[2] / "docs"
RECIPES = dict(re.findall(r"(?ms)^## (.*?)\n.*?^```sh\n(.*?)^```", (DOCS / "recipes.md").read_text()))


@pytest.fixture
def team(spawning_team):
    return spawning_team


def closes_each_task(call):
    task = re.search(r"Close-With: agentmail done (\w+)", call.fresh)
    return task and Mcp("done", {"id": task[1], "message": f"Finished by {call.cli}"})


def type_each(team, lines):
    """Be the person, who fills in an id and answers a first day's dialogs. Return all that was printed."""
    printed, folder = "", team.repo
    for line in lines.splitlines():
        if line.startswith("cd "):
            folder /= line.removeprefix("cd ")
            continue
        line = line.replace(" ID ", f" {''.join(re.findall(r'#([0-9A-Za-z]{8})', printed)[-1:])} ")
        ran = team.call("@user", line, command=["bash", "-c"], cwd=folder)
        assert ran.code == 0, (line, ran)
        printed += ran.out
        if dialog := re.match(r"(\S+) \(codex in .* waits at a dialog", ran.out):
            answer_dialogs(team, {"name": dialog[1], "cli": "codex", "state": "dialog"})
    return printed


def test_every_recipe_has_a_test_here():
    assert len(RECIPES) == 4


def test_the_first_team(team):
    team.model.policy = closes_each_task
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", (DOCS / "first-team.md").read_text())
    type_each(team, "".join(blocks[:4]))
    assert team.call(None, "pending", "--wait", "--timeout", "80s").code == 0
    printed = type_each(team, "".join(blocks[4:]))
    assert all(
        each in printed for each in ("on the branch api", "on the branch web", "api is stopped", "web is stopped")
    )


def test_a_lead_and_workers(team):
    (team.home / ".claude" / "settings.json").write_text(
        (team.home / ".claude" / "settings.json").read_text().replace('"mcp__agentmail"', '"mcp__agentmail", "Bash"')
    )  # this stands for the person's approvals, which test_spawn.py gives for real

    def policy(call):
        own = re.search(r"Close-With: agentmail done (\w+)", call.whole)
        if "Spawn api and web" not in call.whole:
            return closes_each_task(call)
        if "Spawn api and web" in call.fresh and "Close-With" in call.fresh:
            return Shell("agentmail spawn api --worktree --task endpoint; agentmail spawn web --worktree --task page")
        is_over = call.whole.count("Outcome: done") == 2 and "Outcome: done" in call.fresh
        return Mcp("done", {"id": own[1], "message": "Both are done"}) if is_over else None

    team.model.policy = policy
    assert "Both are done" in type_each(team, RECIPES["A lead and workers"])


def test_a_reviewer_from_another_vendor(team):
    team.model.policy = closes_each_task
    assert "Finished by codex" in type_each(team, RECIPES["A reviewer from another vendor"])
    assert "on the branch author" in team.hears("Review the branch").fresh


def test_handing_over_at_a_usage_limit(team):
    spawn(team, "codex", "api", "--worktree")
    team.model.limits["codex"] = Limit(int(time.time()) + 7200)
    team.model.policy = closes_each_task
    team.send("@user", "api", "--task", "the endpoint")
    eventually(lambda: "usage limit" in team.ok(None, "pending").out, seconds=90)
    type_each(team, RECIPES["Handing over at a usage limit"])
    assert ".worktrees/api on the branch api" in team.ok("@user", "inbox").out


@pytest.mark.parametrize("fails", [False, True])
def test_a_headless_team_in_ci(team, fails):
    config = team.home / ".codex" / "config.toml"
    config.write_text(re.sub(r'\[projects\..*\ntrust_level = "trusted"\n', "", config.read_text()))

    def policy(call):
        task = re.search(r"Close-With: agentmail done (\w+)", call.fresh)
        return task and Shell(f"agentmail done {task[1]}" + " --failed" * (fails and call.cli == "codex"))

    team.model.policy = policy
    ran = team.finish(team.start(None, RECIPES["A headless team in CI"], command=["bash", "-ec"]))
    assert (ran.code, len(team.drain("ci"))) == (int(fails), 2), ran
