"""Claude Code."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from agentmail.agents.kind import SHARED_EVENTS, Kind, Reader
from agentmail.mail.sessions import Session

if TYPE_CHECKING:
    from agentmail.agents.wants import Place, Wants

_A_WEEK = 7 * 24 * 3600
_AFTER_ESC = 5  # whoever pressed it has a moment to say why
_SILENCE = 60


def _home() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join(os.path.expanduser("~"), ".claude")


def _wants(place: "Place") -> "list[Wants]":
    from agentmail.agents import wants

    folder = os.path.join(place.project, ".claude") if place.project else _home()
    hooks = {event: [place.hook("claude")] for event in KIND.events}
    waiter = place.hook("claude", "wait") | {"asyncRewake": True, "timeout": _A_WEEK}
    waiter |= {"rewakeMessage": "agentmail:", "rewakeSummary": "Mail from another agent"}
    for event in ("SessionStart", "UserPromptSubmit"):  # a waiter lasts until it rings, and a prompt follows that
        hooks[event].append(waiter)
    allowed = ["mcp__agentmail", "Skill(agentmail)", *(f"Bash(agentmail {each}:*)" for each in wants.MAIL_COMMANDS)]
    settings: list[wants.Want] = [wants.Hooks(hooks), wants.Items(("permissions", "allow"), allowed)]
    if place.project:
        servers = os.path.join(place.project, ".mcp.json")
        settings.append(wants.Items(("enabledMcpjsonServers",), ["agentmail"]))
    else:
        servers = os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~"), ".claude.json")
        # Does nothing unless its sandbox is on.
        settings.append(wants.Items(("sandbox", "filesystem", "allowWrite"), [place.store], wants.is_a_store))
    return [
        wants.Settings(os.path.join(folder, "settings.json"), settings),
        wants.Settings(servers, [wants.Table(("mcpServers", "agentmail"), place.server())]),
        wants.skill(folder, place),
    ]


def _can_ring(arguments: list[str]) -> bool:
    """With nobody at it, Claude Code waits for its hooks to end, and would wait for ours for ever."""
    attended = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") != "0" and not {"-p", "--print"} & set(arguments)
    return attended and os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "cli"


def _was_interrupted(session: Session, now: float) -> bool:
    """Esc runs no hook, but mostly leaves a mark in the transcript. With no screen to see, silence has to do."""
    with suppress(OSError, ValueError, TypeError), open(session.transcript, "rb") as transcript:
        found = os.fstat(transcript.fileno())
        transcript.seek(max(0, found.st_size - 65536))
        turns = [line for line in transcript.read().splitlines() if b'"message":{' in line]
        marked = bool(turns) and b'"text":"[Request interrupted by user' in turns[-1]
        return now - found.st_mtime >= (_AFTER_ESC if marked else float("inf") if session.pane else _SILENCE)
    return False


def _obstacle(path: str, read: Reader) -> tuple[str, str] | None:
    return (
        ("its hooks are turned off", f"remove disableAllHooks from {path}") if read(path)("disableAllHooks") else None
    )


KIND = Kind(
    "claude",
    "Claude Code",
    SHARED_EVENTS,
    _home,
    _wants,
    can_ring=_can_ring,
    was_interrupted=_was_interrupted,
    obstacle=_obstacle,
    stop_takes_context=True,
)
