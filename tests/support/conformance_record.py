"""Writes what a conformance run saw, for `build/tasks.py agree` to compare across systems."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.team import under_wine

FOLDER = "tests/conformance/"
_TAKE_A_LOCK = """
import os, sys, tempfile
from agentmail.system.lock import Lock
calls = set()
sys.addaudithook(lambda event, _: event in ("fcntl.flock", "fcntl.lockf", "msvcrt.locking") and calls.add(event))
with tempfile.TemporaryDirectory() as folder, Lock(os.path.join(folder, "lock")):
    print(*sorted(calls))
"""


def lock_call():
    """Return the system call that taking a lock is seen to make."""
    command = [sys.executable, "-c", _TAKE_A_LOCK]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


class Recorder:
    def __init__(self, path):
        self._path = Path(path)
        self._scenarios = {}

    def pytest_runtest_logreport(self, report):
        if not report.nodeid.startswith(FOLDER):
            return
        scenario = self._scenarios.setdefault(report.nodeid.removeprefix(FOLDER), {"outcome": "passed"})
        if not report.passed:
            scenario["outcome"] = report.outcome
        scenario["log"] = dict(report.user_properties).get("log", [])

    def pytest_sessionfinish(self):
        system = "wine" if under_wine() else sys.platform
        record = {"system": system, "lock": lock_call(), "scenarios": self._scenarios}
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.write_text(json.dumps(record, indent=1), "utf-8")
