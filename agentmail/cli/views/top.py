"""The board that `top` shows."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from agentmail import text
from agentmail.cli import output
from agentmail.cli.views import conversation
from agentmail.mail import display
from agentmail.mail.board import AgentRow, Board
from agentmail.system import keyboard

if TYPE_CHECKING:
    from rich.console import RenderableType

RECENT = 6
REFRESH = 0.5
_COLUMNS = ("AGENT", "STATUS", "UNREAD", "LAST READ", "WAKE")
_STATUS_STYLES = {"ready": "green", "work": "yellow", "offline": "red"}


def _age(seconds: float) -> str:
    for size, unit in ((86400, "d"), (3600, "h"), (60, "m")):
        if seconds >= size:
            return f"{seconds // size:.0f}{unit} ago"
    return f"{max(0, int(seconds))}s ago"


def _cells(board: Board, row: AgentRow) -> list[str]:
    read = "-" if row.last_read_at is None else _age(board.now - row.last_read_at / 1000)
    return [text.one_line(row.name), row.status or "-", str(row.unread), read, text.one_line(row.held or "")]


def _banner(board: Board) -> list[tuple[str, str]]:
    if board.mailman is None:
        lines = [("No mailman is running: start one with `agentmail mailman --daemon`", "bold red")]
    else:
        lines = [(f"Mailman running (PID: {board.mailman})", "green")]
    if link := board.relay:
        lines.append((text.one_line(link.line), "red" if link.fault else "green"))
    if board.unsent:
        lines.append((f"{board.unsent} message(s) in the outbox", "yellow"))
    if board.aborted is not None:
        lines.append((f"ABORTED: {text.one_line(board.aborted)}", "bold red"))
    return lines


def plain(board: Board) -> None:
    rows = [list(_COLUMNS), *(_cells(board, row) for row in board.agents)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows)
    output.say(*(line for line, _ in _banner(board)), "", *table)


def coloured(board: Board, room: int = 10**6) -> "RenderableType":
    """If the agents need more than `room` rows, those with unread mail come first."""
    from rich.console import Group
    from rich.table import Table
    from rich.text import Text

    fitting = max(1, room - len(banner := _banner(board)) - 4)
    shown = board.agents if len(board.agents) <= fitting else sorted(board.agents, key=lambda r: -r.unread)[:fitting]
    agents = Table(box=None, pad_edge=False, header_style="bold")
    agents.add_column(_COLUMNS[0], max_width=20, no_wrap=True)
    for title, width in zip(_COLUMNS[1:4], (7, 6, 9), strict=True):
        agents.add_column(title, min_width=width, no_wrap=True, justify="right" if title == "UNREAD" else "left")
    agents.add_column(_COLUMNS[4], overflow="fold")
    for row in shown:
        styles = (
            "bold cyan",
            _STATUS_STYLES.get(row.status or "", "dim"),
            "bold" if row.unread else "dim",
            "",
            "yellow",
        )
        agents.add_row(*map(Text, _cells(board, row), styles))
    rest = f"and {len(board.agents) - len(shown)} more" if len(shown) < len(board.agents) else ""
    recent = [
        Text.assemble(
            (conversation.local_time(each.envelope["timestamp"], "%H:%M:%S  "), "dim"),
            *conversation.parties(each),
            ("  " + text.one_line(" ".join(display.body(each.envelope)[:300].split())), ""),
            no_wrap=True,
            overflow="ellipsis",
        )
        for each in board.recent
    ]
    return Group(*(Text(*line) for line in banner), "", agents, Text(rest, "dim"), *recent)


def once(board: Board) -> None:
    from agentmail.cli.views import screen

    screen.show(screen.console(), coloured(board))


def live(look: Callable[[], Board]) -> None:
    """Until `q` or Ctrl-C."""
    from rich.live import Live

    from agentmail.cli.views import screen

    terminal = screen.console()
    with keyboard.keys(sys.stdin) as next_key, Live(console=terminal, screen=True, auto_refresh=False) as view:
        while True:
            view.update(coloured(look(), terminal.height), refresh=True)
            if next_key(REFRESH).lower() == "q":
                return
