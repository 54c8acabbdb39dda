"""Setting the demo up, reporting what really happens in it, and leaving nothing behind."""

import json
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from agentmail import terminals
from agentmail.demo.actor import FILE, JOURNAL, SCRIPT
from agentmail.errors import AgentmailError
from agentmail.system import process
from agentmail.terminals.scratch import ScratchServer

WAKE_WITHIN = 2.0
PATIENCE = 60  # for each step


class Step(NamedTuple):
    seconds: float
    who: str
    event: str
    detail: str

    def line(self) -> str:
        return f"{self.seconds:6.2f} s  {self.who:<8}{self.event:<8}{self.detail}".rstrip()


def perform(show: Callable[[Step], None]) -> None:
    with ExitStack() as undo:
        undo.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        folder = undo.enter_context(tempfile.TemporaryDirectory(prefix="agentmail-", ignore_cleanup_errors=True))
        _Stage(Path(folder).resolve(), undo, show).perform()


class _Stage:
    def __init__(self, folder: Path, undo: ExitStack, show: Callable[[Step], None]) -> None:
        self._folder, self._undo, self._show = folder, undo, show
        self._began = time.time()
        self._server = ScratchServer(folder)
        self._has_server = ScratchServer.is_available()
        self._events: list[dict[str, Any]] = []
        inherited = process.environment().items()
        self._environment = self._server.isolate({k: v for k, v in inherited if not k.startswith("AGENTMAIL_")})
        self._environment["AGENTMAIL_DIR"] = str(folder / ".agentmail")
        self._environment["XDG_STATE_HOME"] = str(folder / "state")  # for the sessions' backups

    def perform(self) -> None:
        # This makes the folder a project of its own, whatever repository lies above it, and needs no git.
        (self._folder / ".jj" / "repo").mkdir(parents=True)
        if self._has_server:
            self._undo.callback(self._run_quietly, self._server.stop())
        if self._has_server or process.HAS_CONSOLES:
            self._undo.callback(self._run_quietly, [*process.own_command(), "mailman", "--stop"])
            self._say("mailman", "started", self._run([*process.own_command(), "mailman", "--daemon"]))
        else:
            note = f"{terminals.USUAL} is not installed, so workers blocked in `receive --wait` stand in"
            self._say("demo", "note", note)
        self._enter("bob")
        self._follow(lambda: self._count("ready") == 1, "bob did not start")
        self._enter("alice")
        self._follow(lambda: self._count("done") == 2, "the conversation did not finish")
        if [event["detail"] for event in self._events if event["event"] == "read"] != [line[2] for line in SCRIPT]:
            raise AgentmailError("the demo failed: the mail that was read is not the mail that was sent")
        if not any(event["event"] == "refused" and FILE in event["detail"] for event in self._events):
            raise AgentmailError("the demo failed: bob's edit of alice's file was let through")
        self._say("demo", "passed", f"{self._count('read')} messages read, {self._count('woken')} wakes")

    def _run(self, command: list[str]) -> str:
        done = subprocess.run(
            command, cwd=self._folder, env=self._environment, stdin=subprocess.DEVNULL, capture_output=True
        )
        if done.returncode:
            raise AgentmailError(f"the demo failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout.decode(errors="replace").strip()

    def _run_quietly(self, command: list[str]) -> None:
        with suppress(AgentmailError):
            self._run(command)

    def _enter(self, name: str) -> None:
        command = [*process.own_command(), "demo", "--stand-in", name]
        if self._has_server:
            self._run(self._server.open_window(name, command))
        elif process.HAS_CONSOLES:
            hidden = process.HIDDEN_CONSOLE
            agent = subprocess.Popen(command, cwd=self._folder, env=self._environment, creationflags=hidden)
            self._undo.callback(agent.wait)
            self._undo.callback(agent.kill)
        else:
            environment = self._environment | {"AGENTMAIL_NAME": name}
            worker = subprocess.Popen(command, cwd=self._folder, env=environment, stdin=subprocess.DEVNULL)
            self._undo.callback(worker.wait)
            self._undo.callback(worker.kill)
            self._undo.callback(self._run_quietly, [*process.own_command(), "abort", "the demo is over"])

    def _count(self, kind: str, who: str | None = None) -> int:
        return sum(event["event"] == kind and who in (None, event["who"]) for event in self._events)

    def _say(self, who: str, event: str, detail: str, at: float | None = None) -> None:
        self._show(Step(round((at or time.time()) - self._began, 3), who, event, detail))

    def _follow(self, finished: Callable[[], bool], complaint: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while not finished():
            if time.monotonic() > deadline:
                log = self._folder / ".agentmail" / "mailman.log"
                last = log.read_text("utf-8").splitlines()[-1:] if log.exists() else []
                raise AgentmailError(" ".join([f"the demo failed: {complaint}", *last]))
            time.sleep(0.05)
            lines = [line for path in self._folder.glob(f"*.{JOURNAL}") for line in path.read_bytes().split(b"\n")[:-1]]
            for event in sorted(map(json.loads, lines), key=lambda event: event["at"]):
                if event not in self._events:
                    self._report(event)
                    self._events.append(event)
                    deadline = time.monotonic() + PATIENCE

    def _report(self, event: dict[str, Any]) -> None:
        who, kind, detail = event["who"], event["event"], event["detail"]
        if kind == "failed":
            raise AgentmailError(f"the demo failed: {who}: {detail}")
        if kind == "woken":
            sends = [each["at"] for each in self._events if each["event"] == "sent" and each["who"] != who]
            delay = event["at"] - sends[-1] if len(sends) > self._count("woken", who) else 0
            if delay > WAKE_WITHIN:
                raise AgentmailError(f"the demo failed: {who} was woken after {delay:.2f} s, not {WAKE_WITHIN:g}")
            detail = f"{delay:.2f} s after the send"
        if kind != "done":
            self._say(who, kind, detail, event["at"])
