"""The README's picture of `top`, from the running program, with stand-in agents."""

import time
from io import StringIO
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from tests.benchmarks.rig import scratch_team, start_mailman
from tests.support.clis import Cli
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
    team.agents("lead", "web")
    start_mailman(team, COMMAND, "lead")
    api = Cli(team, "codex", env={"AGENTMAIL_NAME": "api"})
    api.hook("prompt")
    team.ok("lead", "status", "work")
    team.ok("web", "status", "work", "--doing", "the cart page")
    team.send("lead", "web", "--task", "Show the total on the cart page.")
    team.drain("web")
    api.hook("dialog")
    team.start("lead", "ask", "api", "Which field holds the total?")
    eventually(lambda: team.unread("api"))
    team.send("web", "@user", "Should the total include shipping?")
    time.sleep(5)
    top = ["env", "-u", "TMUX", *COMMAND, "top"]
    team.window("top", top, server="person", opener=["new-session", "-x", 80, "-y", 17])
    eventually(lambda: "AGENT" in team.screen("top"))
    screen = team.on_pane("top", "capture-pane", "-p", "-e").rstrip()

console = Console(record=True, width=80, file=StringIO(), color_system="truecolor")
console.print(Text.from_ansi(screen))
picture = console.export_svg(title="agentmail top", theme=MONOKAI, code_format=TEMPLATE, unique_id="top")
(ROOT / "docs" / "top.svg").write_text(picture, encoding="utf-8")
