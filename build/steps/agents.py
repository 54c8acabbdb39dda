"""Run the real Claude Code, Codex and Gemini CLI with the binary, against a scripted model. Arguments go to pytest."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from workshop import BINARY, ROOT, WINDOWS, WORK, allow_user_namespaces, call, need, python

from steps import binary

PINS = ROOT / "build" / "agent-clis.txt"
FOLDER = WORK / "agent-clis"
OLDEST_NODE = 20
PEOPLES_PROGRAMS = {
    **{name: name for name in ("sqlite3", "gdb", "fzf", "bc", "ed", "vim", "less", "perl")},
    "psql": "postgresql-client",
    "top": "procps",
    "ssh-keygen": "openssh-client",
}


def _install() -> Path:
    stamp, wanted = FOLDER / "installed", PINS.read_text()
    if not stamp.exists() or stamp.read_text() != wanted:
        shutil.rmtree(FOLDER, ignore_errors=True)
        FOLDER.mkdir(parents=True)
        call("npm", "install", "--prefix", FOLDER, "--no-audit", "--no-fund", "--no-package-lock", *wanted.split())
        stamp.write_text(wanted)
    return FOLDER / "node_modules" / ".bin"


def _offline() -> list[str]:
    """The start of a command that can reach nothing but loopback, where the system allows that."""
    start = ["unshare", "--net", *([] if getattr(os, "geteuid", int)() == 0 else ["--map-root-user"])]
    start += [sys.executable, str(ROOT / "build" / "with_loopback.py")]
    if shutil.which("unshare") and not subprocess.run([*start, sys.executable, "-V"], capture_output=True).returncode:
        return start
    print("note: no network namespace can be had here, so only their settings keep the CLIs on loopback")
    return []


def run(arguments: list[str]) -> None:
    if WINDOWS:
        sys.exit("error: this task needs tmux; run it on Linux or macOS")
    need(tmux="tmux", git="git", node="nodejs", npm="npm")
    need(**PEOPLES_PROGRAMS)
    allow_user_namespaces()  # Codex's sandbox is made of them
    version = subprocess.run(["node", "--version"], capture_output=True, text=True, check=True).stdout.strip()
    if int(version.lstrip("v").split(".")[0]) < OLDEST_NODE:
        sys.exit(f"error: the agent CLIs need Node {OLDEST_NODE} or later, and this is {version}")
    binary.run([])
    tests = (
        str(python()),
        "-m",
        "pytest",
        f"--binary={BINARY}",
        "tests/real_agents",
        *(arguments or ["-q", "-n", "2"]),
    )
    call(*_offline(), *tests, env={"PYTEST_AGENT_CLIS": str(_install())})
