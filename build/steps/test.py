"""Run the tests, holding lines and branches each to 90%. Arguments go to pytest instead."""

import json
import shutil
import sys

from workshop import WINDOWS, WORK, call, need, python

FLOOR = 90


def run(arguments: list[str]) -> None:
    if not WINDOWS:
        need(tmux="tmux", git="git")
    if arguments:
        call(python(), "-m", "pytest", *arguments)
        return
    data = WORK / "coverage"
    shutil.rmtree(data, ignore_errors=True)
    data.mkdir(parents=True)
    coverage = (python(), "-m", "coverage")
    call(*coverage, "run", "-m", "pytest", "-q", "-n", "3")
    call(*coverage, "combine", "--quiet")
    call(*coverage, "report")
    call(*coverage, "json", "--quiet", "-o", data / "report.json")
    totals = json.loads((data / "report.json").read_text())["totals"]
    lines = 100 * totals["covered_lines"] / totals["num_statements"]
    branches = 100 * totals["covered_branches"] / totals["num_branches"]
    print(f"covered: {lines:.1f}% of lines, {branches:.1f}% of branches")
    if min(lines, branches) < FLOOR and sys.platform == "linux":  # elsewhere some tests cannot run
        sys.exit(f"error: coverage is under {FLOOR}%")
