"""Random edits and git commands of two agents, some behind scripts, against real git."""

import os
import random
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from agentmail.guard import calls, overview
from tests.guard.agents import Agent, folders_to_recover
from tests.support.team import under_wine

SEEDS = range(int(os.environ.get("PYTEST_GUARD_SEEDS", 1 if under_wine() else 3)))
STEPS = 25
FILES = ("cart.py", "tax.py", "new.py")
IN_ONE_CHECKOUT = (
    *("reset --hard", "checkout -- .", "restore cart.py", "clean -f", "reset", "add -A", "add tax.py"),
    *("stash", "stash -u", "stash pop", "stash drop", "commit -am all", "commit -m staged", "commit -m one tax.py"),
    *("switch other", "switch -f main", "rm -f tax.py", "mv cart.py basket.py"),
)
IN_TWO_WORKTREES = ("commit -am all", "add -A", "restore cart.py", "reset --hard", "rm -f tax.py", "clean -f", "merge")


@pytest.fixture(autouse=True)
def every_command_is_brief(monkeypatch):
    monkeypatch.setattr(calls, "BRIEF", 60)


def run(agent, command, dice):
    """Run a git command, which may fail, in the open or behind a script. Return what the agent is told."""

    def act():
        with suppress(subprocess.CalledProcessError):
            agent.team.git(*command.split(), cwd=agent.folder)

    line = dice.choice([f"git {command}", "sh tidy.sh"])
    use = agent.bash(line, act)
    return agent.bash(line, act).said if use.refusal and dice.random() < 0.7 else use.said


def lines_of(file):
    return file.read_text().splitlines(keepends=True) if file.exists() else []


def words_in(folder):
    return {word for each in Path(folder).glob("*.py") for word in each.read_text().split()}


@pytest.mark.parametrize("seed", SEEDS)
def test_no_edit_vanishes_unnoticed(team, alice, bob, seed):
    dice, heard = random.Random(seed), {alice: "", bob: ""}
    owners, reverted = {}, set()
    team.git("branch", "other")
    for step in range(STEPS):
        agent, before = dice.choice([alice, bob]), words_in(team.repo)
        if dice.random() < 0.45:
            path, word = dice.choice(FILES), f"edit{step}"
            lines = lines_of(team.repo / path)
            lines.insert(dice.randint(0, len(lines)), f"{word}\n")
            use = agent.write(path, "".join(lines))
            heard[agent] += (agent.write(path, "".join(lines)) if use.refusal else use).said
            owners[word] = agent
        elif dice.random() < 0.15:
            with suppress(subprocess.CalledProcessError):  # the person
                team.git(*dice.choice(IN_ONE_CHECKOUT).split())
        else:
            heard[agent] += run(agent, dice.choice(IN_ONE_CHECKOUT), dice)
            reverted |= {word for word in before - words_in(team.repo) if owners.get(word) is agent}
    for agent in heard:
        heard[agent] += agent.news() + agent.news()
    committed = team.git("log", "--branches", "--patch", "--format=").replace("+", " ").split()
    safe = words_in(team.repo) | set(committed) | reverted
    copied = {agent: set().union(*map(words_in, folders_to_recover(said))) for agent, said in heard.items()}
    assert owners
    assert [word for word, agent in owners.items() if word not in safe | copied[agent]] == []


def git_finds_a_conflict(team, agents):
    """Commit all of each worktree to a scratch branch in a third one, and merge the two there."""
    scratch = team.root / "scratch"
    if not scratch.exists():
        team.git("worktree", "add", "-q", "--detach", scratch)
    tips = []
    for agent in agents:
        team.git("checkout", "-qf", "--detach", agent.name, cwd=scratch)
        for path in FILES:
            (scratch / path).unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                shutil.copyfile(agent.folder / path, scratch / path)
        team.git("add", "-A", cwd=scratch)
        team.git("commit", "-q", "--allow-empty", "-m", agent.name, cwd=scratch)
        tips.append(team.git("rev-parse", "HEAD", cwd=scratch).strip())
    with suppress(subprocess.CalledProcessError):
        team.git("merge", "--no-edit", tips[0], cwd=scratch)
    return set(team.git("diff", "--name-only", "--diff-filter=U", cwd=scratch).split())


@pytest.mark.parametrize("seed", SEEDS)
def test_a_conflict_is_told_exactly_when_git_would_find_one(team, project, seed):
    dice, before = random.Random(seed), set()
    (team.repo / "tax.py").write_text("".join(f"tax {number}\n" for number in range(40)))
    team.git("commit", "-qam", "Unlike the cart")
    for name in ("dora", "emil"):
        team.git("worktree", "add", "-q", team.root / name)
    agents = [Agent(team, name, team.root / name) for name in ("dora", "emil")]
    for step in range(STEPS // 2):
        agent, other = dice.sample(agents, 2)
        if dice.random() < 0.6:
            (path,) = dice.choices(FILES, weights=[4, 1, 1])
            lines, at = lines_of(agent.folder / path), dice.randrange(9)
            lines[at : at + 1] = [f"edit {step}\n"]
            said = agent.write(path, "".join(lines)).said
        else:
            command = dice.choice(IN_TWO_WORKTREES)
            said = run(agent, f"merge -X ours --no-edit {other.name}" if command == "merge" else command, dice)
        conflicts = git_finds_a_conflict(team, agents)
        for told in (said, other.news()):
            assert {path for path in FILES if path in told} == conflicts - before, step
        shown = overview.look(team.open_store()).get("dora", overview.no_work()).collisions
        assert {each["file"] for each in shown} == conflicts, step
        before = conflicts
