"""Two ways to cut a command short at every file operation in turn."""

import json
import re
import shutil
import subprocess
import sys
from itertools import cycle
from pathlib import Path

from agentmail.store import location
from tests.reliability.scenarios import judge
from tests.support.team import Ran, require

ERRORS = ("ENOSPC", "EIO", "EACCES")
WAYS = ("stop before", "stop after", *ERRORS)


def _fresh(team, scenario):
    for folder in (team.store, team.repo / ".git" / location.SHELTERS):
        shutil.rmtree(folder, ignore_errors=True)
    return scenario.prepare(team)


def _judge(team, scenario, ran, how, where):
    try:
        judge(team, scenario, ran, killed=how not in ERRORS)
    except AssertionError as error:
        error.add_note(f"{how} at {where}: {ran}")
        raise


def at_each_call(team, scenario, ways, prelude="", operations=""):
    """Sabotage each of Python's `os` calls, or these, in each of the ways by turns. Returns how many there were."""
    source = f"{prelude}\nimport runpy; runpy.run_path({str(Path(__file__).with_name('saboteur.py'))!r})"
    quick = {"COVERAGE_PROCESS_CONFIG": "", "PYTHONDONTWRITEBYTECODE": "1"}
    saboteur = team.start(
        None, command=[sys.executable, "-P", "-c", source, *operations.split()], stdin=subprocess.PIPE, env=quick
    )
    for position, how in enumerate(cycle(ways)):
        request = [_fresh(team, scenario), team.environment(scenario.who), position, how]
        saboteur.stdin.write(json.dumps(request).encode() + b"\n")
        saboteur.stdin.flush()
        *ran, hit = json.loads(saboteur.stdout.readline())
        if not hit:
            assert ran[0] == 0, ran
            return position
        _judge(team, scenario, Ran(*ran), how, hit)
    raise AssertionError


def at_each_system_call(team, scenario, how):
    """Have strace sabotage each system call on the store, reads and locks too. Returns how many there were."""
    require("strace")
    log = team.root / "trace"

    def traced(*flags):
        argv = _fresh(team, scenario)
        before = ["strace", "-qq", "-y", "-o", log, *flags]
        return team.finish(team.start(scenario.who, *argv, before=before, env={"PYTHONHASHSEED": "0"}))

    assert team.call(None, "--version").code == 0  # a binary unpacks
    assert traced().code == 0
    seen, calls = {}, []
    for line in log.read_text().splitlines():
        if name := re.match(r"\w+(?=\()", line):
            seen[name[0]] = seen.get(name[0], 0) + 1
            if str(team.store) in line.partition(" = ")[0] or line.startswith("write(1<"):
                calls.append((name[0], seen[name[0]], line))
    # The kernel cannot fail these for want of space or rights, and a stop before one is a stop after the last.
    harmless = ("close", "lseek", "ioctl", "fcntl") if how in ERRORS else ()
    harmless += ("flock",) * (how == "EACCES")  # from a lock, that means "held by another"
    action = f"error={how}" if how in ERRORS else "signal=KILL"
    for name, number, line in (calls := [call for call in calls if call[0] not in harmless]):
        _judge(team, scenario, traced("-e", f"trace={name}", "-e", f"inject={name}:{action}:when={number}"), how, line)
    return len(calls)
