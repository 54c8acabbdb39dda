"""The terms in which an adapter says what its CLI's screen shows."""

import re
from typing import NamedTuple

from agentmail.terminals.base import Screen
from agentmail.terminals.cells import Row

BUSY = "it is busy"
DIALOG = "a dialog or a menu is open"
STARTING = "it is starting"


class Input(NamedTuple):
    top: int
    text: str
    """What it holds. A suggestion is nothing."""
    empty: bool
    obstacle: str = ""


def _is_rule(row: Row) -> bool:
    return row.text.startswith("──") and row.text.endswith("─")


def between_rules(rows: list[Row], screen: Screen, prompt: str) -> tuple[Input, list[str]] | None:
    """Find an input with a rule above and below it, and the rows of the footer."""
    top = next((y + 1 for y in range(screen.cursor_y - 1, -1, -1) if _is_rule(rows[y])), None)
    end = next((y for y in range(screen.cursor_y + 1, len(rows)) if _is_rule(rows[y])), None)
    if top is None or end is None or rows[top].text[:2].rstrip() != prompt:
        return None
    empty = end == top + 1 and screen.cursor_x == 2 and rows[top].is_suggestion(2)
    text = "" if empty else "\n".join(row.text[2:] for row in rows[top:end])
    return Input(top, text, empty), [row.text for row in rows[end + 1 :] if row.text]


def last_at_margin(rows: list[str], *, margin: int = 0, skip: int = 0) -> str:
    """Return the last row above the input's two rules that starts at the left margin, but for `skip` rows there."""
    rules = [y for y, row in enumerate(rows) if row.startswith("──")]
    above = rows[: max(0, rules[-2] - skip)] if len(rules) > 1 else []
    return next((row for row in reversed(above) if row[: margin + 1].strip()), "")


def api_error(row: str, pattern: str) -> str:
    """Name the error if the row matches. The name has its HTTP status, and none of the screen's words."""
    if not re.match(pattern, row):
        return ""
    status = re.search(r"\b[45]\d\d\b(?!s)", row)
    return f"an API error ({status[0]})" if status else "an API error or a limit"
