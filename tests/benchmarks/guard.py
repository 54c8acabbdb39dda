"""The hooks of an edit and of a shell command, beside those of any other tool call, in a small team and a large one."""

from functools import partial

import psutil

from agentmail.guard import checkouts, marks
from agentmail.store import entries, location
from agentmail.store.mailman_lock import MailmanLock
from agentmail.store.store import Store
from tests.benchmarks.rig import Figure, in_turn, ms, scratch_team
from tests.support.clis import Cli
from tests.support.team import eventually

ROUNDS, AGENTS, MARKS = 30, 50, 5000
TOOL = "any tool call"
CASES = {
    TOOL: ("tool", "Read", {"file_path": "own.py"}),
    "the hook before an edit": ("before_tool", "Edit", {"file_path": "own.py"}),
    "the hook after an edit": ("tool", "Edit", {"file_path": "own.py"}),
    "the hook before `git status`": ("before_tool", "Bash", {"command": "git status"}),
    "the hook before `git add own.py && git commit`": (
        "before_tool",
        "Bash",
        {"command": 'git add own.py && git commit -m "Mine"'},
    ),
}


def agent_among(team, command, name, teammates, marked):
    """Return an agent whose teammates, in the same checkout, have marked so many files and reserved a folder each."""
    team.git("init", "-q", repo := team.root / name)
    (repo / "own.py").touch()
    store = Store(location.of_folder(str(repo)), print)
    store.make()
    MailmanLock(store).take()  # so that no hook starts one
    agents = [Cli(team, "claude", f"agent{number}", cwd=repo) for number in range(teammates + 1)]
    for agent in agents:
        assert agent.begin([*command, "hook", "claude"], agent.event("start"))().code == 0
        assert agent.begin([*command, "hook", "claude"], agent.event("prompt"))().code == 0
    checkout, known = checkouts.of_folder(store, str(repo)), entries.load(store)
    for number, agent in enumerate(agents[1:], 1):
        assert agent.begin([*command, "reserve", f"planned/{number}/**"])().code == 0
        for each in range(marked // teammates):
            place = checkouts.Place(checkout, f"src/{number}/{each}.py")
            marks.put(store, known[f"agent{number}"]["session"]["token"], place)
    return agents[0]


def hook(command, agent, label, tool, given):
    """The shell that runs the hook times it, and has a `git` on its PATH that would leave a trace."""
    line = 'began=$(date +%s%N); PATH=$0 "$@" || exit; echo $(($(date +%s%N) - began))'
    event = agent.event(label, tool_name=tool, tool_input=given)
    ran = agent.begin(["sh", "-c", line, str(agent.team.root / "trap"), *command, "hook", "claude"], event)()
    assert (ran.code, ran.err) == (0, ""), ran
    return int(ran.out) / 1e9


def leftovers(team):
    others = [each for each in psutil.process_iter(["environ"]) if each != psutil.Process()]
    return [each for each in others if (each.info["environ"] or {}).get("HOME") == str(team.home)]


def measure(command):
    with scratch_team() as team:
        (team.root / "trap").mkdir()
        (trap := team.root / "trap" / "git").write_text(f"#!/bin/sh\n: > {team.root}/git-ran\n")
        trap.chmod(0o755)
        teams = {"small": agent_among(team, command, "small", 1, 1)}
        teams["large"] = agent_among(team, command, "large", AGENTS - 1, MARKS + AGENTS * 2)
        cases = {(name, size): partial(hook, command, teams[size], *CASES[name]) for name in CASES for size in teams}
        took = in_turn(cases, ROUNDS)
        assert not (team.root / "git-ran").exists()
        assert not list(team.root.glob("*/.agentmail/mailman.log"))
        for agent in team.children:
            agent.kill()
        eventually(lambda: not leftovers(team), "the processes that watch the agents end")
    for name in list(CASES)[1:]:
        for size, among, most in [("small", "", 1), ("large", f" with {AGENTS} agents and {MARKS:,} marks", 1.2)]:
            ratio = took[name, size] / took[TOOL, "small"]
            measured = f"{ratio:.2f}x ({ms(took[name, size])} against {ms(took[TOOL, 'small'])})"
            yield Figure(f"{name}{among}, against a tool call's", f"{most:g}x", measured, ratio <= most)
