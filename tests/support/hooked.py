"""An agent whose hooks run in this process, on the events that its CLI really sends."""

import os

from agentmail import clis
from agentmail.identity import evidence
from agentmail.session import guarding
from agentmail.session.handler import handle
from agentmail.system import processes
from tests.support.clis import recorded


class Hooked:
    """A session named bob, whose CLI is a sleeping process."""

    def __init__(self, team, clock, monkeypatch, cli, arguments=("-p", "exec")):
        self.team, self.cli, self.store = team, cli, team.open_store(clock)
        self.process = team.start(None, command=["sleep", "300"])
        runner = evidence.Program(processes.describe(self.process.pid), [cli, *arguments], cli)
        monkeypatch.setattr(evidence, "hook_runner", lambda: runner)
        monkeypatch.setattr("agentmail.session.background.keep_process_lock", lambda *_: None)
        self.briefing = self.context("start")

    def hook(self, label, **fields):
        adapter = clis.named(self.cli)
        event = adapter.parse(recorded(self.cli, label, cwd=os.getcwd()) | {"session_id": "one"} | fields)
        answer = guarding.handle if label == "before_tool" else handle
        with self.team.acting_as("bob"), answer(self.store, adapter, event) as reply:
            return adapter.render(event, reply)

    def context(self, label, **fields):
        answer = self.hook(label, **fields)
        return answer.get("reason") or answer.get("hookSpecificOutput", {}).get("additionalContext", "")

    def row(self):
        return next(each for each in self.team.ok("lead", "recipients", "--json").objects if each["name"] == "bob")
