"""Agents that edit a real repository. Their hooks run in this process, on the events that Claude Code sends.

Each has an idle process that stands for its CLI, and counts as having run its hooks.
"""

import itertools
import json
import subprocess
import sys
from typing import NamedTuple
from unittest import mock

from agentmail.identity import evidence
from agentmail.session import background
from agentmail.system import processes
from tests.support.clis import recorded

LINES = [f"line {number}\n" for number in range(40)]
_calls = itertools.count()
_IDLE = [sys.executable, "-c", "input()"] if sys.platform == "win32" else ["cat"]


def changed(number, words):
    return "".join([*LINES[:number], f"{words}\n", *LINES[number + 1 :]])


class Use(NamedTuple):
    refusal: str = ""
    said: str = ""


class Editor:
    def __init__(self, team, name, folder=None):
        self.team, self.name, self.folder = team, name, folder or team.repo
        self.env = {}
        idle = team.start(None, command=_IDLE, stdin=subprocess.PIPE)
        self._runner = evidence.Program(processes.describe(idle.pid), ["claude"], "claude")
        self.hook("start")
        self.hook("prompt")

    def hook(self, label, extra=(), **fields):
        event = recorded("claude", label, session_id=self.name, cwd=str(self.folder), **fields) | dict(extra)
        with (
            mock.patch.object(evidence, "hook_runner", lambda: self._runner),
            mock.patch.object(background, "keep_companion"),
        ):
            ran = self.team.ok(
                self.name, "hook", "claude", stdin=json.dumps(event).encode(), cwd=self.folder, env=self.env
            )
        return json.loads(ran.out or "{}").get("hookSpecificOutput", {})

    def use(self, tool, given, act=lambda: None, extra=()):
        call = {"tool_name": tool, "tool_input": given, "tool_use_id": f"toolu_{next(_calls)}"}
        before = self.hook("before_tool", extra, **call)
        if "permissionDecision" in before:
            assert before["permissionDecision"] == "deny"
            return Use(refusal=before["permissionDecisionReason"])
        act()
        after = self.hook("tool", extra, **call)
        return Use(said=before.get("additionalContext", "") + after.get("additionalContext", ""))

    def write(self, path, content=None, extra=()):
        file = self.folder / path

        def act():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(content or changed(3, self.name))

        return self.use("Write", {"file_path": str(file)}, act, extra)

    def bash(self, line, act=lambda: None):
        return self.use("Bash", {"command": line}, act)

    def news(self):
        return self.bash("true").said

    def end(self):
        self.hook("end", reason="exit")
