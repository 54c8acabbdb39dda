"""Run the tests. Arguments go to pytest. With none and CI set, lines and branches are each held to 90%."""

import json
import os
import shutil
import subprocess
import sys

from workshop import WINDOWS, WORK, allow_user_namespaces, call, from_conda_forge, need, offline_as_root, python

FLOOR = 90
# These cannot be imported elsewhere. tests/console runs them, on Windows and in the `wine` task.
WINDOWS_ONLY = "*/system/windows_*.py,*/terminals/windows/console.py,*/terminals/windows/console_visitor.py"


def _provide_a_new_git() -> None:
    """One test needs the reftable format of git 2.45. All the others keep to the machine's own git."""
    usage = subprocess.run(["git", "init", "-h"], capture_output=True, text=True)
    if "--ref-format" not in usage.stdout + usage.stderr:
        os.environ["PYTEST_NEW_GIT"] = str(from_conda_forge("git", "git=2.56"))


def run(arguments: list[str]) -> None:
    if not WINDOWS:
        need(tmux="tmux", git="git", openssl="openssl", node="nodejs", **{"nats-server": "nats-server"})
    if sys.platform == "linux":
        need(strace="strace", dunst="dunst", Xvfb="xvfb", **{"dbus-daemon": "dbus", "notify-send": "libnotify-bin"})
    if os.environ.get("CI") and not WINDOWS:
        _provide_a_new_git()
    allow_user_namespaces()
    if arguments or not os.environ.get("CI"):  # measuring coverage in every process doubles the time
        call(*offline_as_root(), python(), "-m", "pytest", *(arguments or ["-q", "-n", "3"]))
        return
    data = WORK / "coverage"
    shutil.rmtree(data, ignore_errors=True)
    data.mkdir(parents=True)
    coverage = (python(), "-m", "coverage")
    call(*offline_as_root(), *coverage, "run", "-m", "pytest", "-q", "-n", "3")
    call(*coverage, "combine", "--quiet")
    omitted = () if WINDOWS else (f"--omit={WINDOWS_ONLY}",)
    call(*coverage, "report", *omitted)
    call(*coverage, "json", "--quiet", *omitted, "-o", data / "report.json")
    totals = json.loads((data / "report.json").read_text())["totals"]
    lines = 100 * totals["covered_lines"] / totals["num_statements"]
    branches = 100 * totals["covered_branches"] / totals["num_branches"]
    print(f"covered: {lines:.1f}% of lines, {branches:.1f}% of branches")
    if min(lines, branches) < FLOOR and sys.platform == "linux":  # elsewhere some tests cannot run
        sys.exit(f"error: coverage is under {FLOOR}%")
