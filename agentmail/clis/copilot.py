"""GitHub's Copilot CLI. Hooks do all but the wake without keys, which is an extension."""

import json
import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from agentmail.clis import peek, tools, transcripts
from agentmail.clis.base import Adapter, Launch, Lookup, Signs, Waker, turned_off
from agentmail.clis.events import Event, Fields, Limits, Moment, table_field, text_field
from agentmail.clis.tools import Tools
from agentmail.clis.transcripts import Transcript

if TYPE_CHECKING:
    from agentmail.clis.config import ConfigFile, Installation
    from agentmail.clis.profile import Input
    from agentmail.terminals.base import Screen
    from agentmail.terminals.cells import Row

_AFTER_ESC = 5  # whoever pressed it has a moment to say why
_A_PROMPTS_HOOK = b'"hookType":"userPromptSubmitted"'


def _home() -> str:
    return os.environ.get("COPILOT_HOME") or os.path.join(os.path.expanduser("~"), ".copilot")


def _loads_extensions(arguments: list[str], _has_pane: bool) -> bool:
    """It does so only for a user who has turned its experimental features on."""
    if {"--acp", "--no-experimental"} & set(arguments):
        return False
    settings = os.path.join(_home(), "settings.json")
    return "--experimental" in arguments or peek.has_setting(settings, "experimental", "true")


class _Transcript(Transcript):
    """A subagent's records have an `agentId`."""

    def told(self, record: Fields) -> object:
        data = {} if "agentId" in record else table_field(record, "data")
        if record.get("type") == "user.message":
            return data.get("transformedContent") or data.get("content")
        if record.get("type") == "tool.execution_complete":
            return table_field(data, "result").get("content") or data.get("error")
        return None

    def answered_at(self, record: Fields) -> float | None:
        is_an_answer = record.get("type") == "assistant.message" and "agentId" not in record
        return transcripts.time_of(record) if is_an_answer else None

    def said(self, record: Fields) -> object:
        return table_field(record, "data").get("content")

    def ending(self, path: str, now: float, *, has_pane: bool) -> str | None:
        """Neither an Esc nor an API error runs a hook. An early Esc takes the whole turn out of the transcript."""
        written = transcripts.tail(path) if transcripts.quiet_for(path, now) >= _AFTER_ESC else b""
        ends = (b'{"type":"assistant.turn_end"', b'{"type":"abort"', b'{"type":"session.start"')
        last = max(map(written.rfind, ends))
        if last <= written.rfind(b'{"type":"assistant.turn_start"'):
            return None
        status = re.search(rb'\{"type":"session.error".*"statusCode":(\d+)', written[last:])
        return status[1].decode() if status else ""


class Copilot(Adapter):
    name = "copilot"
    title = "Copilot CLI"
    oldest = "1.0.70"
    signs = Signs(
        mark="COPILOT_CLI",
        installed_under=("/@github/copilot/",),
        one_off_words=("-p", "--prompt"),
        hook_variable="COPILOT_PROJECT_DIR",
        project_variable="COPILOT_PROJECT_DIR",
        starts_at_first_prompt=True,
    )
    launch = Launch(
        prompt=("-i",),
        resume=("--resume={}",),
        passing="--interactive -r --resume --continue --session-id --connect -n --name -C --attachment",
        lists=("--allow-tool --deny-tool --available-tools --excluded-tools --secret-env-vars --allow-url --deny-url"),
        unattended="--acp",
    )
    tools = Tools(("Edit", "Write", "apply_patch"), paths=("path",), patch="input")
    limits = Limits(can_end_turn=False)
    transcript = _Transcript()
    waker = Waker(_loads_extensions)
    events: Mapping[str, Moment] = {
        "SessionStart": Moment.START,
        "UserPromptSubmit": Moment.PROMPT,
        "PreToolUse": Moment.BEFORE_TOOL,
        "PostToolUse": Moment.TOOL,
        "PostToolUseFailure": Moment.TOOL,
        "Notification": Moment.DIALOG,
        "PreCompact": Moment.COMPACT,
        "Stop": Moment.STOP,
        "SessionEnd": Moment.END,
    }

    def parse(self, fields: Fields) -> Event | None:
        # A subagent's events have an id of their own, and a notification spells the key differently.
        keys = ("parent_agent_id", "session_id", "sessionId")
        conversation = next(filter(None, (text_field(fields, key) for key in keys)), "")
        given = fields.get("tool_input")
        event = super().parse(
            fields | {"session_id": conversation, "tool_input": {"input": given} if isinstance(given, str) else given}
        )
        if event is None:
            return None
        notice = fields.get("notification_type")
        if event.moment is Moment.DIALOG and notice not in ("permission_prompt", "elicitation_dialog"):
            return None
        transcript = os.path.join(self.home(), "session-state", os.path.basename(conversation), "events.jsonl")
        # Older versions tell of a new session after its first prompt, whose mail would then count as missed.
        if event.moment is Moment.START and event.cause == "new" and _A_PROMPTS_HOOK in transcripts.tail(transcript):
            return None
        return event._replace(
            transcript=transcript,
            failed="an error" if event.name == "PostToolUseFailure" else "",
            is_a_question=notice == "elicitation_dialog",
            # It gives this reason for `/clear` too. If it really exits, that is seen from its process.
            carries_on=event.moment is Moment.END and event.cause == "user_exit",
            # It drops a continuation past a limit, and its prompt hook hides how many there have been.
            # It forgets a start's context when an Esc takes any prompt back.
            is_heard=not (fields.get("stop_hook_active") or event.moment is Moment.START),
        )

    def refuse(self, event: Event, reason: str) -> Fields:
        return {"permissionDecision": "deny", "permissionDecisionReason": reason}

    def to_model(self, event: Event, content: str) -> Fields:
        return super().to_model(event, content) if event.moment is Moment.STOP else {"additionalContext": content}

    def permit(self, fields: Fields) -> Fields:
        """Its own rules can allow only all of `agentmail`, and only in one repository."""
        tool, given = text_field(fields, "toolName"), fields.get("toolInput")
        command = text_field(given, "command").strip() if tool == "bash" and isinstance(given, dict) else ""
        return {"behavior": "allow"} if tools.is_plain_mail(command) or tool.startswith("agentmail/") else {}

    def find_input(self, rows: "list[Row]", screen: "Screen") -> "Input | None":
        from agentmail.clis import profile

        if not (boxed := profile.between_rules(rows, screen, "❯")):
            return None
        found, footer = boxed
        if footer and re.match(r" [●◉◎○] ", footer[0]):  # a narrow pane has room for the spinner, and not its words
            return found._replace(obstacle=profile.BUSY)
        return found

    def find_failure(self, rows: list[str]) -> str:
        from agentmail.clis import profile

        # The folder stands over the input.
        return profile.api_error(profile.last_at_margin(rows, margin=1, skip=1), r" ✗ .*\b([45]\d\d|limit|quota)\b")

    def home(self) -> str:
        return _home()

    def config(self, installation: "Installation") -> "list[ConfigFile]":
        from agentmail.clis import plugins
        from agentmail.clis.config import OwnFile, SharedFile, Table

        folder = os.path.join(installation.project, ".github") if installation.project else self.home()
        handler = installation.hook(self.name)
        hooks = self.handlers(handler)
        hooks["PreCompact"] = [handler]
        # It refuses the tool call if this hook fails, as it would once agentmail had been uninstalled.
        hooks["PreToolUse"][0]["command"] += "; exit 0"
        hooks["permissionRequest"] = [installation.hook(self.name, "permit") | {"matcher": "bash|agentmail/.*"}]
        note = "Written by `agentmail setup`, which will write over any change."
        content = json.dumps({"version": 1, "description": note, "hooks": hooks}, indent=2) + "\n"
        server = installation.server() | {"type": "local", "tools": ["*"], "timeout": 600_000}
        servers = os.path.join(folder, "mcp.json" if installation.project else "mcp-config.json")
        extension = os.path.join(folder, "extensions", "agentmail", "extension.mjs")
        serve = [*installation.command, "hook", self.name, "serve"]
        return [
            OwnFile(os.path.join(folder, "hooks", "agentmail.json"), content),
            SharedFile(servers, [Table(("mcpServers", "agentmail"), server)]),
            plugins.script(extension, "core", self.name, setup={"command": serve}),
            installation.skill_in(folder),
        ]

    def obstacle(self, path: str, project: str, read: Lookup) -> tuple[str, str] | None:
        folders = (os.path.join(project, ".github", "copilot"), os.path.join(project, ".claude"))
        paths = [os.path.join(each, name) for each in folders for name in ("settings.local.json", "settings.json")]
        return turned_off([*paths, os.path.join(self.home(), "settings.json")], read, "disableAllHooks", by=True)


ADAPTER = Copilot()
