"""How each agent CLI draws its input. A profile finds the input around the cursor, or says that there is none."""

import re
from collections.abc import Callable
from typing import NamedTuple

from agentmail.mailman.cells import Row
from agentmail.terminals.pane import Screen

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


def _between_rules(rows: list[Row], screen: Screen, prompt: str) -> tuple[Input, list[str]] | None:
    """An input with a rule above and below it, and the rows of the footer."""
    top = next((y + 1 for y in range(screen.cursor_y - 1, -1, -1) if _is_rule(rows[y])), None)
    end = next((y for y in range(screen.cursor_y + 1, len(rows)) if _is_rule(rows[y])), None)
    if top is None or end is None or rows[top].text[:2].rstrip() != prompt:
        return None
    empty = end == top + 1 and screen.cursor_x == 2 and rows[top].is_suggestion(2)
    text = "" if empty else "\n".join(row.text[2:] for row in rows[top:end])
    return Input(top, text, empty), [row.text for row in rows[end + 1 :] if row.text]


def _above(rows: list[Row], top: int, count: int) -> list[str]:
    return [row.text for row in rows[:top] if row.text][-count:]


def claude(rows: list[Row], screen: Screen) -> Input | None:
    if not (boxed := _between_rules(rows, screen, "❯")):
        return None
    found, footer = boxed
    prompt, above = rows[found.top].looks[0], _above(rows, found.top, 9)
    # A custom status line hides the hint. The prompt still turns grey, and a spinner's row is the last at the margin.
    margin = next((row for row in reversed(above[:-1]) if row[0] != " "), "")
    if "esc to interrupt" in " ".join(footer) or prompt.grey or prompt.dim or re.match(r"[·✢✳✶✻✽*] [^·]*…", margin):
        return found._replace(obstacle=BUSY)
    if any("clear your message to answer" in row for row in above[-3:]):
        return found._replace(obstacle=DIALOG)
    return found


def codex(rows: list[Row], screen: Screen) -> Input | None:
    if not (boxed := _between_rules(rows, screen, "›")):
        return None
    found, footer = boxed
    working = any(re.match(r"[•◦] .*\(\d[\dhms ]* • esc to", row) for row in _above(rows, found.top, 4))
    if working or re.match(r"[⠀-⣿] ", screen.title) or "esc to interrupt" in " ".join(footer[-1:]):
        return found._replace(obstacle=BUSY)
    if "Action Required" in screen.title[:24]:
        return found._replace(obstacle=DIALOG)
    # It paints a prompt before it knows whether to ask for trust, and names its model and folder only afterwards.
    if len(footer) < 2 and (screen.job is None or screen.job.age < 60):
        return found._replace(obstacle=STARTING)
    return found


_GEMINI_HINTS = ("Type your message or @path/to/file", "Press 'Esc' for NORMAL mode.", "Press 'i' for INSERT mode.")


def gemini(rows: list[Row], screen: Screen) -> Input | None:
    top, end = screen.cursor_y, screen.cursor_y + 1
    while top and rows[top].text[:3].strip() == "":
        top -= 1
    # `*` is the prompt when every tool is approved, and `!` that of its shell.
    if not re.match(r" [>*]( |$)", rows[top].text) or screen.cursor_visible or screen.cursor_x < 3:
        return None
    while end < len(rows) and rows[end].text.startswith("   "):
        end += 1
    text = " ".join(row.text[3:].strip() for row in rows[top:end])
    empty = (screen.cursor_y, screen.cursor_x) == (top, 3) and rows[top].text[3:5] == "  " and text in _GEMINI_HINTS
    found = Input(top, "" if empty else text, empty)
    if screen.title.startswith("✋"):
        return found._replace(obstacle=DIALOG)
    if screen.title.startswith(("✦", "⏲")) or "(esc to cancel," in " ".join(map(str.strip, _above(rows, top, 6))):
        return found._replace(obstacle=BUSY)
    return found


PROFILES: dict[str, Callable[[list[Row], Screen], Input | None]] = {"claude": claude, "codex": codex, "gemini": gemini}
