"""Claude Code."""

import json
import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

from agentmail.clis import peek, transcripts
from agentmail.clis.base import Adapter, Launch, Lookup, Signs, Waker, as_context, turned_off
from agentmail.clis.events import USAGE_LIMIT, Event, Fields, Limits, Moment, table_field, text_field
from agentmail.clis.tools import Tools
from agentmail.clis.transcripts import Transcript

if TYPE_CHECKING:
    from agentmail.clis.config import ConfigFile, Installation
    from agentmail.clis.profile import Input
    from agentmail.terminals.base import Screen
    from agentmail.terminals.cells import Row

_A_WEEK = 7 * 24 * 3600
_AFTER_ESC = 5  # whoever pressed it has a moment to say why
_SILENCE = 60
_OWN_PROMPTS = ("<task-notification>", "<cross-session-message ", "Your claude.ai usage limit has reset")
_SCHEDULES = (b'"name":"CronCreate"', b'"name":"ScheduleWakeup"', b'"subtype":"scheduled_task_fire"')


def _state_file() -> str:
    return os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~"), ".claude.json")


def _is_unattended() -> bool:
    """It tells its hooks so under the SDK, and when its output is no terminal."""
    return os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0"


def _failure(fields: Fields) -> str:
    """Where it has no word for an API error, its last message starts with the HTTP status."""
    error = text_field(fields, "error")
    said = text_field(fields, "last_assistant_message")
    if error == "rate_limit" and said.startswith("You"):  # "You've hit your 5-hour limit · resets 1:11am (UTC)"
        _, has_a_time, reset = said.partition(" resets ")
        return f"{USAGE_LIMIT}, until {reset[:60]}" if has_a_time else USAGE_LIMIT
    status = said.removeprefix("API Error: ")[:3]
    return status if error == "unknown" and status.isdecimal() else error or "an error"


def _is_scheduled(event: Event) -> bool:
    """A scheduled prompt looks like a person's to its hook. But the call that scheduled it is in the transcript."""
    if not event.prompt:
        return False
    written = transcripts.tail(event.transcript, length=transcripts.LONGEST_TURN)
    place = written.rfind(b'"prompt":' + json.dumps(event.prompt, ensure_ascii=False).encode(errors="replace"))
    return place >= 0 and any(each in written[written.rfind(b"\n", 0, place) + 1 : place] for each in _SCHEDULES)


def _runs_a_waiting_hook(arguments: list[str], _has_pane: bool) -> bool:
    """With one prompt it would wait for that hook for ever. It may have inherited an editor's variables."""
    is_an_editors = "--input-format stream-json" in " ".join(arguments).replace("=", " ")
    return is_an_editors or os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "cli"


class _Transcript(Transcript):
    def told(self, record: Fields) -> object:
        attachment = table_field(record, "attachment")
        if attachment.get("type") in ("hook_additional_context", "queued_command"):
            return attachment
        return record.get("message") if record.get("type") == "user" else None

    def answered_at(self, record: Fields) -> float | None:
        is_made_up = record.get("isApiErrorMessage") or table_field(record, "message").get("model") == "<synthetic>"
        return transcripts.time_of(record) if record.get("type") == "assistant" and not is_made_up else None

    def said(self, record: Fields) -> object:
        return table_field(record, "message").get("content")

    def resets_at(self, path: str) -> float:
        answers = (each for each in transcripts.records_backwards(path) if each.get("type") == "assistant")
        return transcripts.plausible_time(table_field(next(answers, {}), "quotaLimits").get("resetsAt"))

    def ending(self, path: str, now: float, *, has_pane: bool) -> str | None:
        """Esc runs no hook, but mostly leaves a mark in the transcript. With no screen to see, silence has to do."""
        quiet_for = transcripts.quiet_for(path, now)
        if quiet_for < _AFTER_ESC:
            return None
        turns = [line for line in transcripts.tail(path).splitlines() if b'"message":{' in line]
        last = turns[-1] if turns else b""
        awaits_a_tool = b'"type":"tool_use"' in last  # it runs, or its dialog is open
        is_silent = not has_pane and not awaits_a_tool and quiet_for >= _SILENCE
        return "" if is_silent or b'"text":"[Request interrupted by user' in last else None


class Claude(Adapter):
    name = "claude"
    title = "Claude Code"
    oldest = "2.1.257"  # before it, our rule for a command let `< FILE` past the user's rules for reading
    signs = Signs(
        other_variables=("CLAUDE_PID", "CLAUDE_CODE_SESSION_ATTENDED"),
        mark="CLAUDECODE",
        installed_under=("/@anthropic-ai/claude-code", "/@anthropic-ai/claude-agent-sdk", "/claude/versions/"),
        one_off_words=("-p", "--print"),
        conversation_variables=("CLAUDE_CODE_SESSION_ID",),
        hook_variable="CLAUDE_CODE_ENTRYPOINT",
        project_variable="CLAUDE_PROJECT_DIR",
    )
    launch = Launch(
        prompt=("--",),
        resume=("--resume", "{}"),
        asks=("--permission-mode", "default"),
        modes="--dangerously-skip-permissions",
        passing="-r --resume -c --continue --session-id --fork-session --from-pr -w --worktree --tmux --file",
        switches=(
            "-c --continue --fork-session --dangerously-skip-permissions --allow-dangerously-skip-permissions "
            "--allow-account-switch --ax-screen-reader --bare --brief --chrome --disable-slash-commands --ide "
            "--exclude-dynamic-system-prompt-sections --restricted --safe-mode --strict-mcp-config --tmux --verbose"
        ),
        lists=(
            "--add-dir --allowedTools --allowed-tools --disallowedTools --disallowed-tools --betas --file "
            "--mcp-config --tools"
        ),
        unattended="stream-json",
        quit_causes="prompt_input_exit logout",
    )
    tools = Tools(("Edit", "Write", "MultiEdit", "NotebookEdit"), question="AskUserQuestion")
    limits = Limits(output_room=28_000, most_continuations=8)
    transcript = _Transcript()
    waker = Waker(_runs_a_waiting_hook)
    events: Mapping[str, Moment] = {**Adapter.events, "PostToolUseFailure": Moment.TOOL, "StopFailure": Moment.STOP}

    def parse(self, fields: Fields) -> Event | None:
        event = super().parse(fields)
        if event is None:
            return None
        if event.name.endswith("Failure"):
            event = event._replace(failed=_failure(fields), is_heard=event.moment is Moment.TOOL)
        return event._replace(automatic=event.prompt.startswith(_OWN_PROMPTS) or _is_scheduled(event))

    def to_model(self, event: Event, content: str) -> Fields:
        """Its turn goes on for context alone, and it would show a block as an error."""
        return as_context(event, content)

    def is_one_off(self, pid: int, arguments: list[str]) -> bool:
        return _is_unattended() or super().is_one_off(pid, arguments)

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
            handler | {"matcher": "|".join(self.tools.edits)},
            *(handler | {"matcher": each, "if": f"{each}(*git *)"} for each in self.tools.shells[:2]),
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

    def has_old_hooks(self, project: str) -> bool:
        folders = (self.home(), os.path.join(project, ".claude"))
        return any(peek.calls_our_server(os.path.join(each, "settings.json")) for each in folders)

    def obstacle(self, path: str, project: str, read: Lookup) -> tuple[str, str] | None:
        paths = [os.path.join(project, ".claude", name) for name in ("settings.local.json", "settings.json")]
        return turned_off([*paths, os.path.join(self.home(), "settings.json")], read, "disableAllHooks", by=True)


ADAPTER = Claude()
