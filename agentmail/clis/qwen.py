"""Qwen Code. It is woken through the socket on which it takes messages from its own child processes."""

import json
import os
import re
import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from agentmail.clis import peek, tools, transcripts
from agentmail.clis.base import Adapter, Launch, Lookup, Signs, Waker, turned_off
from agentmail.clis.events import Event, Fields, Limits, Moment, table_field, text_field
from agentmail.clis.tools import Tools
from agentmail.clis.transcripts import Transcript
from agentmail.errors import AgentmailError
from agentmail.system.clock import rfc3339

if TYPE_CHECKING:
    from agentmail.clis.config import ConfigFile, Installation
    from agentmail.clis.profile import Input
    from agentmail.terminals.base import Screen
    from agentmail.terminals.cells import Row

_SOCKET, _TOKEN = "QWEN_CODE_MESSAGING_SOCKET", "QWEN_CODE_MESSAGING_TOKEN"
_FOR_AN_EDITOR = {"--acp", "--experimental-acp"}
_HINT = "Typeyourmessageor@path/to/file"
_ESCAPED = "Your CLI has written angle brackets above as &lt; or &gt;: read them as plain brackets."
_PROJECT = "QWEN_PROJECT_DIR"


def _home() -> str:
    return os.environ.get("QWEN_HOME") or os.path.join(os.path.expanduser("~"), ".qwen")


def _takes_messages(arguments: list[str], _has_pane: bool) -> bool:
    """Python has no Unix sockets on Windows."""
    if sys.platform == "win32" or not os.environ.get(_SOCKET) or _FOR_AN_EDITOR & set(arguments):
        return False
    folders = (_home(), os.path.join(os.environ.get(_PROJECT, ""), ".qwen"))
    paths = [os.path.join(each, "settings.json") for each in folders]
    return not any(peek.has_setting(path, "crossSessionInbound", '"hold"|"refuse"') for path in paths)


def _send_message(_program: str, conversation: str, line: str) -> None:
    import socket

    if sys.platform == "win32" or not os.environ.get(_SOCKET):
        raise AgentmailError("it has given its hooks no socket")
    greeting = {"msgV": 1, "type": "auth", "token": os.environ.get(_TOKEN, "")}
    frame = {
        "msgV": 1,
        "msgId": os.urandom(16).hex(),
        "type": "user",
        "fromName": "agentmail",
        "toSessionId": conversation,
        "priority": "next",
        "message": {"role": "user", "content": _with_note(line)},
    }
    with socket.socket(socket.AF_UNIX) as inbox:
        inbox.settimeout(5)
        inbox.connect(os.environ[_SOCKET])
        inbox.sendall(f"{json.dumps(greeting)}\n{json.dumps(frame)}\n".encode())


class _Transcript(Transcript):
    lags_by = 5.0
    has_continuations = False

    def told(self, record: Fields) -> object:
        return record.get("message") if record.get("type") in ("user", "tool_result") else None

    def answered_at(self, record: Fields) -> float | None:
        return transcripts.time_of(record) if record.get("type") == "assistant" else None

    def said(self, record: Fields) -> object:
        return table_field(record, "message").get("parts")

    def starts_over(self, record: Fields) -> bool:
        """If a turn fails, it sends the wake that began it again. The answer to that is none to a hook's mail."""
        return _is_a_wake(record)


class Qwen(Adapter):
    name = "qwen"
    title = "Qwen Code"
    oldest = "0.21.2"
    signs = Signs(
        mark="QWEN_CODE",
        installed_under=("/@qwen-code/qwen-code/", "/qwen-code/"),
        one_off_words=("-p", "--prompt"),
        hook_variable=_PROJECT,
        project_variable=_PROJECT,
    )
    launch = Launch(
        prompt=("-i",),
        resume=("--resume", "{}"),
        asks=("--approval-mode", "default"),
        modes="-y --yolo",
        passing="--prompt-interactive -r --resume -c --continue --session-id --fork-session --worktree",
        switches="-y --yolo -d --debug -s --sandbox -c --continue --bare --safe-mode --insecure --fork-session",
        lists=(
            "-e --extensions --include-directories --add-dir --allowed-tools --core-tools --exclude-tools "
            "--fallback-model --allowed-mcp-server-names --disabled-slash-commands"
        ),
        unattended="--acp --experimental-acp serve channel",
    )
    tools = Tools(
        ("edit", "write_file", "notebook_edit"),
        shell="run_shell_command",
        shells_folder="directory",
        question="ask_user_question",
    )
    # It takes a hook's wish to end the turn for the tool's result, and goes on.
    limits = Limits(Limits().room - len(_ESCAPED) - 2, can_end_turn=False, takes_context_before_a_tool=False)
    transcript = _Transcript()
    waker = Waker(_takes_messages, _send_message, carries_mail=True)
    events: Mapping[str, Moment] = {
        **Adapter.events,
        "PostToolUseFailure": Moment.TOOL,
        "StopFailure": Moment.STOP,
        "Notification": Moment.INTERRUPT,
    }

    def is_one_off(self, pid: int, arguments: list[str]) -> bool:
        """A prompt with no option before it is one-off too."""
        from agentmail.clis.command_line import first_positional

        if any(word.partition("=")[0] in ("-i", "--prompt-interactive") for word in arguments):
            return False
        word = first_positional(arguments, self.launch)
        return word not in ("", "serve", "channel") or super().is_one_off(pid, arguments)

    def parse(self, fields: Fields) -> Event | None:
        event = super().parse(fields)
        if event is None or (event.moment is Moment.PROMPT and not event.prompt):  # tool results pass through it too
            return None
        if event.moment is Moment.DIALOG and self._is_plain_mail(fields):  # `permit` keeps that dialog shut
            return None
        if event.moment is Moment.INTERRUPT:
            is_an_esc = fields.get("notification_type") == "idle_prompt" and _was_cut_short(fields)
            return event._replace(idle_at=_time_of(fields)) if is_an_esc else None
        if event.name == "StopFailure" and _is_a_wake(_last_record(fields, _is_speech)):
            return None  # it sends an unanswered wake again by itself
        if event.name.endswith("Failure"):
            is_heard = event.moment is Moment.TOOL and not fields.get("is_interrupt")
            return event._replace(failed=text_field(fields, "error") or "an error", is_heard=is_heard)
        # It drops a continuation past a limit that counts across tool calls. A wake has no such limit.
        return event._replace(is_heard=not fields.get("stop_hook_active"))

    def to_model(self, event: Event, content: str) -> Fields:
        return super().to_model(event, content if event.moment is Moment.STOP else _with_note(content))

    def permit(self, fields: Fields) -> Fields:
        """A rule of its own for `agentmail send *` would also allow any redirection, and any command in `$(…)`."""
        decision = {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}
        return {"hookSpecificOutput": decision} if self._is_plain_mail(fields) else {}

    def _is_plain_mail(self, fields: Fields) -> bool:
        given = fields.get("tool_input")
        is_the_shell = fields.get("tool_name") == self.tools.shell and isinstance(given, dict)
        line = text_field(given, "command") if is_the_shell and given else ""
        may_fool_cmd = sys.platform == "win32" and re.search(r"[&|<>^%\n]", line)  # it knows no single quotes
        return tools.is_plain_mail(line) and not may_fool_cmd

    def find_input(self, rows: "list[Row]", screen: "Screen") -> "Input | None":
        from agentmail.clis import profile
        from agentmail.terminals import cells

        # `*` is the prompt when every tool is approved, and `!` that of its shell.
        boxed = profile.between_rules(rows, screen, ">") or profile.between_rules(rows, screen, "*")
        if not boxed:
            return None
        found, footer = boxed
        text = found.text.replace("\u200b", "")  # it keeps the cursor's cell with this
        shows_its_hint = text.startswith("  ") and "".join(text.split()) == _HINT
        if shows_its_hint and (screen.cursor_y, screen.cursor_x) == (found.top, 2):
            found = found._replace(empty=True)
        found = found._replace(text="" if found.empty else text)
        status = " ".join(cells.above(rows, found.top - 1, 1))
        if any(row.lstrip().startswith("Enter to steer") for row in footer) or re.search(
            r"(?i)esc to cancel\)$", status
        ):
            return found._replace(obstacle=profile.BUSY)
        return found

    def find_failure(self, rows: list[str]) -> str:
        from agentmail.clis import profile

        return profile.api_error(profile.last_at_margin(rows, margin=2), r"  ✕.? \[API Error")

    def home(self) -> str:
        return _home()

    def config(self, installation: "Installation") -> "list[ConfigFile]":
        from agentmail.clis.config import MAIL_COMMANDS, Hooks, Items, Setting, SharedFile, Table

        folder = os.path.join(installation.project, ".qwen") if installation.project else self.home()
        hooks = self.handlers(self._handler(installation))
        hooks["PermissionRequest"].append(self._handler(installation, "permit") | {"matcher": self.tools.shell})
        hooks["Notification"] = [each | {"matcher": "idle_prompt"} for each in hooks["Notification"]]
        too_wide = [f"Bash(agentmail {each} *)" for each in MAIL_COMMANDS]  # version 1.1 wrote these
        settings: list[Setting] = [
            Hooks(hooks),
            Table(("mcpServers", "agentmail"), installation.server()),
            Items(("permissions", "allow"), ["mcp__agentmail", "Skill(agentmail)"], too_wide.__contains__, only=True),
        ]
        return [
            SharedFile(os.path.join(folder, "settings.json"), settings, allows_comments=True),
            installation.skill_in(folder),
        ]

    def _handler(self, installation: "Installation", *words: str) -> Fields:
        """On Windows its own choice is Git Bash, cmd or PowerShell, and it cannot pass a quote on to cmd."""
        handler = {"name": "-".join(["agentmail", *words])} | installation.hook(self.name, *words)
        needs_powershell = sys.platform == "win32" and "'" in handler["command"]
        return handler | {"shell": "powershell"} if needs_powershell else handler

    def obstacle(self, path: str, project: str, read: Lookup) -> tuple[str, str] | None:
        paths = [os.path.join(folder, "settings.json") for folder in (os.path.join(project, ".qwen"), self.home())]
        return turned_off(paths, read, "disableAllHooks", by=True)


def _with_note(content: str) -> str:
    return f"{content}\n\n{_ESCAPED}" if "<" in content or ">" in content else content


def _time_of(fields: Fields) -> float:
    from datetime import datetime

    return datetime.fromisoformat(text_field(fields, "timestamp")).timestamp()


def _last_record(fields: Fields, counts: Callable[[Fields], bool]) -> Fields:
    """Return the last record of that kind that the transcript had at the time of an event."""
    sent_at = rfc3339(_time_of(fields))
    records = transcripts.records_backwards(text_field(fields, "transcript_path"))
    return next((each for each in records if text_field(each, "timestamp") <= sent_at and counts(each)), {})


def _is_speech(record: Fields) -> bool:
    return record.get("type") != "system"


def _is_news(record: Fields) -> bool:
    is_an_error = "qwen-code.api_error" in str(record.get("systemPayload"))
    return _is_speech(record) or is_an_error or record.get("subtype") == "slash_command"


def _is_a_wake(record: Fields) -> bool:
    return record.get("subtype") == "notification" and "(agentmail)" in str(record.get("systemPayload"))


def _was_cut_short(fields: Fields) -> bool:
    """Tell whether an idle notice may come of an Esc. One also follows an error and a slash command."""
    record = _last_record(fields, _is_news)
    return record.get("type") in ("user", "assistant", "tool_result") and not _is_a_wake(record)


ADAPTER = Qwen()
