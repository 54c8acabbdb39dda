"""Run the real agent CLIs with the binary, against a scripted model: [--short], or arguments for pytest."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from workshop import BINARY, ROOT, WINDOWS, WORK, allow_user_namespaces, call, from_conda_forge, need, offline, python

from steps import binary

PINS = ROOT / "build" / "agent-clis.txt"
FOLDER = WORK / "agent-clis"
OLDEST_NODE = 24
TESTS_FAILED = 1  # pytest's exit code
WITH_INSTALL_SCRIPTS = ("@anthropic-ai/claude-code", "opencode-ai")
"""These put their native program in place. No other package's script is run."""
SHORT = (
    "test_an_idle_agent_gets_its_mail_once",
    "test_a_draft_is_left_as_it_is",
    "test_a_message_passes_through_every_cli",
    "test_storm.py",
    "test_bystanders.py",
    "test_under_run.py",
)
"""These hold each CLI to the three promises, in about a third of the time."""
PEOPLES_PROGRAMS = {
    **{name: name for name in ("sqlite3", "gdb", "fzf", "bc", "ed", "vim", "less", "perl")},
    "psql": "postgresql-client",
    "top": "procps",
    "ssh-keygen": "openssh-client",
}


def _need_node() -> None:
    """Have a Node on PATH that is new enough, from conda-forge if the machine has none."""
    if shutil.which("node") and shutil.which("npm"):
        version = subprocess.run(["node", "--version"], capture_output=True, text=True, check=True).stdout
        if int(version.lstrip("v").split(".")[0]) >= OLDEST_NODE:
            return
    folder = from_conda_forge("node", f"nodejs={OLDEST_NODE}")
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"


def _install() -> Path:
    stamp, wanted = FOLDER / "installed", PINS.read_text()
    if not stamp.exists() or stamp.read_text() != wanted:
        shutil.rmtree(FOLDER, ignore_errors=True)
        FOLDER.mkdir(parents=True)
        flags = ("--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock")
        call("npm", "install", "--prefix", FOLDER, *flags, *wanted.split())
        with tempfile.TemporaryDirectory() as home:  # a script may run its CLI
            alone = (shutil.which("env") or "env", "-i", f"HOME={home}", f"PATH={os.environ['PATH']}")
            call(*offline(), *alone, "npm", "rebuild", *WITH_INSTALL_SCRIPTS, cwd=FOLDER)
        for ripgrep in FOLDER.glob("node_modules/@qwen-code/qwen-code/vendor/ripgrep/*/rg"):
            ripgrep.chmod(0o755)
        stamp.write_text(wanted)
    return FOLDER / "node_modules" / ".bin"


def run(arguments: list[str]) -> None:
    if WINDOWS:
        sys.exit("error: this task needs tmux; run it on Linux or macOS")
    need(tmux="tmux", git="git")
    _need_node()
    need(**PEOPLES_PROGRAMS)
    allow_user_namespaces()  # Codex's sandbox is made of them
    binary.refresh()
    command = (*offline(), str(python()), "-m", "pytest", f"--binary={BINARY}", "tests/real_agents")
    pytest = partial(call, *command, env={"PYTEST_AGENT_CLIS": str(_install())})
    if arguments not in ([], ["--short"]):
        pytest(*arguments)
        return
    chosen = ("-k", " or ".join(SHORT)) if arguments else ()
    try:
        pytest("-q", "-n", "2", *chosen)
    except subprocess.CalledProcessError as error:
        if error.returncode != TESTS_FAILED:
            raise
        print("warning: two CLIs at once can starve each other, so the tests that failed above now run alone")
        pytest("-q", "--last-failed", "--last-failed-no-failures=none", *chosen)
