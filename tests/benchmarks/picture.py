"""The README's picture of `top` and its short exchange, both from the running program, with stand-in agents."""

import re
import time
from io import StringIO
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from tests.benchmarks.rig import scratch_team, start_mailman
from tests.support.team import COMMAND, eventually

ROOT = Path(__file__).resolve().parents[2]
# rich's own template fetches a font.
TEMPLATE = """<svg class="rich-terminal" viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font-family: Menlo, Consolas, "DejaVu Sans Mono", monospace; font-size: {char_height}px; }}
.{unique_id}-title {{ font-size: 18px; font-weight: bold; font-family: sans-serif; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}<g class="{unique_id}-matrix">{matrix}</g></g>
</svg>
"""

with scratch_team() as team:
    team.agents("lead", "backend", "reviewer", "docs")
    for name in team.panes:
        team.ok(name, "status", "ready")
        team.ok(name, "receive")
    start_mailman(team, COMMAND, "lead")
    question = team.send("lead", "backend", "Which port does the API use?")
    eventually(lambda: team.wakes("backend"))
    team.drain("backend")
    team.ok("backend", "reply", question, "8080. I am moving it to config.toml.")
    team.ok("backend", "status", "work")
    eventually(lambda: team.wakes("lead"))
    team.drain("lead")
    team.on_pane("reviewer", "send-keys", "explain the retry logic in")
    team.send("lead", "reviewer", "Please review src/auth.py.")
    team.send("lead", "backend", "Run the migrations when you are done.")
    time.sleep(2)
    top = ["env", "-u", "TMUX", *COMMAND, "top"]
    team.window("top", top, server="person", opener=["new-session", "-x", 80, "-y", 24])
    eventually(lambda: "AGENT" in team.screen("top"))
    screen = team.on_pane("top", "capture-pane", "-p", "-e").rstrip()
    exchange = team.ok(None, "log", "--thread", question).out

console = Console(record=True, width=80, file=StringIO(), color_system="truecolor")
console.print(Text.from_ansi(screen))
picture = console.export_svg(title="agentmail top", theme=MONOKAI, code_format=TEMPLATE, unique_id="top")
(ROOT / "docs" / "top.svg").write_text(picture, encoding="utf-8")
readme = (ROOT / "README.md").read_text(encoding="utf-8")
readme, found = re.subn(r"(?s)(```text\n\$ agentmail log).*?```", lambda start: f"{start[1]}\n{exchange}```", readme)
assert found == 1
(ROOT / "README.md").write_text(readme, encoding="utf-8")
