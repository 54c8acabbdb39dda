import json
import os
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from agentmail.launch import starting
from tests.support.team import COMMAND, eventually, require

collect_ignore_glob = ["test_*.py"] if sys.platform == "win32" else []


class Launcher:
    """The team's own default tmux, with a stand-in for Claude Code on PATH."""

    def __init__(self, team):
        self.team = team

    def tmux(self, *words):
        return subprocess.run(["tmux", *words], capture_output=True, text=True).stdout

    def windows(self):
        return self.tmux("list-windows", "-a", "-F", "#{window_name}").split()

    def notes(self, field):
        with suppress(FileNotFoundError):
            lines = (self.team.home / "journal").read_text().split("\n")[:-1]
            return [each for each in map(json.loads, lines) if field in each]
        return []

    def told(self, hook):
        return "".join(each["told"] for each in self.notes("hook") if each["hook"] == hook)

    def spawn(self, name, *words, who=None, **options):
        return self.team.ok(who, "spawn", name, "--json", "--cli", "claude", *words, **options).objects[0]

    def type(self, name, line):
        self.tmux("send-keys", "-t", self.team.entry(name)["pane"]["id"], line, "Enter")

    def has_status(self, name, status):
        eventually(lambda: self.team.entry(name).get("status") == status, f"{name} has the status {status}")

    def turn(self, name):
        before = len(self.notes("hook"))
        self.type(name, "hello")
        eventually(lambda: len(self.notes("hook")) >= before + 2)

    def as_agent(self, name, line):
        before = len(self.notes("ran"))
        self.type(name, f"!{line}")
        return eventually(lambda: self.notes("ran")[before:])[0]

    def reboot(self):
        self.tmux("kill-server")
        eventually(lambda: not any(Path(f"/proc/{each['pid']}/cwd").exists() for each in self.notes("words")))


@pytest.fixture
def launcher(team, monkeypatch, no_mailman_starts):
    require("tmux")
    (folder := team.root / "bin").mkdir()
    stand_in = (Path(__file__).parents[1] / "support" / "stand_in_cli.py").read_text()
    scripts = {
        "claude": f"#!{sys.executable} -IS\n{stand_in}",
        "agentmail": f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n',
    }
    for name, script in scripts.items():
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(starting, "_AFTER_ITS_FIRST_HOOK", 0)
    monkeypatch.setattr(starting, "_LOOK_EVERY", 0.03)
    (team.home / ".claude").mkdir()
    (team.home / ".claude" / "settings.json").write_text('{"command": "agentmail hook claude"}')
    made = Launcher(team)
    yield made
    made.tmux("kill-server")
