"""Rehearse the workflows on this Linux machine: [container] [lint] [tmux]. It runs HEAD, and needs root."""

import json
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workshop import ROOT, call, from_conda_forge, need, python

RUNNER = "1001"  # the user that owns a GitHub runner's workspace
TMUX_VERSIONS = ("3.2a", "3.6a")
TMUX_TESTS = ("tests/terminals", "tests/mailman/test_typing.py", "tests/mailman/test_lookout.py")
_READ_YAML = "import json, sys, yaml; print(json.dumps(yaml.safe_load(sys.stdin)))"


def commands(workflow: str, job: str) -> list[str]:
    """Return the job's own `run:` lines, with this Python in place of the runner's."""
    source = (ROOT / ".github" / "workflows" / workflow).read_bytes()
    parsed = subprocess.run([python(), "-c", _READ_YAML], input=source, check=True, stdout=subprocess.PIPE).stdout
    lines = []
    for step in json.loads(parsed)["jobs"][job]["steps"]:
        program, _, rest = step.get("run", "").partition(" ")
        if program.startswith("python"):
            lines.append(f"'{sys.executable}' {rest}")
        else:
            print("not rehearsed:", step.get("run") or step["uses"])
    if not lines:
        sys.exit(f"error: the job {job} of {workflow} runs no task")
    return lines


@contextmanager
def fresh_clone() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        call("git", "clone", "--quiet", ROOT, Path(folder) / "agentmail")
        yield Path(folder) / "agentmail"


def container() -> None:
    """Run the release's Linux job as root in another user's folder. Its glibc is this machine's."""
    with fresh_clone() as clone:
        call("chown", "-R", f"{RUNNER}:{RUNNER}", clone.parent)
        for line in commands("release.yml", "linux"):
            here = line.replace("--glibc 2.28", f"--glibc {platform.libc_ver()[1]}")
            call("sh", "-ec", here, cwd=clone, env={"CI": "true"})


def lint() -> None:
    """Run the lint job as an ordinary user, which a user namespace makes of us."""
    as_runner = ("unshare", f"--map-user={RUNNER}", f"--map-group={RUNNER}")
    with fresh_clone() as clone:
        for line in commands("test.yml", "lint"):
            call(*as_runner, "bash", "-ec", line, cwd=clone, env={"CI": "true"})


def tmux() -> None:
    """Run the tests of panes, typing and notices in this checkout, on the oldest and the newest tmux."""
    for version in TMUX_VERSIONS:
        folder = from_conda_forge(f"tmux-{version}", f"tmux={version}")
        variables = {"CI": "true", "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
        call("tmux", "-V", env=variables)
        call(sys.executable, "build/tasks.py", "test", "-q", "-n", "2", *TMUX_TESTS, env=variables)


def run(arguments: list[str]) -> None:
    parts = {part.__name__: part for part in (container, lint, tmux)}
    if sys.platform != "linux" or set(arguments) - set(parts):
        sys.exit(__doc__)
    need(git="git")
    for name in arguments or parts:
        parts[name]()
