import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.clock import FakeClock
from tests.support.team import Team

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")

_KEPT = ("PATH", "SYSTEMROOT", "TEMP", "TMP", "CI", "WINE", "COVERAGE_", "PYTEST_", "LD_LIBRARY_PATH")


@pytest.fixture
def team(monkeypatch):
    """A scratch repository, with a HOME and a tmux of its own. It is the current folder."""
    # Not tmp_path: a socket's path is limited to about 100 bytes.
    root = Path(tempfile.mkdtemp(prefix="am-", dir="/tmp" if sys.platform == "darwin" else None)).resolve()
    for name in list(os.environ):
        if not name.upper().startswith(_KEPT):
            monkeypatch.delenv(name)
    made = Team(root, monkeypatch)
    yield made
    made.close()
    monkeypatch.undo()
    shutil.rmtree(root, ignore_errors=True)


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def store(team, clock):
    """The team's store, made, on the fake clock."""
    opened = team.open_store(clock)
    opened.make()
    return opened
