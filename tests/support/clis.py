"""Stand-in agent CLIs: real processes under the real names, whose children are the hooks and commands."""

import itertools
import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

from agentmail.system import files
from tests.support.team import COMMAND, FIXTURES, Ran, eventually

_numbers = itertools.count()


def program(team, name):
    path = team.root / "bin" / name
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!{sys.executable} -IS\n{Path(__file__).with_name('runner.py').read_text()}")
        path.chmod(0o755)
    return str(path)


def recorded(cli, label, **fields):
    """An event as the real CLI sent it, with other values. A field that the CLI does not send is refused."""
    events = json.loads((FIXTURES / "events" / f"{cli}.json").read_text("utf-8"))
    if label == "end":
        event = events.get("end", events["start"] | {"hook_event_name": "SessionEnd"})
        event = event | {"reason": "exit"} if "hook_event_name" in event else event
    else:
        event = events[label]
    assert fields.keys() <= event.keys(), f"{cli} does not send all of {list(fields)}"
    return event | fields


def hooks_in(path):
    """What a settings file has for each event."""
    content = Path(path).read_text("utf-8")
    if not path.endswith(".toml"):
        return json.loads(content)["hooks"]
    listed = tomllib.loads(content)["hooks"]
    return {hook["event"]: [each for each in listed if each["event"] == hook["event"]] for hook in listed}


class Cli:
    def __init__(self, team, name, pane=None, *arguments, env=None, cwd=None):
        self.team, self.name, self.session = team, name, f"session-{next(_numbers)}"
        self.cwd = cwd or team.repo
        command = [program(team, name), *arguments]
        variables = {"PATH": f"{team.root / 'bin'}:{os.environ['PATH']}", "CLAUDE_CODE_ENTRYPOINT": "cli"} | (env or {})
        self.process = team.start(pane, command=command, env=variables, cwd=self.cwd, stdin=subprocess.PIPE)

    def request(self, command, stdin="", env=None):
        answer = self.team.root / f"answer-{next(_numbers)}"
        line = json.dumps({"command": command, "stdin": stdin, "env": env or {}, "answer": str(answer)}) + "\n"
        return line, lambda wait=True: self._answer(answer, wait)

    @staticmethod
    def _answer(path, wait):
        if wait:
            eventually(path.exists, "the command ends")
        return Ran(*json.loads(files.read(str(path), 2**26))) if path.exists() else None

    def begin(self, command, stdin="", env=None):
        line, answer = self.request(command, stdin, env)
        self.process.stdin.write(line.encode())
        self.process.stdin.flush()
        return answer

    def run(self, *arguments, env=None):
        return self.begin([*COMMAND, *arguments], env=env)()

    def event(self, label, **fields):
        return json.dumps(recorded(self.name, label, **{"session_id": self.session, "cwd": str(self.cwd)} | fields))

    def hook(self, moment, **fields):
        """The hook's answer. It runs under a shell that stays, as Claude Code's do."""
        ran = self.begin(["sh", "-c", '"$@"; exit', "sh", *COMMAND, "hook", self.name], self.event(moment, **fields))()
        complaints = [line for line in ran.err.splitlines() if "getcwd" not in line]  # the shell's, of a removed folder
        assert (ran.code, complaints) == (0, []), ran
        return json.loads(ran.out or "{}")

    def context(self, moment, **fields):
        answer = self.hook(moment, **fields)
        return answer.get("reason") or answer.get("hookSpecificOutput", {}).get("additionalContext", "")

    def wait(self):
        return self.begin([*COMMAND, "hook", self.name, "wait"], self.event("start"))

    def quit(self):
        self.process.kill()
        self.process.wait()
