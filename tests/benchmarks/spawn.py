"""`spawn` to the model's first request, against starting the same real CLI by hand with a prompt."""

import time
from contextlib import redirect_stdout
from functools import partial
from itertools import count
from pathlib import Path

import pytest

from agentmail import clis
from tests.benchmarks.rig import against, in_turn
from tests.real_agents.conftest import opened

ROUNDS = 20
_numbers = count()


def to_the_first_request(team, cli, *, by_hand):
    name, words = f"agent-{next(_numbers)}", f"Count the plums, part {next(_numbers)}."
    launch = clis.named(cli).launch
    began = time.monotonic()
    if by_hand:
        team.tmux("new-window", "-d", "-n", name, "-c", team.repo, cli, *launch.asks, *launch.prompt, words)
    else:
        assert team.call("first", "spawn", name, "--cli", cli, "--task", words).code == 0
    took = team.hears(words).at - began
    team.rests(name)
    assert team.call(None, "stop", name).code == 0
    time.sleep(1)
    return took


def measure(command):
    for cli in ("claude", "codex", "gemini"):
        with redirect_stdout(None), pytest.MonkeyPatch.context() as patch, opened(patch, Path(command[0])) as team:
            team.set_up()
            team.agent(cli, "first")  # it has had its first dialogs, and the mailman runs
            cases = {each: partial(to_the_first_request, team, cli, by_hand=each) for each in (False, True)}
            took = in_turn(cases, ROUNDS)
        what = f"`spawn` of {cli} to its model's first request, against starting it by hand with a prompt"
        yield against(what, took[False], took[True], 1.25)
