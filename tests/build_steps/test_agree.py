"""The comparison of the three systems' conformance records, on made-up records."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

TASKS = Path(__file__).parents[2] / "build" / "tasks.py"


def record(system, backend, lock="fcntl.flock", outcome="passed", last_line="woke bob", name="test_wake"):
    log = ["File watching enabled", f"watching with {backend}", f"a line that only {system} logs", last_line]
    return {"system": system, "lock": lock, "scenarios": {f"{name}[{backend}]": {"outcome": outcome, "log": log}}}


def agree(folder, *macos):
    records = [record("linux", "inotify"), record("win32", "ReadDirectoryChangesW", "msvcrt.locking"), *macos]
    for each in records:
        (folder / f"{each['system']}.json").write_text(json.dumps(each))
    return subprocess.run([sys.executable, TASKS, "agree", folder], capture_output=True, text=True)


def test_three_systems_that_saw_the_same_agree(tmp_path):
    assert agree(tmp_path, record("darwin", "kqueue")).returncode == 0


def test_two_systems_are_not_enough(tmp_path):
    assert "there is no record from darwin" in agree(tmp_path).stderr


@pytest.mark.parametrize(
    ("macos", "complaint"),
    [
        (record("darwin", "inotify"), "darwin used ('inotify'"),
        (record("darwin", "kqueue", lock="fcntl.lockf"), "fcntl.lockf"),
        (record("darwin", "kqueue", outcome="skipped"), "'darwin': 'skipped"),
        (record("darwin", "kqueue", last_line="check (poll)"), "check (poll)"),
        (record("darwin", "kqueue", name="test_other"), "'darwin': 'not run'"),
    ],
)
def test_a_difference_fails_and_is_named(tmp_path, macos, complaint):
    ran = agree(tmp_path, macos)
    assert ran.returncode == 1
    assert complaint in ran.stderr
