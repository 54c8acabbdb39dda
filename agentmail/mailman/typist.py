"""The typed wake: look, paste, look, press Enter, look."""

import time
from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from agentmail.system import tty
from agentmail.terminals.base import Address, Terminal
from agentmail.wake import WAKE_LINE, screen
from agentmail.wake.screen import KnownAgents, Reading, Verdict

BEFORE_ENTER = 0.05  # an Enter on the heels of a paste is taken for part of it
FOR_ECHO = 1.0
FOR_SUBMIT = 0.7
FOR_READ = 0.1
ENTERS = 3


class Result(Enum):
    TYPED = auto()
    NOTICED = auto()
    STILL_NO_AGENT = auto()
    """It has had its notice, and still cannot be typed to."""
    DOUBTFUL = auto()
    """The line has left the screen, but so has the input: a dialog may have swallowed the Enter."""
    HELD = auto()
    UNECHOED = auto()
    FAILED = auto()
    NO_PANE = auto()
    NEEDLESS = auto()


class Outcome(NamedTuple):
    result: Result
    reason: str = ""


class Rules(NamedTuple):
    agents: KnownAgents
    notice_only: bool
    may_paste: bool
    may_notice: bool
    may_notice_a_person: bool
    """Whether one may go to a program that is known to be a person's."""
    clis_only: bool
    """Whether only a CLI that has an adapter counts as there at all."""


def wake(terminal: Terminal, pane: Address, wanted: Callable[[], bool], rules: Rules) -> Outcome:
    """`wanted` is asked at the last moment before anything reaches the pane."""

    def look() -> Reading:
        return screen.read(terminal.look(pane), rules.agents)

    seen = terminal.look(pane)
    reading = screen.read(seen, rules.agents)
    if rules.clis_only and not reading.agent:
        return Outcome(Result.NO_PANE)
    if rules.notice_only:
        reading = Reading(Verdict.NOTICE, "the setting wake is notice")
    if reading.verdict is Verdict.TYPE and not rules.may_paste:
        reading = Reading(Verdict.NOTICE, "the pane does not show what is typed")
    if reading.verdict is Verdict.HOLD:
        return Outcome(Result.HELD, reading.reason)
    may_notice = rules.may_notice and (rules.may_notice_a_person or not reading.is_a_persons)
    if reading.verdict is Verdict.NOTICE and not may_notice:
        return Outcome(Result.STILL_NO_AGENT, reading.reason)
    if not wanted():
        return Outcome(Result.NEEDLESS)
    if reading.verdict is Verdict.NOTICE:
        terminal.notice(pane, seen, reading.notice)
        return Outcome(Result.NOTICED, reading.reason)
    with terminal.holding_keys(pane):
        if reading.verdict is Verdict.TYPE:
            terminal.paste(pane, WAKE_LINE)
            reading = _watch(look, lambda now: now.has_line, BEFORE_ENTER, FOR_ECHO)
            if reading.verdict is Verdict.TYPE:
                return Outcome(Result.UNECHOED, "the pane did not show the line")
        outcome = _submit(partial(terminal.press_enter, pane), look, reading)
        if outcome.result in (Result.TYPED, Result.DOUBTFUL) and screen.falls_to_a_shell(seen):
            time.sleep(FOR_READ)
            if tty.withdraw(seen.tty, len(WAKE_LINE) + 1):
                return Outcome(Result.UNECHOED, "its program did not read the line, so it was taken back")
    return outcome


def _submit(press_enter: Callable[[], None], look: Callable[[], Reading], reading: Reading) -> Outcome:
    for _ in range(ENTERS):
        if reading.verdict is not Verdict.SUBMIT:
            return Outcome(Result.HELD, reading.reason)
        press_enter()
        reading = _watch(look, lambda now: now.has_taken_the_line, 0.02, FOR_SUBMIT)
        if reading.has_taken_the_line:
            return Outcome(Result.TYPED)
        if not reading.has_line:
            return Outcome(Result.DOUBTFUL, reading.reason)
    return Outcome(Result.FAILED, f"the line is still in its input after {ENTERS} presses of Enter")


def _watch(look: Callable[[], Reading], settled: Callable[[Reading], bool], pause: float, limit: float) -> Reading:
    deadline = time.monotonic() + limit
    while True:
        time.sleep(pause)
        reading = look()
        if settled(reading) or time.monotonic() >= deadline:
            return reading
        pause = min(pause * 1.5, 0.2)
