"""What a pane's screen allows: a function from a screen to a verdict with its reason."""

import re
from enum import Enum, auto
from typing import NamedTuple

from agentmail.terminals.pane import Screen

# One line for every wake. It holds nothing that a sender wrote, and nothing that a shell would act on.
WAKE_LINE = 'Check your agentmail: run "agentmail receive --all" in your shell'

_SHELLS = "sh bash zsh fish dash ash ksh mksh csh tcsh nu xonsh elvish pwsh powershell cmd"
_EDITORS_AND_PAGERS = "vi vim nvim view nano pico emacs hx kak micro ed less more most man"
_GATEWAYS = "ssh mosh-client telnet sudo su doas passwd tmux screen"
_FOR_PEOPLE = frozenset(f"{_SHELLS} {_EDITORS_AND_PAGERS} {_GATEWAYS}".split())
_STYLE = re.compile(r"\x1b\[[0-9;:]*m|\x1b\].*?(?:\x07|\x1b\\)")
_PROMPT = re.compile(r"[^<>❯›]{0,40}[>❯›]+")
_QUESTION = re.compile(r"\?\s*$|[\[(]y(es)?/no?[\])/]|\b(enter|esc) to (confirm|cancel|continue)", re.IGNORECASE)
_BUSY = re.compile(r"\besc to (interrupt|cancel)\b", re.IGNORECASE)


class Verdict(Enum):
    TYPE = auto()
    SUBMIT = auto()
    """Our line stands alone in the input."""
    HOLD = auto()
    NOTICE = auto()


class Reading(NamedTuple):
    verdict: Verdict
    reason: str = ""
    has_line: bool = False
    """Whether our line is in the input, alone or not."""


def _squash(text: str) -> str:
    return "".join(text.split())


def _is_prompt(text: str) -> bool:
    return not text.strip() or bool(_PROMPT.fullmatch(text.strip()))


def _line_in_input(rows: list[str], screen: Screen) -> tuple[int, str, str] | None:
    """The row where our line starts and the text on each side of it, if it reaches the cursor's row by wrapping."""
    line = _squash(WAKE_LINE)
    if rows[screen.cursor_y].strip():
        for top in range(screen.cursor_y, -1, -1):
            before, found, after = _squash("".join(rows[top : screen.cursor_y + 1])).partition(line)
            if found:
                return top, before, after
            if top and len(rows[top - 1]) < screen.width - 1:
                break
    return None


def read(screen: Screen) -> Reading:
    if (program := screen.command.lower().lstrip("-").removesuffix(".exe")) in _FOR_PEOPLE:
        return Reading(Verdict.NOTICE, f"{program} is running")
    rows = [_STYLE.sub("", row).rstrip() for row in screen.rows] + [""] * (screen.cursor_y + 1 - len(screen.rows))
    ours = _line_in_input(rows, screen)
    top = ours[0] if ours else screen.cursor_y
    above = next((row for row in reversed(rows[:top]) if row), "")
    row = rows[screen.cursor_y]
    if screen.in_mode:
        reason = "the pane is in copy mode"
    elif any(_BUSY.search(each) for each in [above, *rows[screen.cursor_y :]]):
        reason = "it is busy, or a dialog is open"
    elif _QUESTION.search(above) or (not ours and _QUESTION.search(row)):
        reason = "it is asking a question"
    elif ours and _is_prompt(ours[1]) and not ours[2]:
        return Reading(Verdict.SUBMIT, has_line=True)
    elif ours or not _is_prompt(row) or screen.cursor_x < len(row):
        reason = "its input is not empty"
    elif not row and (screen.cursor_x or not screen.cursor_visible):
        reason = "it shows no prompt"
    else:
        return Reading(Verdict.TYPE)
    return Reading(Verdict.HOLD, reason, bool(ours))
