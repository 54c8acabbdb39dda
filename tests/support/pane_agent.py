"""A stand-in agent in whatever this system has for a pane: a tmux window, or a hidden console."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from agentmail.system import files
from tests.support.team import Ran, eventually

PANE_PROGRAM = [
    getattr(sys, "_base_executable", sys.executable),
    "-IS",
    str(Path(__file__).with_name("pane_program.py")),
]


class PaneAgent:
    def __init__(self, team, label, *, through=()):
        """`through` is the start of the command, such as a shell that stays open."""
        self.team, self.folder, self._asked = team, team.root / f"agent-{label}", 0
        self.folder.mkdir()
        command = [*through, *PANE_PROGRAM, str(self.folder)]
        if sys.platform == "win32":
            env = team.environment(None, {"AGENTMAIL_CONSOLE": "on"})
            hidden = subprocess.CREATE_NO_WINDOW
            self.process = subprocess.Popen(command, cwd=team.repo, env=env, creationflags=hidden)
            team.children.append(self.process)
        else:
            team.window(f"agent-{label}", command)
        eventually((self.folder / "started").exists, f"{label} starts")

    def _has_ended(self):
        return sys.platform == "win32" and self.process.poll() is not None

    def ask(self, action, *arguments):
        """Have its program do something, and give its answer."""
        self._asked += 1
        (staged := self.folder / "staged").write_text(json.dumps([action, *arguments]))
        staged.rename(self.folder / f"{self._asked}.request")
        answer, failure = self.folder / f"{self._asked}.answer", self.folder / "failure"
        eventually(lambda: answer.exists() or failure.exists() or self._has_ended(), f"it answers {action}", 90)
        assert not failure.exists(), failure.read_text()
        assert answer.exists(), f"it ended with {self.process.returncode}"
        return json.loads(files.read(str(answer), 2**24))  # on Windows it waits for the rename to end

    def run(self, *arguments, stdin="", env=None, hidden=True):
        """Run agentmail as an agent's CLI runs a tool or a hook: on pipes, and on Windows in a console of its own."""
        return Ran(*self.ask("run", [*map(str, self.team.command), *arguments], stdin, env or {}, hidden))

    def ready_as(self, name):
        assert [self.run(*words).code for words in (("name", name), ("status", "ready"))] == [0, 0]
        return self

    @property
    def lines(self):
        """What has been submitted at its prompt."""
        with suppress(FileNotFoundError):
            return [json.loads(line) for line in (self.folder / "lines").read_bytes().split(b"\n")[:-1]]
        return []
