"""Run the real agent CLIs against a scripted model: [--oldest | --newest], then [--short] or arguments for pytest."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from workshop import BINARY, ROOT, WINDOWS, WORK, allow_user_namespaces, call, from_conda_forge, need, offline, python

from steps import binary

PINS = ROOT / "build" / "agent-clis.txt"
REPORT = WORK / "agents.xml"
OLDEST_NODE = 24
TESTS_FAILED = 1  # pytest's exit code
TOO_SLOW = "tests.real_agents.real_team.TooSlow:"
WITH_INSTALL_SCRIPTS = ("@anthropic-ai/claude-code", "opencode-ai")
"""These put their native program in place. No other package's script is run."""
SHORT = (
    "test_an_idle_agent_gets_its_mail_once",
    "test_a_draft_is_left_as_it_is",
    "test_a_message_passes_through_every_cli",
    "test_storm.py",
    "test_bystanders.py",
    "test_under_run.py",
    "test_users_rules.py",
    "test_recipes.py",
)
"""These hold each CLI to the three promises and to the user's own rules, in about a third of the time."""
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


def _packages(which: str) -> list[str]:
    """Return each CLI's package, at its pinned, oldest or newest version."""
    packages = []
    for name, package, version in map(str.split, PINS.read_text().splitlines()):
        if which == "oldest":
            source = f"from agentmail import clis; print(clis.named({name!r}).oldest)"
            version = subprocess.check_output([python(), "-c", source], text=True).strip()
        elif which == "newest":
            version = subprocess.check_output(["npm", "view", f"{package}@latest", "version"], text=True).strip()
        packages.append(f"{package}@{version}")
    return packages


def _install(folder: Path, packages: list[str]) -> Path:
    stamp, wanted = folder / "installed", "\n".join(packages) + "\n"
    if not stamp.exists() or stamp.read_text() != wanted:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        flags = ("--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock")
        call("npm", "install", "--prefix", folder, *flags, *packages)
        with tempfile.TemporaryDirectory() as home:  # a script may run its CLI
            alone = (shutil.which("env") or "env", "-i", f"HOME={home}", f"PATH={os.environ['PATH']}")
            call(*offline(), *alone, "npm", "rebuild", *WITH_INSTALL_SCRIPTS, cwd=folder)
        for ripgrep in folder.glob("node_modules/@qwen-code/qwen-code/vendor/ripgrep/*/rg"):
            ripgrep.chmod(0o755)
        stamp.write_text(wanted)
    return folder / "node_modules" / ".bin"


def installed(which: str) -> dict[str, str]:
    """Install the CLIs, and return the variables by which the tests find them."""
    need(tmux="tmux", git="git")
    _need_node()
    folder = WORK / ("agent-clis" if which == "pinned" else f"agent-clis-{which}")
    return {"PYTEST_AGENT_CLIS": str(_install(folder, _packages(which))), "PYTEST_AGENT_VERSIONS": which}


def run_suite(command: list[str], variables: dict[str, str], report: Path) -> None:
    """Run the tests two at a time. If all that failed were only too slow, run those again alone."""
    try:
        call(*command, "-n", "2", f"--junitxml={report}", env=variables)
    except subprocess.CalledProcessError as error:
        if error.returncode != TESTS_FAILED:
            raise
        failures = [each for each in ElementTree.parse(report).iter() if each.tag in ("failure", "error")]
        if not all(each.get("message", "").startswith(TOO_SLOW) for each in failures):
            raise
        print("warning: two CLIs at once can starve each other, so the tests that were too slow now run alone")
        call(*command, "--last-failed", "--last-failed-no-failures=none", env=variables)


def run(arguments: list[str]) -> None:
    if WINDOWS:
        sys.exit("error: this task needs tmux; run it on Linux or macOS")
    which = next((each for each in ("oldest", "newest") if f"--{each}" in arguments), "pinned")
    arguments = [each for each in arguments if each != f"--{which}"]
    need(jq="jq", **PEOPLES_PROGRAMS)
    if sys.platform == "linux":
        need(bwrap="bubblewrap", socat="socat")  # Claude Code's sandbox
    allow_user_namespaces()  # the sandboxes are made of them
    binary.refresh()
    variables = installed(which)
    command = [*offline(), str(python()), "-m", "pytest", f"--binary={BINARY}", "tests/real_agents"]
    if arguments == ["--short"]:
        run_suite([*command, "-q", "-k", " or ".join(SHORT)], variables, REPORT)
    elif arguments:
        call(*command, *arguments, env=variables)
    else:
        run_suite([*command, "-q"], variables, REPORT)
