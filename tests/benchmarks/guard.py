"""The hooks of an edit and of a shell command, beside the idle hook of hcom, in a small team and a large one."""

import os
from functools import partial
from pathlib import Path

import pytest

from agentmail.guard import checkouts, marks, reserving
from agentmail.identity import caller
from agentmail.store import entries
from tests.benchmarks.rig import against, in_turn, scratch_team
from tests.benchmarks.sessions import Hooks, add_idle_agents, hcoms_hook, new_store

ROUNDS, AGENTS, MARKS = 60, 50, 5000
CASES = {
    "the hook before an edit": ("PreToolUse", "Edit", {"file_path": "own.py"}),
    "the hook after an edit": ("PostToolUse", "Edit", {"file_path": "own.py"}),
    "the hook before `git add own.py && git commit`": (
        "PreToolUse",
        "Bash",
        {"command": 'git add own.py && git commit -m "Mine"'},
    ),
}


def agent_among(team, command, name, teammates, marked):
    """Return an agent whose teammates, in the same checkout, have marked so many files and reserved a folder each."""
    store = new_store(team, name)
    repo = store.location.projects[0]
    Path(repo, "own.py").touch()
    tokens, checkout = add_idle_agents(team, store, teammates), checkouts.of_folder(store, repo)
    for token, entry in zip(tokens, entries.load(store).values(), strict=True):
        reserving.Request(store, caller.of_session(store, entry), [f"planned/{token}/**"], repo, None, "").take()
        for each in range(marked // teammates):
            marks.put(store, token, checkouts.Place(checkout, f"src/{token}/{each}.py"))
    return Hooks(team, command, repo, apart=teammates == 1).begin()


def measure(command):
    with scratch_team() as team, pytest.MonkeyPatch.context() as patch:
        agents = {"small": agent_among(team, command, "small", 1, 1)}
        agents["large"] = agent_among(team, command, "large", AGENTS - 1, MARKS + AGENTS * 2)
        (trap := team.root / "trap").mkdir()
        (trap / "git").write_text(f"#!/bin/sh\n: > {team.root}/git-ran\n")
        (trap / "git").chmod(0o755)
        patch.setenv("PATH", f"{trap}{os.pathsep}{os.environ['PATH']}")
        cases = {(name, size): partial(agents[size].as_command, *CASES[name]) for name in CASES for size in agents}
        took = in_turn(cases | {"hcom": hcoms_hook(team)}, ROUNDS)
        assert not (team.root / "git-ran").exists()
        assert not list(team.root.glob("*/.agentmail/mailman.log"))
    for name in CASES:
        yield against(f"{name}, against hcom's idle hook", took[name, "small"], took["hcom"], 1.5)
        yield against(f"the same with {AGENTS} agents and {MARKS:,} marks", took[name, "large"], took["hcom"], 1.5)
