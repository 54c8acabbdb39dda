"""The README's picture of `top`, with real CLIs on a scripted model. It takes the binary."""

import sys
import time
from io import StringIO
from pathlib import Path

import pytest
from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from tests.real_agents.conftest import opened
from tests.real_agents.spawning import spawn, tmux
from tests.real_agents.steps import Shell
from tests.support.team import eventually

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

COLUMNS = 100
FOLDER = "~/src/shop"

with pytest.MonkeyPatch.context() as patch, opened(patch, Path(sys.argv[1]).resolve()) as team:
    team.free_the_worktrees_names()
    team.set_up()
    (team.store / "mailboxes" / "boss").rmdir()
    team.model.on("Show the total", "The page needs the new route first.")
    team.model.on("Add GET /cart/total", Shell("npm install decimal.js"))
    spawn(team, "codex", "web", "--worktree")
    spawn(team, "claude", "lead")
    spawn(team, "claude", "api", "--worktree")
    first = team.send("lead", "api", "--task", "Add GET /cart/total.")
    team.send("lead", "web", "--task", "Show the total on the cart page.", "--after", first)
    team.send("lead", "@user", "Should the total include shipping?")
    time.sleep(12)
    top = ["env", "-u", "TMUX", *team.command, "top"]
    team.window("top", top, server="person", opener=["new-session", "-x", COLUMNS, "-y", 26])
    eventually(lambda: "AGENT" in team.screen("top"))
    team.on_pane("top", "send-keys", "Down")
    eventually(lambda: "Do you want to proceed?" in team.screen("top"))
    screen = team.on_pane("top", "capture-pane", "-p", "-e").rstrip()
    shorter_by = len(str(team.repo)) - len(FOLDER)
    screen = screen.replace(f"{team.repo}/.worktrees/api ─", f"{FOLDER}/.worktrees/api ─" + "─" * shorter_by)
    assert str(team.root) not in screen
    tmux("kill-server")

console = Console(record=True, width=COLUMNS, file=StringIO(), color_system="truecolor")
console.print(Text.from_ansi(screen))
picture = console.export_svg(title="agentmail top", theme=MONOKAI, code_format=TEMPLATE, unique_id="top")
(ROOT / "docs" / "top.svg").write_text(picture, encoding="utf-8")
