"""Claude Code."""

import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

from agentmail.clis import transcripts
from agentmail.clis.base import Adapter, Event, Fields, Lookup, Moment, text_field, turned_off

if TYPE_CHECKING:
    from agentmail.clis.config import ConfigFile, Installation
    from agentmail.clis.profile import Input
    from agentmail.terminals.base import Screen
    from agentmail.terminals.cells import Row

_A_WEEK = 7 * 24 * 3600
_AFTER_ESC = 5  # whoever pressed it has a moment to say why
_SILENCE = 60


def _state_file() -> str:
    return os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~"), ".claude.json")


def _is_unattended() -> bool:
    """It tells its hooks so under the SDK, and when its output is no terminal."""
    return os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0"


def _failure(fields: Fields) -> str:
    """Where it has no word for an API error, its last message starts with the HTTP status."""
    error = text_field(fields, "error")
    status = text_field(fields, "last_assistant_message").removeprefix("API Error: ")[:3]
    return status if error == "unknown" and status.isdecimal() else error or "an error"


class Claude(Adapter):
    name = "claude"
    title = "Claude Code"
    oldest = "2.1.257"  # before it, our rule for a command let `< FILE` past the user's rules for reading
    installed_under = ("/@anthropic-ai/claude-code", "/@anthropic-ai/claude-agent-sdk", "/claude/versions/")
    mark = "CLAUDECODE"
    one_off_words = ("-p", "--print")
    conversation_variables = ("CLAUDE_CODE_SESSION_ID",)
    project_variable = "CLAUDE_PROJECT_DIR"
    events: Mapping[str, Moment] = {**Adapter.events, "PostToolUseFailure": Moment.TOOL, "StopFailure": Moment.STOP}
    output_room = 28_000
    question_tool = "AskUserQuestion"
    most_continuations = 8
    hook_variable = "CLAUDE_CODE_ENTRYPOINT"
    has_keyless_wake = True
    waiter_is_a_hook = True
    edit_tools = ("Edit", "Write", "MultiEdit", "NotebookEdit")

    def parse(self, fields: Fields) -> Event | None:
        event = super().parse(fields)
        if event is None:
            return None
        if event.name.endswith("Failure"):
            event = event._replace(failed=_failure(fields), is_heard=event.moment is Moment.TOOL)
        # It passes its background tasks' news through the prompt hook.
        return event._replace(automatic=event.prompt.startswith("<task-notification>"))

    def to_model(self, event: Event, content: str) -> Fields:
        """Its turn goes on for context alone, and it would show a block as an error."""
        return self.as_context(event, content)

    def is_one_off(self, pid: int, arguments: list[str]) -> bool:
        return _is_unattended() or self.has_one_off_arguments(arguments)

    def wakes_without_keys(self, arguments: list[str], *, has_pane: bool) -> bool:
        """With nobody at it, Claude Code waits for its hooks to end, and would wait for ours for ever."""
        if _is_unattended() or self.has_one_off_arguments(arguments):
            return False
        return os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "cli"

    def was_interrupted(self, transcript: str, now: float, *, has_pane: bool) -> bool:
        """Esc runs no hook, but mostly leaves a mark in the transcript. With no screen to see, silence has to do."""
        quiet_for = transcripts.quiet_for(transcript, now)
        if quiet_for < _AFTER_ESC:
            return False
        turns = [line for line in transcripts.tail(transcript).splitlines() if b'"message":{' in line]
        last = turns[-1] if turns else b""
        if b'"text":"[Request interrupted by user' in last:
            return True
        awaits_a_tool = b'"type":"tool_use"' in last  # it runs, or its dialog is open
        return not has_pane and not awaits_a_tool and quiet_for >= _SILENCE

    def find_input(self, rows: "list[Row]", screen: "Screen") -> "Input | None":
        import re

        from agentmail.clis import profile
        from agentmail.terminals import cells

        if not (boxed := profile.between_rules(rows, screen, "❯")):
            return None
        found, footer = boxed
        prompt, above = rows[found.top].looks[0], cells.above(rows, found.top, 9)
        # A custom status line hides the hint. The prompt still turns grey, and a spinner is last at the margin.
        margin = next((row for row in reversed(above[:-1]) if row[0] != " "), "")
        if "esc to interrupt" in " ".join(footer) or prompt.grey or prompt.dim or re.match(r"[·✢✳✶✻✽*] [^·]*…", margin):
            return found._replace(obstacle=profile.BUSY)
        if any("clear your message to answer" in row for row in above[-3:]):
            return found._replace(obstacle=profile.DIALOG)
        return found

    def find_failure(self, rows: list[str]) -> str:
        """It tries again for minutes before a hook tells of the error."""
        from agentmail.clis import profile

        return profile.api_error(profile.last_at_margin(rows), r"[·✢✳✶✻✽*] .*· [Rr]etrying in .*· attempt \d")

    def home(self) -> str:
        return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join(os.path.expanduser("~"), ".claude")

    def config(self, installation: "Installation") -> "list[ConfigFile]":
        from agentmail.clis.config import MAIL_COMMANDS, Hooks, Items, Setting, SharedFile, Table, is_a_store

        project = installation.project
        folder = os.path.join(project, ".claude") if project else self.home()
        handler = installation.hook(self.name, takes_args=True)
        hooks = self.handlers(handler)
        hooks["PreToolUse"] = [
            handler | {"matcher": "|".join(self.edit_tools)},
            handler | {"matcher": self.shell_tool, "if": f"{self.shell_tool}(*git *)"},
        ]
        waiter = installation.hook(self.name, "wait", takes_args=True) | {
            "asyncRewake": True,
            "timeout": _A_WEEK,
            "rewakeMessage": "agentmail:",
            "rewakeSummary": "Mail from another agent",
        }
        for event in ("SessionStart", "UserPromptSubmit"):  # a waiter lasts until it wakes, and a prompt follows that
            hooks[event].append(waiter)
        allowed = ["mcp__agentmail", "Skill(agentmail)", *(f"Bash(agentmail {each}:*)" for each in MAIL_COMMANDS)]
        if sys.platform == "win32":  # with no Git Bash, its shell tool is PowerShell
            allowed += [f"PowerShell(agentmail {each}:*)" for each in MAIL_COMMANDS]
        settings: list[Setting] = [Hooks(hooks), Items(("permissions", "allow"), allowed)]
        if project:
            servers = os.path.join(project, ".mcp.json")
            settings.append(Items(("enabledMcpjsonServers",), ["agentmail"]))
        else:
            servers = _state_file()
            # This does nothing unless its sandbox is on.
            settings.append(Items(("sandbox", "filesystem", "allowWrite"), [installation.store], is_a_store))
        return [
            SharedFile(os.path.join(folder, "settings.json"), settings),
            SharedFile(servers, [Table(("mcpServers", "agentmail"), installation.server())]),
            installation.skill_in(folder),
        ]

    def obstacle(self, path: str, project: str, read: Lookup) -> tuple[str, str] | None:
        paths = [os.path.join(project, ".claude", name) for name in ("settings.local.json", "settings.json")]
        return turned_off([*paths, os.path.join(self.home(), "settings.json")], read, "disableAllHooks", by=True)


ADAPTER = Claude()
