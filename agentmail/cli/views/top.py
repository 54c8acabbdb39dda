"""The board in words, which `top` prints once, and from which its live screen is drawn."""

from collections import Counter

from agentmail import durations, text
from agentmail.cli import output
from agentmail.cli.views import columns
from agentmail.guard.teammates import listed
from agentmail.system.clock import parse_time
from agentmail.team.board import AgentRow, Board
from agentmail.wake.activity import STATES

Styled = tuple[str, str]

_MOST_OWED = 3
_STATE_STYLES = {
    "idle": "green",
    "busy": "yellow",
    "blocked": "bold red",
    "failed": "bold red",
    "waiting": "blue",
    "paused": "magenta",
}


def banner(board: Board, inbox_hint: str = "`agentmail inbox` reads it") -> list[Styled]:
    if board.mailman is None:
        lines = [("No mailman is running: start one with `agentmail mailman --daemon`", "bold red")]
    else:
        lines = [(f"Mailman running (PID: {board.mailman})", "green")]
    if link := board.relay:
        lines.append((link.line, "red" if link.fault else "green"))
    if board.unsent:
        lines.append((f"{board.unsent} message(s) in the outbox", "yellow"))
    if board.aborted is not None:
        lines.append((f"ABORTED: {board.aborted} (`agentmail abort --clear` lifts that)", "bold red"))
    if board.paused is not None:
        lines.append(("PAUSED" + (f": {board.paused}" if board.paused else ""), "bold magenta"))
    if board.for_the_person:
        lines.append((f"{board.for_the_person} message(s) for you: {inbox_hint}", "bold magenta"))
    lines += [(stall, "red") for stall in board.stalls]
    if collisions := _collisions(board):
        lines.append((f"Collision: {listed(collisions)}", "red"))
    return [(text.one_line(line), style) for line, style in lines]


def _collisions(board: Board) -> list[str]:
    parties: dict[str, set[str]] = {}
    for row in board.agents:
        for each in row.collisions:
            parties.setdefault(each["file"], set()).update([row.name, each["with"]])
    return [f"{file} ({' and '.join(sorted(agents))})" for file, agents in sorted(parties.items())]


def tally(board: Board) -> str:
    counts = Counter(row.state for row in board.agents)
    return ", ".join(f"{counts[state]} {state}" for state in STATES if counts[state]) or "no agents yet"


def _detail(row: AgentRow) -> str | None:
    return f"{row.detail} for {row.asks_for}" if row.asks_for else row.detail


def cells(board: Board, row: AgentRow) -> dict[str, Styled]:
    since = parse_time(row.since)
    held = f"mail waits: {row.held}" if row.held and not row.detail else None
    edits = row.files and f"edits {listed(row.files)}"
    reserved = row.reserved and f"reserved {listed(row.reserved)}"
    note = "; ".join(each for each in (_detail(row), row.doing, held, edits, reserved) if each)
    return {
        "AGENT": (row.name, "bold cyan"),
        "STATE": (row.state, _STATE_STYLES.get(row.state, "dim")),
        "FOR": (durations.spelled(board.now - since) if since else "-", ""),
        "UNREAD": (str(row.unread), "bold" if row.unread else "dim"),
        "OWES": (str(len(row.owes)), "bold" if row.owes else "dim"),
        "NOTE": (note, ""),
    }


def particulars(row: AgentRow) -> list[tuple[str, str]]:
    """Return what is known of an agent beyond its cells, each with a label."""
    known = [
        (row.state.capitalize(), _detail(row)),
        ("Doing", row.doing),
        ("Its mail waits", row.held),
        *(("Owes", each) for each in row.owes[:_MOST_OWED]),
        ("Owes", f"{len(row.owes) - _MOST_OWED} more" if row.owes[_MOST_OWED:] else ""),
        ("Edits", listed(row.files)),
        ("Reserved", listed(row.reserved)),
    ]
    return [(label, content) for label, content in known if content]


def plain(board: Board) -> None:
    rows = [cells(board, row) for row in board.agents]
    table = [list(rows[0]), *([content for content, _ in row.values()] for row in rows)] if rows else [["No agents"]]
    output.say(*(line for line, _ in banner(board)), "", *columns.aligned(table))
