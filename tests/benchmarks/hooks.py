"""What an agent pays: its hooks beside hcom's and a bare Python, and its commands beside `send`."""

import os
import time
from functools import partial
from itertools import count

from tests.benchmarks.commands import BARE
from tests.benchmarks.rig import against, in_turn, run, scratch_team
from tests.benchmarks.sessions import Hooks, add_idle_agents, hcoms_hook, new_store

ROUNDS, CROWD = 60, 500
TOOL, TURNS = "PostToolUse", {"prompt": "UserPromptSubmit", "stop": "Stop"}


def with_nothing_to_do(team, command):
    agent = Hooks(team, command, new_store(team, "one").location.projects[0]).begin()
    events = {"prompt": TURNS["prompt"], "tool": TOOL, "stop": TURNS["stop"]}
    cases = {moment: partial(agent.as_command, name) for moment, name in events.items()}
    took = in_turn(cases | {"hcom": hcoms_hook(team)}, ROUNDS)
    for moment in events:
        yield against(f"the {moment} hook with nothing to do, against hcom's", took[moment], took["hcom"], 0.6)


def with_no_store(team, command):
    add_idle_agents(team, new_store(team, "elsewhere"), 3)
    team.git("init", "-q", team.root / "no-store")
    folder, numbers = team.root / "no-store", count()
    stranger = Hooks(team, command, folder)

    def first():
        event = stranger.event("SessionStart") | {"session_id": f"new-{next(numbers)}"}
        return stranger.run(event)[0]

    cases = {"first": first, "later": partial(stranger.as_command, TOOL), "hcom": hcoms_hook(team)}
    took = in_turn(cases | {"bare": lambda: run(team, BARE, None)[0]}, ROUNDS)
    yield against(
        "a session's first hook where there is no store, against a bare Python", took["first"], took["bare"], 2
    )
    yield against("its later hooks there, against hcom's", took["later"], took["hcom"], 0.6)


def in_a_crowd(team, command):
    stores = {size: new_store(team, f"team-{size}") for size in (1, CROWD)}
    add_idle_agents(team, stores[CROWD], CROWD - 1)
    agents = {
        size: Hooks(team, command, store.location.projects[0], apart=size == 1).begin()
        for size, store in stores.items()
    }
    cases = {(moment, size): partial(agents[size].as_command, TURNS[moment]) for moment in TURNS for size in agents}
    took = in_turn(cases, ROUNDS)
    for moment in TURNS:
        yield against(f"the {moment} hook with {CROWD} agents, against one", took[moment, CROWD], took[moment, 1], 1.2)


def beside_send(team, command):
    team.windows("alice", "bob")
    do = partial(run, team, command)
    team.join("alice", "bob")
    first = team.send("alice", "bob", "hello")
    team.drain("bob")

    def ask():
        """Its wait begins once the question is stored."""
        team.drain("bob")
        began, asker = time.perf_counter(), team.start("alice", "ask", "bob", "why?", command=command)
        while not os.listdir(team.store / "mailboxes" / "bob"):
            assert asker.poll() is None
            time.sleep(0.0005)
        took = time.perf_counter() - began
        asker.terminate()
        team.finish(asker)
        return took

    cases = {
        "`send`": lambda: do("alice", "send", "bob", "hello", expect=b"sent")[0],
        "`reply`": lambda: do("bob", "reply", first, "hello", expect=b"sent")[0],
        "`ask` up to its wait": ask,
        "`show`": lambda: do("alice", "show", first, expect=b"hello")[0],
        "`recipients`": lambda: do("alice", "recipients", expect=b"bob")[0],
    }
    took = in_turn(cases, ROUNDS)
    for name in list(cases)[1:]:
        yield against(f"{name}, against `send`", took[name], took["`send`"], 1.25)


def measure(command):
    for part in (with_nothing_to_do, with_no_store, in_a_crowd, beside_send):
        with scratch_team() as team:
            yield from part(team, command)
