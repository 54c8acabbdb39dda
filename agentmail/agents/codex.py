"""Codex."""

import os
from typing import TYPE_CHECKING

from agentmail.agents.kind import INTERRUPT, SHARED_EVENTS, Kind, Reader
from agentmail.errors import AgentmailError
from agentmail.mail import lineage
from agentmail.mail.onboarding import WAKE_LINE
from agentmail.mail.sessions import Session
from agentmail.system import process

if TYPE_CHECKING:
    from agentmail.agents.wants import Place, Wants

_PASSED_ON = ["TMUX", "TMUX_PANE", "AGENTMAIL_NAME", "AGENTMAIL_DIR", "CODEX_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"]


def _wants(place: "Place") -> "list[Wants]":
    from agentmail.agents import wants
    from agentmail.remote import relay_settings

    folder = os.path.join(place.project, ".codex") if place.project else lineage.codex_home()
    server = place.server() | {
        "env_vars": _PASSED_ON + relay_settings.VARIABLES,  # the server may be what starts the mailman
        "default_tools_approval_mode": "approve",
        "tool_timeout_sec": 600,
    }
    config: list[wants.Want] = [
        wants.Table(("mcp_servers", "agentmail"), server),
        # From a linked worktree or a subfolder, the store is outside what the sandbox may write.
        wants.Items(("sandbox_workspace_write", "writable_roots"), [place.store], wants.is_a_store),
    ]
    hooks = wants.Hooks({event: [place.hook("codex")] for event in KIND.events})
    return [
        wants.Settings(os.path.join(folder, "hooks.json"), [hooks]),
        wants.Settings(os.path.join(folder, "config.toml"), config),
        wants.skill(folder, place),
    ]


def _ring(session: Session, program: str) -> None:
    done = process.run([program, "queue", f"--thread={session.id}", f"--message={WAKE_LINE}"], 15)
    if done.code:
        complaint = done.err.decode(errors="replace").strip().rpartition("\n")[2]
        raise AgentmailError(f"`codex queue` exited with {done.code}: {complaint[:200]}")


def _obstacle(path: str, read: Reader) -> tuple[str, str] | None:
    config = read(os.path.join(lineage.codex_home(), "config.toml"))
    if config("features", "hooks") is False:
        return "its hooks are turned off", "codex features enable hooks"
    groups = read(path)("hooks", "Stop")
    ours = next(place for place, group in enumerate(groups) if " hook codex" in str(group))
    if not any(config("hooks", "state", f"{each}:stop:{ours}:0") for each in (path, os.path.realpath(path))):
        return "its hooks have not been trusted yet", "codex   (and trust them when it asks)"
    return None


KIND = Kind(
    "codex",
    "Codex",
    SHARED_EVENTS | {"Interrupt": INTERRUPT},
    lineage.codex_home,
    _wants,
    can_ring=lambda arguments: not {"exec", "e", "review"} & set(arguments),
    ring=_ring,
    obstacle=_obstacle,
    after_setup="Codex asks you to review new hooks when it next starts: trust them.",
)
