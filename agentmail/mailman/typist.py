"""The typed wake: look, paste, look, press Enter, look."""

import time
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from agentmail.system import tty
from agentmail.terminals.base import Address, Terminal
from agentmail.wake import WAKE_LINE, screen
from agentmail.wake.screen import Reading, Verdict

BEFORE_ENTER = 0.05  # an Enter on the heels of a paste is taken for part of it
FOR_ECHO = 1.0
FOR_SUBMIT = 0.7
FOR_READ = 0.1
ENTERS = 3


class Result(Enum):
    TYPED = auto()
    NOTICED = auto()
    HELD = auto()
    UNECHOED = auto()
    FAILED = auto()
    NO_PANE = auto()
    NEEDLESS = auto()


class Outcome(NamedTuple):
    result: Result
    reason: str = ""


def wake(
    terminal: Terminal,
    pane: Address,
    wanted: Callable[[], bool],
    *,
    notice_only: bool,
    may_paste: bool,
    agents_only: bool,
) -> Outcome:
    """`wanted` is asked at the last moment before anything reaches the pane."""
    seen = terminal.look(pane)
    reading = screen.read(seen)
    if agents_only and not reading.agent:
        return Outcome(Result.NO_PANE)
    if notice_only:
        reading = Reading(Verdict.NOTICE, "the setting wake is notice")
    if reading.verdict is Verdict.TYPE and not may_paste:
        reading = Reading(Verdict.NOTICE, "the pane does not show what is typed")
    if reading.verdict is Verdict.HOLD:
        return Outcome(Result.HELD, reading.reason)
    if not wanted():
        return Outcome(Result.NEEDLESS)
    if reading.verdict is Verdict.NOTICE:
        terminal.notice(pane, seen, WAKE_LINE)
        return Outcome(Result.NOTICED, reading.reason)
    if reading.verdict is Verdict.TYPE:
        terminal.paste(pane, WAKE_LINE)
        reading = _watch(terminal, pane, lambda now: now.has_line, BEFORE_ENTER, FOR_ECHO)
        if reading.verdict is Verdict.TYPE:
            return Outcome(Result.UNECHOED, "the pane did not show the line")
    outcome = _submit(terminal, pane, reading)
    if outcome.result is Result.TYPED and screen.falls_to_a_shell(seen):
        time.sleep(FOR_READ)
        if tty.withdraw(seen.tty, len(WAKE_LINE) + 1):
            return Outcome(Result.UNECHOED, "its program did not read the line, so it was taken back")
    return outcome


def _submit(terminal: Terminal, pane: Address, reading: Reading) -> Outcome:
    for _ in range(ENTERS):
        if reading.verdict is not Verdict.SUBMIT:
            return Outcome(Result.HELD, reading.reason)
        terminal.press_enter(pane)
        reading = _watch(terminal, pane, lambda now: not now.has_line, 0.02, FOR_SUBMIT)
        if not reading.has_line:
            return Outcome(Result.TYPED)
    return Outcome(Result.FAILED, f"the line is still in its input after {ENTERS} presses of Enter")


def _watch(
    terminal: Terminal, pane: Address, settled: Callable[[Reading], bool], pause: float, limit: float
) -> Reading:
    deadline = time.monotonic() + limit
    while True:
        time.sleep(pause)
        reading = screen.read(terminal.look(pane))
        if settled(reading) or time.monotonic() >= deadline:
            return reading
        pause = min(pause * 1.5, 0.2)
