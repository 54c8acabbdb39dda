"""Gemini CLI. It has no way to be woken without keys."""

import json
import os
from typing import TYPE_CHECKING

from agentmail.agents.kind import END, PROMPT, START, STOP, TOOL, Kind, Reader

if TYPE_CHECKING:
    from agentmail.agents.wants import Place, Wants

_POLICY = """\
# Written by `agentmail setup`, which will write over any change.
[[rule]]
toolName = "run_shell_command"
commandPrefix = {}
decision = "allow"
priority = 10
"""


def _home() -> str:
    return os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini")


def _wants(place: "Place") -> "list[Wants]":
    from agentmail.agents import wants

    folder = os.path.join(place.project, ".gemini") if place.project else _home()
    settings: list[wants.Want] = [
        wants.Hooks({event: [{"name": "agentmail"} | place.hook("gemini")] for event in KIND.events}),
        wants.Table(("mcpServers", "agentmail"), place.server() | {"trust": True}),
    ]
    files: list[Wants] = [wants.Settings(os.path.join(folder, "settings.json"), settings), wants.skill(folder, place)]
    commands = [f"agentmail {each}" for each in wants.MAIL_COMMANDS]
    if place.project:  # it reads no policies from a repository
        settings.append(wants.Items(("tools", "allowed"), [f"run_shell_command({each})" for each in commands]))
    else:
        policy = _POLICY.format(json.dumps(commands))
        files.append(wants.OwnFile(os.path.join(folder, "policies", "agentmail.toml"), policy))
    return files


def _obstacle(path: str, read: Reader) -> tuple[str, str] | None:
    config = read(path)("hooksConfig")
    if isinstance(config, dict) and (config.get("enabled") is False or "agentmail" in str(config.get("disabled"))):
        return "its hooks are turned off", f"remove hooksConfig from {path}"
    return None


KIND = Kind(
    "gemini",
    "Gemini CLI",
    {"SessionStart": START, "BeforeAgent": PROMPT, "AfterTool": TOOL, "AfterAgent": STOP, "SessionEnd": END},
    _home,
    _wants,
    escapes_context=True,
    obstacle=_obstacle,
)
