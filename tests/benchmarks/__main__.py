"""python -m tests.benchmarks EXECUTABLE [--write] [PART...]: print the table, and with --write put it in the docs."""

import importlib
import re
import sys
import tempfile
from pathlib import Path

PARTS = (
    *("wakes", "calls", "commands", "archive", "hooks", "guard"),
    *("tasks", "light", "claude", "spawn", "footprint", "run", "relay"),
)
DOCS = Path(__file__).resolve().parents[2] / "docs"

tempfile.gettempdir()  # it is chosen once, and a part gives TMPDIR a folder that it then removes
executable, *words = sys.argv[1:]
write, parts = "--write" in words, [word for word in words if word != "--write"]
if set(parts) - set(PARTS) or (write and parts):
    sys.exit(f"error: give --write, or some of {', '.join(PARTS)}")
rows, missed = ["| | target | measured | |", "|---|---|---|---|"], 0
print(*rows, sep="\n")
for part in parts or PARTS:
    options = {"picture": DOCS / "reference" / "history.svg"} if write and part == "commands" else {}
    measure = importlib.import_module(f"tests.benchmarks.{part}").measure
    for what, target, measured, met in measure([str(Path(executable).resolve())], **options):
        missed += met is False
        verdict = {True: "met", False: "**missed**", None: ""}[met]
        rows.append(f"| {what} | {target} | {measured} | {verdict} |")
        print(rows[-1], flush=True)
print(f"\n{missed} of {len(rows) - 2} targets missed")
if write:
    page = DOCS / "reference" / "figures.md"
    page.write_text(re.sub(r"(?m)^\| \| target .*\n(\|.*\n)*", lambda _: "\n".join(rows) + "\n", page.read_text()))
