"""What the benchmarks share: a scratch team, and figures taken in turn with their baselines."""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.team import Team


class Figure(NamedTuple):
    what: str
    target: str
    measured: str
    met: bool | None
    """None where there is no target."""


def against(what, took, baseline, most):
    ratio = took / baseline
    return Figure(what, f"{most:g}x", f"{ratio:.2f}x ({ms(took)} against {ms(baseline)})", ratio <= most)


@contextmanager
def scratch_team():
    root = Path(tempfile.mkdtemp(prefix="am-")).resolve()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AGENTMAIL_", "TMUX", "PYTHON"))]:
            patch.delenv(name)
        team = Team(root, patch)
        try:
            yield team
        finally:
            team.close()
    shutil.rmtree(root)


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def in_turn(cases, rounds):
    """The median of what each case returns. Every round runs them all, so noise hits them alike; one warms up."""
    results = [{name: case() for name, case in cases.items()} for _ in range(rounds + 1)][1:]
    return {name: statistics.median(each[name] for each in results) for name in cases}


def run(team, command, who, *argv, cwd=None, stdin=b"", expect=b"", env=None):
    """Seconds and stdout. A command that fails early must not pass for a fast one."""
    env, words = team.environment(who, env), [*command, *map(str, argv)]
    began = time.perf_counter()
    done = subprocess.run(words, env=env, cwd=cwd or team.repo, input=stdin, capture_output=True)
    took = time.perf_counter() - began
    assert done.returncode == 0, (words, done.stdout[-200:], done.stderr)
    assert expect in done.stdout, (words, done.stdout[-200:], done.stderr)
    return took, done.stdout


def batch_of(count, to="bob"):
    return (json.dumps({"to": to, "payload": "hello", "create": True}) + "\n").encode() * count


def start_mailman(team, command, who, **env):
    """Returns its pid."""
    ran = team.finish(team.start(who, "mailman", "--daemon", "--json", command=command, env=env))
    time.sleep(0.5)
    return ran.objects[0]["pid"]


class BareDisk:
    """The least that a durable send can cost: write, fsync, link, fsync, and the temporary name removed."""

    def __init__(self, folder):
        self._staged, self._box, self._count = str(folder / "staged"), str(folder / "box"), 0
        os.mkdir(self._box)

    def write(self):
        self._count += 1
        file = os.open(self._staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        os.write(file, b"x" * 120)
        os.fsync(file)
        os.close(file)
        os.link(self._staged, f"{self._box}/{self._count}")
        folder = os.open(self._box, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)
        os.unlink(self._staged)


def ms(value):
    return f"{value * 1000:.{2 if abs(value) < 0.01 else 0}f} ms"
