"""What a test can have the scripted model do. A string is an answer in words."""

import threading
from typing import NamedTuple


class Shell(NamedTuple):
    command: str
    escalate: bool = False
    """Makes Codex ask before it runs."""


class Mcp(NamedTuple):
    tool: str
    arguments: dict


class Tool(NamedTuple):
    """A call of one of the CLI's own tools."""

    name: str
    arguments: dict


class Patch(NamedTuple):
    """A call of Codex's edit tool, which takes free text."""

    text: str


class Refusal(NamedTuple):
    """An error from the API."""

    status: int


class Limit(NamedTuple):
    """The error of a subscription whose usage limit is reached."""

    resets_at: int


class Gate(threading.Event):
    """A step that keeps the turn going until the test sets it."""

    def __init__(self):
        super().__init__()
        self.reached = threading.Event()
