"""An agent whose hooks run in this process, on the events that its CLI really sends."""

import os
import time
from contextlib import suppress

from agentmail import clis
from agentmail.identity import evidence, sessions
from agentmail.session import door
from agentmail.session.companion import Companion
from agentmail.system import processes
from tests.support.clis import recorded


class Hooked:
    """A session whose CLI is a sleeping process. With no name, it is given one."""

    def __init__(self, team, clock, monkeypatch, cli, arguments=("-p", "exec"), name="bob", **start):
        self.team, self.cli, self.name, self.store = team, cli, name, team.open_store(clock)
        self._conversation = "one" if name == "bob" else f"of-{name}"
        self.process = team.start(None, command=["sleep", "300"])
        runner = evidence.Program(processes.describe(self.process.pid), [cli, *arguments], cli)
        self._take_over = lambda: monkeypatch.setattr(evidence, "hook_runner", lambda: runner)
        self.briefing = self.context("start", **start)

    def hook(self, label, **fields):
        adapter = clis.named(self.cli)
        event = adapter.parse(recorded(self.cli, label, cwd=os.getcwd()) | {"session_id": self._conversation} | fields)
        answer = {}
        self._take_over()
        with self.team.acting_as(self.name):
            door.answer(self.store, adapter, event, answer.update)
        return answer

    def context(self, label, **fields):
        answer = self.hook(label, **fields)
        return answer.get("reason") or answer.get("hookSpecificOutput", {}).get("additionalContext", "")

    def accompany(self, clock, seconds):
        """Run its companion here, for so long on the fake clock."""
        clock.advance(max(0, time.time() - clock.time()))
        store, until = self.team.open_store(clock), clock.monotonic() + seconds
        held = sessions.load(store, self.team.entry("bob")["session"]["token"])
        companion = Companion(store, clis.named(self.cli), held)

        def each_round():
            if clock.monotonic() > until:
                raise KeyboardInterrupt

        with suppress(KeyboardInterrupt):
            companion.serve(each_round)
        companion.leave()

    def row(self):
        return next(each for each in self.team.ok("lead", "recipients", "--json").objects if each["name"] == "bob")
