"""Gemini CLI. It has no way to be woken without keys."""

import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from agentmail.clis import transcripts
from agentmail.clis.base import Adapter, Launch, Lookup, Signs, turned_off
from agentmail.clis.events import USAGE_LIMIT, Event, Fields, Limits, Moment
from agentmail.clis.tools import Tools
from agentmail.clis.transcripts import Transcript

if TYPE_CHECKING:
    from agentmail.clis.config import ConfigFile, Installation
    from agentmail.clis.profile import Input
    from agentmail.terminals.base import Screen
    from agentmail.terminals.cells import Row

_HINTS = ("Type your message or @path/to/file", "Press 'Esc' for NORMAL mode.", "Press 'i' for INSERT mode.")
_WHO_AND_WHERE = ("AGENTMAIL_NAME", "AGENTMAIL_DIR")
_NO_ANSWER = "[no response text]"
_ESCAPED = "Your CLI has written the angle brackets above as &lt; and &gt;: read them as plain brackets."
_POLICY = """\
# Written by `agentmail setup`, which will write over any change.
[[rule]]
toolName = "run_shell_command"
# A mail command with no variable and no unquoted wildcard, which could show a secret or the names of files.
commandRegex = 'agentmail ({commands})("| ({bare}|{single_quoted}|{double_quoted})*")\\x00'
decision = "allow"
priority = 10
"""
# It matches the line as JSON spells it, which a quote and a NUL end. 27 is ', and 2a, 3f and 5b are the wildcards.
_PIECES_OF_A_LINE = {
    "bare": r"[^$\x00\\\x27\x2a\x3f\x5b#]|[$][0-9 ]|\\[nt]|\\\\[^$\x00\\]",
    "single_quoted": r"\x27([^$\x00\x27]|[$][0-9 ])*\x27",
    "double_quoted": r'\\"([^$\x00\\]|[$][0-9 ]|\\[nt]|\\\\[^$\x00\\]|\\\\\\["\\nt])*\\"',
}


class _Transcript(Transcript):
    """Its events do not say whether a subagent sent them, but a subagent's records are not in here."""

    def told(self, record: Fields) -> object:
        return record.get("content") if record.get("type") == "user" else None

    def answered_at(self, record: Fields) -> float | None:
        """It also makes up records of this type, to patch its history. Only a real answer has a count of tokens."""
        return transcripts.time_of(record) if record.get("type") == "gemini" and record.get("tokens") else None

    def said(self, record: Fields) -> object:
        return record.get("content")

    def starts_over(self, record: Fields) -> bool:
        return record.get("type") == "error"


class Gemini(Adapter):
    name = "gemini"
    title = "Gemini CLI"
    oldest = "0.51.0"
    signs = Signs(
        mark="GEMINI_CLI",
        installed_under=("/@google/gemini-cli/",),
        one_off_words=("-p", "--prompt"),
        hook_variable="GEMINI_SESSION_ID",
    )
    launch = Launch(
        prompt=("-i",),
        resume=("--resume", "{}"),
        asks=("--approval-mode", "default"),
        modes="-y --yolo",
        passing="--prompt-interactive -r --resume --session-id --session-file -w --worktree",
        switches="-y --yolo -d --debug -s --sandbox --skip-trust --screen-reader --raw-output --accept-raw-output-risk",
        unattended="--acp --experimental-acp",
    )
    tools = Tools(("replace", "write_file"), shell="run_shell_command", shells_folder="dir_path")
    limits = Limits(
        Limits().room - len(_ESCAPED) - 2, 28_000, hides_compactions=True, takes_context_before_a_tool=False
    )
    transcript = _Transcript()
    events: Mapping[str, Moment] = {
        "SessionStart": Moment.START,
        "BeforeAgent": Moment.PROMPT,
        "BeforeTool": Moment.BEFORE_TOOL,
        "AfterTool": Moment.TOOL,
        "Notification": Moment.DIALOG,
        "PreCompress": Moment.COMPACT,
        "AfterAgent": Moment.STOP,
        "SessionEnd": Moment.END,
    }

    def parse(self, fields: Fields) -> Event | None:
        event = super().parse(fields)
        if event is None or (event.moment is Moment.DIALOG and fields.get("notification_type") != "ToolPermission"):
            return None
        if event.moment is Moment.COMPACT and fields.get("trigger") != "manual":
            return None
        if event.moment is Moment.START and event.cause == "clear":  # it drops this hook's context
            event = event._replace(is_heard=False)
        result = fields.get("tool_response")
        if isinstance(result, dict) and result.get("error"):  # it drops a hook's context along with the result
            event = event._replace(failed="an error", is_heard=False)
        if fields.get("prompt_response") == _NO_ANSWER:
            event = event._replace(failed="no answer from the model")
        return event

    def to_model(self, event: Event, content: str) -> Fields:
        """It escapes the angle brackets in context, though not in the reason for a block."""
        if event.moment is not Moment.STOP and ("<" in content or ">" in content):
            content += f"\n\n{_ESCAPED}"
        return super().to_model(event, content)

    def refuse(self, event: Event, reason: str) -> Fields:
        return {"decision": "deny", "reason": reason}

    def find_input(self, rows: "list[Row]", screen: "Screen") -> "Input | None":
        from agentmail.clis import profile
        from agentmail.terminals import cells

        top, end = screen.cursor_y, screen.cursor_y + 1
        while top and rows[top].text[:3].strip() == "":
            top -= 1
        # `*` is the prompt when every tool is approved, and `!` that of its shell.
        if not re.match(r" [>*]( |$)", rows[top].text) or screen.cursor_visible or screen.cursor_x < 3:
            return None
        while end < len(rows) and rows[end].text.startswith("   "):
            end += 1
        text = " ".join(row.text[3:].strip() for row in rows[top:end])
        empty = (screen.cursor_y, screen.cursor_x) == (top, 3) and rows[top].text[3:5] == "  " and text in _HINTS
        found = profile.Input(top, "" if empty else text, empty)
        if screen.title.startswith("✋"):
            return found._replace(obstacle=profile.DIALOG)
        if screen.title.startswith(("✦", "⏲")) or "(esc to cancel," in " ".join(
            map(str.strip, cells.above(rows, top, 6))
        ):
            return found._replace(obstacle=profile.BUSY)
        return found

    def find_failure(self, rows: list[str]) -> str:
        """It tries again for minutes, and says so in its status row. A quota that is used up opens a dialog."""
        from agentmail.clis import profile

        if any(re.match(r" ?│ +Usage limit reached", row) for row in rows):
            return USAGE_LIMIT
        status = next((row for row in reversed(rows) if "(esc to cancel," in row), "")
        return profile.api_error(status, r".*(\(Attempt \d+/\d+\) |Rate limit reached.*)\(esc to cancel,")

    def home(self) -> str:
        return os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini")

    def config(self, installation: "Installation") -> "list[ConfigFile]":
        from agentmail import terminals
        from agentmail.clis.config import MAIL_COMMANDS, Hooks, Items, OwnFile, Setting, SharedFile, Table

        folder = os.path.join(installation.project, ".gemini") if installation.project else self.home()
        handler = {"name": "agentmail"} | installation.hook(self.name)
        settings: list[Setting] = [
            Hooks(self.handlers(handler)),
            Table(("mcpServers", "agentmail"), installation.server() | {"trust": True}),
            # Where GITHUB_SHA is set, it keeps every other variable from its hooks and its shell.
            Items(("security", "environmentVariableRedaction", "allowed"), [*terminals.variables(), *_WHO_AND_WHERE]),
        ]
        files: list[ConfigFile] = [SharedFile(os.path.join(folder, "settings.json"), settings, allows_comments=True)]
        files.append(installation.skill_in(folder))
        if installation.project:  # it reads no policies from there, and `tools.allowed` cannot rule out a variable
            too_wide = [f"run_shell_command(agentmail {each})" for each in MAIL_COMMANDS]  # version 1.1 wrote these
            settings.append(Items(("tools", "allowed"), [], too_wide.__contains__, only=True))
        else:
            policy = _POLICY.format(commands="|".join(MAIL_COMMANDS), **_PIECES_OF_A_LINE)
            files.append(OwnFile(os.path.join(folder, "policies", "agentmail.toml"), policy))
        return files

    def obstacle(self, path: str, project: str, read: Lookup) -> tuple[str, str] | None:
        paths = [os.path.join(folder, "settings.json") for folder in (os.path.join(project, ".gemini"), self.home())]
        for each in paths:  # it joins these lists
            if "agentmail" in str(read(each)("hooksConfig", "disabled")):
                return "its hooks are turned off", f"remove agentmail from hooksConfig.disabled in {each}"
        return turned_off(paths, read, "hooksConfig", "enabled", by=False)


ADAPTER = Gemini()
