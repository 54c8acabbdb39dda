"""Timing the commands that run on every turn, each in turn with a bare Python, so that noise hits them alike."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

BASELINE = "python -I -S -c pass"
_KEPT = ("PATH", "LANG", "SYSTEMROOT", "TEMP", "TMP", "LD_LIBRARY_PATH")
BARE_PYTHON = [str(Path(sys.executable).resolve()), "-I", "-S", "-c", "pass"]


class Case(NamedTuple):
    command: list[str]
    env: Mapping[str, str]
    cwd: Path
    stdin: bytes = b""
    expect: Callable[[bytes], bool] = lambda output: True
    """Whether stdout shows that the work was done. A command that fails early must not pass for a fast one."""

    def run(self) -> float:
        """Seconds from its start to its end."""
        began = time.perf_counter()
        done = subprocess.run(self.command, env=self.env, cwd=self.cwd, input=self.stdin, capture_output=True)
        took = time.perf_counter() - began
        if done.returncode or not self.expect(done.stdout):
            sys.exit(f"error: {self.command} exited with {done.returncode}: {done.stdout + done.stderr!r}")
        return took


def side_by_side(cases: Mapping[str, Case], rounds: int) -> dict[str, float]:
    """The median seconds of each case. Every round runs them all, in order; the first only warms up."""
    times = [{name: case.run() for name, case in cases.items()} for _ in range(rounds + 1)][1:]
    return {name: statistics.median(each[name] for each in times) for name in cases}


@contextmanager
def every_turn(binary: Path, *, in_tmux: bool) -> Iterator[dict[str, Case]]:
    """The baseline and the commands, in a scratch repository with a mailman. This process stands in for a CLI."""
    with tempfile.TemporaryDirectory(prefix="am-") as scratch:
        root = Path(scratch).resolve()
        (root / "repo" / ".git").mkdir(parents=True)
        env = {name: value for name, value in os.environ.items() if name.upper() in _KEPT}
        env |= {"HOME": scratch, "AGENTMAIL_CONSOLE": "off", "AGENTMAIL_CACHE": str(root / "cache")}
        tmux = [shutil.which("tmux") or "tmux", "-S", str(root / "socket"), "-f", os.devnull]

        def agent(name: str, opener: str) -> dict[str, str]:
            if not in_tmux:
                return env | {"AGENTMAIL_NAME": name}
            shown = "#{socket_path},#{pid},0 #{pane_id}"
            command = [*tmux, opener, "-d", "-P", "-F", shown, "-n", name, "cat"]
            server, pane = subprocess.check_output(command, env=env, cwd=root / "repo", text=True).split()
            return env | {"TMUX": server, "TMUX_PANE": pane}

        def case(who: Mapping[str, str], *arguments: str) -> Case:
            return Case([str(binary), *arguments], who, root / "repo")

        def hook(name: str) -> Case:
            event = {"session_id": "timing", "cwd": str(root / "repo"), "hook_event_name": name, "prompt": "go on"}
            return case(carol, "hook", "claude")._replace(stdin=json.dumps(event).encode())

        try:
            alice, bob, carol = agent("alice", "new-session"), agent("bob", "new-window"), agent("carol", "new-window")
            for setting in (case(bob, "status", "work"), case(alice, "mailman", "--daemon")):
                setting.run()
            hook("SessionStart")._replace(expect=lambda output: b"carol" in output).run()
            yield {
                BASELINE: Case(BARE_PYTHON, env, root),
                "status": case(alice, "status", "work"),
                "send": case(alice, "send", "bob", "hello")._replace(expect=lambda output: b" sent" in output),
                "receive": case(bob, "receive")._replace(expect=lambda output: b"hello" in output),
                "receive --hook, no mail": case(bob, "receive", "--hook"),
                **{f"{name} hook, no mail": hook(name) for name in ("UserPromptSubmit", "PostToolUse", "Stop")},
            }
        finally:
            subprocess.run([binary, "mailman", "--stop"], env=env, cwd=root / "repo", capture_output=True)
            if in_tmux:
                subprocess.run([*tmux, "kill-server"], capture_output=True)
