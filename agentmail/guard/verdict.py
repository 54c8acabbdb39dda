"""Who makes a tool call, and what the guard answers."""

from typing import NamedTuple


class Actor(NamedTuple):
    name: str
    token: str
    call: str
    """The CLI's id for the tool call, if it gives one."""
    may_be_refused: bool
    """It is false under `guard = "warn"`."""


class Verdict(NamedTuple):
    text: str = ""
    refuses: bool = False
