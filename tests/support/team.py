"""A scratch repository with a private tmux, and ways to run agentmail in it as any agent."""

import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, chdir, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest

from agentmail.cli import main
from agentmail.store import location, mailman_lock
from agentmail.store.store import Store
from agentmail.wake import WAKE_LINE

FIXTURES = Path(__file__).parent.parent / "fixtures"
COMMAND = [sys.executable, "-P", "-m", "agentmail"]
SHELL = ["env", "PS1=$ ", "bash", "--norc", "--noprofile"]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
unix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs Unix")


def eventually(condition, what="the condition", seconds=30):
    """Wait for something that real processes do. The limit only ends a hang; it measures nothing."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"never came true: {what}"
        time.sleep(0.01)
    return value


def lacking(what):
    """A test cannot run without this. In CI that is a failure."""
    if os.environ.get("CI") and sys.platform != "win32":
        pytest.fail(f"CI lacks {what}")
    pytest.skip(f"needs {what}")


def require(program):
    if not shutil.which(program):
        lacking(program)


def namespace(*flags):
    """The start of a command that runs in a user namespace of its own."""
    require("unshare")
    if subprocess.run(["unshare", *flags, "true"], capture_output=True).returncode:
        lacking("user namespaces")
    return ["unshare", *flags]


def unprivileged():
    """The start of a command that permissions bind. Root reads anything, until it gives up the right to."""
    return ["setpriv", "--bounding-set=-all"] if sys.platform == "linux" and os.geteuid() == 0 else []


def under_wine():
    return sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version")


deletes_a_watched_folder = pytest.mark.skipif(under_wine(), reason="Wine keeps the folder until its watch ends")


def new_repository(folder):
    """Make the least that git takes for one."""
    for name in ("objects", "refs"):
        (folder / ".git" / name).mkdir(parents=True)
    (folder / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
    return folder


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def objects(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def refused(self, *words, code=1):
        """Assert one error line that holds these words."""
        assert (self.code, self.out) == (code, ""), self
        assert self.err.startswith("error: "), self.err
        assert self.err.count("\n") == 1, self.err
        assert all(word in self.err for word in words), self.err


class Team:
    def __init__(self, root, monkeypatch):
        self.root, self.repo, self.home = root, root / "repo", root / "home"
        self.store = self.repo / ".agentmail"
        self.panes, self.warnings, self.children, self.server = {}, [], [], None
        self.command = COMMAND
        self.mailman_logs = []
        self._monkeypatch = monkeypatch
        for folder in (new_repository(self.repo) / "sub", self.home):
            folder.mkdir(parents=True)
        monkeypatch.chdir(self.repo)
        variables = {"HOME": self.home, "USERPROFILE": self.home, "TMUX_TMPDIR": root, "LANG": "C.UTF-8"}
        if sys.platform == "win32":  # the console that pytest runs in is nobody's pane
            variables |= {"LOCALAPPDATA": self.home / "AppData" / "Local", "AGENTMAIL_CONSOLE": "off"}
        for name, value in (variables | {"TERM": "xterm-256color", "AGENTMAIL_DESKTOP": "off"}).items():
            monkeypatch.setenv(name, str(value))

    def close(self):
        for child in self.children:
            child.kill()
            child.wait()
            for stream in filter(None, (child.stdin, child.stdout, child.stderr)):
                with suppress(OSError):
                    stream.close()
        with suppress(OSError):
            if mailman_lock.is_taken(self.open_store()):
                self.run(None, "mailman", "--stop")
        for socket in self.root.glob("*.socket"):
            subprocess.run(["tmux", "-S", socket, "kill-server"], capture_output=True)

    def open_store(self, clock=None):
        return Store(location.of_folder(str(self.repo)), self.warnings.append, clock)

    def git(self, *arguments, cwd=None):
        require("git")
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *map(str, arguments)]
        return subprocess.run(command, cwd=cwd or self.repo, check=True, capture_output=True, text=True).stdout

    def tmux(self, *arguments, server="main"):
        require("tmux")
        command = ["tmux", "-u", "-S", self.root / f"{server}.socket", "-f", os.devnull, *map(str, arguments)]
        outside = {name: value for name, value in os.environ.items() if name not in ("TMUX", "TMUX_PANE")}
        return subprocess.run(command, env=outside, check=True, capture_output=True, text=True).stdout.rstrip("\n")

    def window(self, name, command=("cat", "-"), *, cwd=None, label=None, server="main", opener=None):
        """Open a pane, known from here on by `label`. This process then counts as under the first server."""
        if opener is None:
            running = any(pane["server"] == server for pane in self.panes.values())
            opener = ["new-window", "-n", name] if running else ["new-session", "-x", 100, "-y", 24, "-n", name]
        described = "#{pane_id} #{socket_path},#{pid},0"
        opened = self.tmux(*opener, "-d", "-P", "-F", described, "-c", cwd or self.repo, *command, server=server)
        pane, variable = opened.split(" ", 1)
        self.panes[label or name] = {"id": pane, "TMUX": variable, "server": server}
        if server == "main":
            self._monkeypatch.setenv("TMUX", variable)
        if "tmux" not in command:  # until the pane's program has started, its command is tmux's own
            eventually(lambda: self.on_pane(label or name, "display", "-p", "#{pane_current_command}") != "tmux")

    def windows(self, *names):
        for name in names:
            self.window(name)

    def agent(self, name, *options, label=None, program="aider", **placement):
        """Open a pane with a stand-in at its prompt. Its program has the name of an agent that has no adapter."""
        label = label or name
        self._journal(label).unlink(missing_ok=True)
        if not (script := self.root / program).exists():
            shutil.copy(Path(__file__).with_name("prompt.py"), script)
        command = [sys.executable, "-IS", script, self._journal(label), *options]
        self.window(name, command, label=label, **placement)
        eventually(lambda: self.journal(label, "pid") and "agent>" in self.screen(label), f"{label} starts")

    def agents(self, *names):
        for name in names:
            self.agent(name)

    def on_pane(self, label, command, *arguments):
        pane = self.panes[label]
        return self.tmux(command, "-t", pane["id"], *arguments, server=pane["server"])

    def screen(self, label):
        return self.on_pane(label, "capture-pane", "-p", "-J")

    def _journal(self, label):
        return self.root / f"{label.encode().hex()}.journal"

    def journal(self, label, kind):
        with suppress(FileNotFoundError):
            records = map(json.loads, self._journal(label).read_bytes().split(b"\n")[:-1])
            return [record["text"] for record in records if record["kind"] == kind]
        return []

    def wakes(self, label):
        lines = self.journal(label, "line")
        assert set(lines) <= {WAKE_LINE}, f"{label} had something else submitted"
        return len(lines)

    def toggle_dialog(self, label):
        was_open = "1. Yes" in self.screen(label)
        os.kill(int(self.journal(label, "pid")[0]), signal.SIGUSR1)
        eventually(lambda: ("1. Yes" in self.screen(label)) != was_open)

    def environment(self, who, extra=None):
        """A pane's agent is known by its pane, any other by AGENTMAIL_NAME, and None by nothing."""
        variables = {name: value for name, value in os.environ.items() if name != "TMUX"}
        if who in self.panes:
            variables |= {"TMUX": self.panes[who]["TMUX"], "TMUX_PANE": self.panes[who]["id"]}
        elif who:
            variables["AGENTMAIL_NAME"] = who
        return variables | (extra or {})

    @contextmanager
    def acting_as(self, who, env=None, cwd=None):
        with mock.patch.dict(os.environ, self.environment(who, env), clear=True), chdir(cwd or self.repo):
            yield

    def run(self, who, *arguments, stdin=b"", env=None, cwd=None):
        """Run a command in this process, with real files for its streams."""
        with ExitStack() as stack:
            stack.enter_context(self.acting_as(who, env, cwd))
            streams = {name: stack.enter_context(tempfile.TemporaryFile()) for name in ("stdin", "stdout", "stderr")}
            streams["stdin"].write(stdin)
            for name, file in streams.items():
                file.seek(0)
                mode = "r" if name == "stdin" else "w"
                wrapper = stack.enter_context(open(file.fileno(), mode, encoding="utf-8", closefd=False))
                stack.enter_context(mock.patch.object(sys, name, wrapper))
            code = main.run([str(argument) for argument in arguments])
            for name in ("stdout", "stderr"):
                getattr(sys, name).flush()
                streams[name].seek(0)
            return Ran(code, streams["stdout"].read().decode(), streams["stderr"].read().decode())

    def ok(self, who, *arguments, **options):
        ran = self.run(who, *arguments, **options)
        assert ran.code == 0, ran
        return ran

    def start(self, who, *arguments, env=None, before=(), command=None, **options):
        """Run a command as a process of its own."""
        defaults = {"cwd": self.repo, "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        words = [str(word) for word in (*before, *(command or self.command), *arguments)]
        self.children.append(subprocess.Popen(words, env=self.environment(who, env), **defaults | options))
        return self.children[-1]

    def python(self, who, source, *arguments, **options):
        return self.start(who, *arguments, command=[sys.executable, "-P", "-c", source], **options)

    @staticmethod
    def finish(child, stdin=None):
        out, err = child.communicate(stdin, timeout=90)
        return Ran(child.returncode, (out or b"").decode(), (err or b"").decode())

    def call(self, who, *arguments, stdin=None, **options):
        """Run a command as a process of its own, to its end."""
        return self.finish(self.start(who, *arguments, stdin=subprocess.PIPE, **options), stdin)

    def join(self, *names):
        for name in names:
            self.ok(name, "name")

    def send(self, sender, recipient, *words, **options):
        return self.ok(sender, "send", "--json", "--create", "-r", recipient, *words, **options).objects[0]["id"]

    def drain(self, who, **options):
        return [message["payload"] for message in self.ok(who, "receive", "--all", "--json", **options).objects]

    def drop(self, folder, payload, stamp=None, **fields):
        """Leave mail as another program would."""
        path = self.store / "mailboxes" / folder / f"{stamp or time.time_ns() // 10**6}-{os.getpid()}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        envelope = {"from": "other", "to": folder, "timestamp": "2026-01-02T03:04:05Z", "payload": payload}
        path.write_text(json.dumps(envelope | fields), encoding="utf-8")
        return path

    def unread(self, folder):
        return sorted((self.store / "mailboxes" / folder).glob("*.json"))

    def entry(self, name):
        path = self.store / "recipients.jsonl"
        lines = path.read_bytes().splitlines() if path.exists() else []
        return next((entry for entry in map(json.loads, lines) if entry["recipient"] == name), None)

    def install(self, fixture):
        shutil.copytree(FIXTURES / fixture / "dot-agentmail", self.store, dirs_exist_ok=True)

    def snapshot(self, folder=None):
        return {path: path.is_file() and path.read_bytes() for path in (folder or self.store).rglob("*")}
