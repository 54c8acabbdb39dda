"""What the real Claude Code pays, against a scripted model: its time, our memory, and the size of its requests."""

import re
import shutil
import time
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import pytest

from tests.benchmarks.light import proportional_size
from tests.benchmarks.rig import Figure, against, in_turn, seconds
from tests.real_agents.conftest import opened
from tests.real_agents.steps import Shell
from tests.real_agents.test_light import added_bytes

ROUNDS = 30


def one_prompt(team, home, folder):
    def run():
        words = ["-p", "three calls", "--permission-mode", "default", "--allowedTools", "Bash"]
        ran = team.finish(team.start(None, *words, command=["claude"], cwd=folder, env={"HOME": str(home)}))
        assert (ran.code, ran.out) == (0, "Done.\n"), ran

    time.sleep(1.2)  # what the last run has left behind ends
    before = len(team.model.calls)
    took = seconds(run)
    assert len(team.model.calls) == before + 4
    return took


def with_hooks_that_do_nothing(team):
    """Return a HOME that shows what Claude Code itself takes to run so many hooks, and to connect to our server."""
    home = shutil.copytree(team.home, team.root / "floor")
    settings = home / ".claude" / "settings.json"
    settings.write_text(re.sub(r'"command": "[^"]*"', '"command": "true"', settings.read_text()))
    return home


def timed(team):
    team.model.on("three calls", *[Shell("true")] * 3)
    team.git("init", "-q", elsewhere := team.root / "elsewhere")
    team.git("commit", "-q", "--allow-empty", "-m", "Begin", cwd=elsewhere)
    plain = shutil.copytree(team.home, team.root / "plain")
    team.set_up()
    places = {"with a store": team.repo, "with no store": elsewhere}
    homes = {"before": plain, "after": team.home}
    cases = {(place, when): partial(one_prompt, team, homes[when], places[place]) for place in places for when in homes}
    cases["floor"] = partial(one_prompt, team, with_hooks_that_do_nothing(team), elsewhere)
    took = in_turn(cases, ROUNDS)
    for place, most in zip(places, (1.25, 1.15), strict=True):
        what = f"`claude -p` with three tool calls {place}, after `setup` against before"
        yield against(what, took[place, "after"], took[place, "before"], most)
    floor = against("the same with `true` for each of our hooks", took["floor"], took["with no store", "before"], 0)
    yield floor._replace(target="", met=None)


def idle(team):
    team.set_up()
    team.agent("claude", "bob")
    time.sleep(5)
    sizes = {word: [proportional_size(each.pid) for each in team.ours(word)] for word in ("mcp", "claude")}
    beside, whole = sum(sizes["claude"]), sum(sizes["claude"] + sizes["mcp"])
    interpreters = sum(size > 3 for size in sizes["claude"])
    assert sizes["mcp"]
    what = "our processes for one idle Claude Code, but the mailman (PSS)"
    yield Figure(what, "35 MiB", f"{whole:.1f} MiB", whole <= 35)
    measured = f"{beside:.1f} MiB, {interpreters} interpreter"
    yield Figure(
        "the same without the MCP server", "18 MiB, 1 interpreter", measured, beside <= 18 and interpreters == 1
    )


def request(team, cli):
    added, ours = added_bytes(team, cli)
    own = f", of which {ours} are ours" if ours != added else ""
    yield Figure(f"bytes added to a request of {cli} where there is no store", "500", f"{added}{own}", added <= 500)


def measure(command):
    for part in (timed, idle, partial(request, cli="claude"), partial(request, cli="codex")):
        with redirect_stdout(None), pytest.MonkeyPatch.context() as patch, opened(patch, Path(command[0])) as team:
            figures = list(part(team))
        yield from figures
