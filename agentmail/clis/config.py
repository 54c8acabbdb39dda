"""The terms in which an adapter says what its CLI's settings should hold."""

import os
import shlex
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from agentmail.store import location
from agentmail.system import quoting

MAIL_COMMANDS = (
    "send",
    "receive",
    "reply",
    "ask",
    "done",
    "assign",
    "pending",
    "pin",
    "log",
    "recall",
    "show",
    "recipients",
    "reserve",
    "release",
    "reservations",
)
"""What an agent may run without being asked."""


Keys = tuple[str | int, ...]


class Table(NamedTuple):
    """A table that is ours, though the user may add to it."""

    path: Keys
    fields: dict[str, Any]


class Items(NamedTuple):
    """Ours among others in a list."""

    path: Keys
    items: Sequence[object]
    also_ours: Callable[[object], bool] = lambda _: False
    must_exist: bool = False
    """Whether ours are folders, and the CLI fails if one is missing."""
    only: bool = False
    """Whether any others of ours are out of date."""

    def has_gone(self, item: object) -> bool:
        is_ours = item in self.items or self.also_ours(item)
        return is_ours and (self.only or (self.must_exist and not os.path.isdir(os.path.expanduser(str(item)))))


class Hooks(NamedTuple):
    """Our handlers for each event, among the user's. One with a `matcher` gets a group of its own for it."""

    handlers: dict[str, list[dict[str, Any]]]


Setting = Table | Items | Hooks


class SharedFile(NamedTuple):
    """A JSON or TOML file of the user's, which we add settings to."""

    path: str
    settings: Sequence[Setting]
    allows_comments: bool = False
    """Whether the CLI loads JSON that has comments."""


class OwnFile(NamedTuple):
    path: str
    content: str


ConfigFile = SharedFile | OwnFile


class Installation(NamedTuple):
    """What is being installed, and where."""

    command: list[str]
    store: str
    skill: str
    variables: list[str]
    """The names of the variables that our MCP server needs."""
    project: str | None = None
    """The repository whose settings are meant, if not the user's."""

    def hook(self, *words: str, takes_args: bool = False, in_cmd: bool = False) -> dict[str, Any]:
        """Return a handler. On Windows it is for PowerShell, unless the CLI `takes_args` or runs it `in_cmd`."""
        command = [*self.command, "hook", *words]
        if sys.platform != "win32":
            return {"type": "command", "command": shlex.join(command)}
        if takes_args:
            return {"type": "command", "command": command[0], "args": command[1:]}
        return {"type": "command", "command": quoting.for_cmd(command) if in_cmd else quoting.for_powershell(command)}

    def server_command(self, *, everywhere: bool = False) -> list[str]:
        """Return what starts our MCP server. Every session loads these settings, and most have no use for the tools."""
        return [*self.command, "mcp"] if everywhere else [*self.command, "mcp", "--if-store"]

    def server(self, *, everywhere: bool = False) -> dict[str, Any]:
        program, *arguments = self.server_command(everywhere=everywhere)
        return {"command": program, "args": arguments}

    def skill_in(self, folder: str) -> OwnFile:
        return OwnFile(os.path.join(folder, "skills", "agentmail", "SKILL.md"), self.skill)


def is_a_store(root: object) -> bool:
    return isinstance(root, str) and os.path.basename(root) == location.FOLDER
