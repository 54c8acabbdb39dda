"""`spawn`, `screen`, `stop` and `restore` with real consoles, on a stand-in that runs no hook."""

import os
import subprocess
import sys

import pytest

from agentmail.identity import launches
from agentmail.system import process
from tests.support.team import eventually

pytestmark = pytest.mark.usefixtures("program")
STAND_IN = """
import sys
print(*sys.argv[1:])
input("Do you trust this folder?\\n> 1. Yes\\n  2. No\\nEnter to confirm, Esc to cancel\\n")
"""


def test_an_agent_gets_a_console_of_its_own(team, store, monkeypatch):
    """The console has no window, since Wine cannot open one without a display."""
    monkeypatch.setattr(process, "NEW_CONSOLE", subprocess.CREATE_NO_WINDOW)
    (folder := team.root / "bin").mkdir()
    (folder / "claude.js").write_text(STAND_IN)
    (folder / "claude.cmd").write_text(f'@"{sys.executable}" "{folder / "claude.js"}" %*\n')
    env = {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}", "AGENTMAIL_CONSOLE": "on"}
    for words in (["spawn", "api", "--cli", "claude"], ["restore", "api"]):
        ran = team.run(None, *words, "--json", env=env)
        assert [each["state"] for each in ran.objects] == ["dialog"], ran
        assert "--permission-mode default" in team.call(None, "screen", "api").out
        assert team.call(None, "stop", "api").out == "api is stopped\n"
        eventually(lambda: not launches.load(store, "api").is_running)
        eventually(lambda: team.call(None, "screen", "api").code == 1, "its console closes")
