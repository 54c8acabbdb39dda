"""These run the real CLIs, and only under `python build/tasks.py agents`, which installs them."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

CLIS = os.environ.get("PYTEST_AGENT_CLIS")
collect_ignore_glob = [] if CLIS else ["test_*.py"]


@pytest.fixture
def real_team(monkeypatch, binary):
    with opened(monkeypatch, binary) as team:
        yield team


@pytest.fixture
def spawning_team(real_team):
    """One that is set up, and whose default tmux is shown after a failure and then ended."""
    from tests.real_agents.spawning import tmux

    real_team.free_the_worktrees_names()
    real_team.set_up()
    yield real_team
    print(*(tmux("capture-pane", "-p", "-t", each) for each in tmux("list-panes", "-aF", "#{pane_id}").split()))
    print(*(path.read_text() for path in real_team.home.glob(".local/state/agentmail/agents/*/*")))
    tmux("kill-server")


@contextmanager
def opened(monkeypatch, binary):
    from tests.real_agents.real_team import RealTeam

    # Not in /tmp, which Codex's sandbox may write anyway.
    root = Path(tempfile.mkdtemp(prefix="am-", dir="/var/tmp")).resolve()
    # In this order, since an older Node may stand beside the other two.
    tools = [str(Path(shutil.which(program)).parent) for program in ("node", "tmux", "git")]
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", os.pathsep.join([str(root / "bin"), CLIS, *tools, "/usr/bin", "/bin"]))
    made = RealTeam(root, monkeypatch, binary)
    try:
        yield made
    finally:
        made.close()
        monkeypatch.undo()
        shutil.rmtree(root, ignore_errors=True)
