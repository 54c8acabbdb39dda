"""Kimi Code. It has no way to be woken without keys.

Its events do not say whether a subagent sent them, and it waits for few of its hooks. So the transcript of its main
agent decides what an event means.
"""

import os
import re
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import takewhile
from typing import TYPE_CHECKING

from agentmail.clis import transcripts
from agentmail.clis.base import Adapter, Launch, Lookup, Signs
from agentmail.clis.events import Event, Fields, Limits, Moment, Reply, table_field, text_field
from agentmail.clis.tools import Tools
from agentmail.clis.transcripts import Transcript
from agentmail.system import files

if TYPE_CHECKING:
    from agentmail.clis.config import ConfigFile, Installation
    from agentmail.clis.profile import Input
    from agentmail.terminals.base import Screen
    from agentmail.terminals.cells import Row

_AT_WORK, _STOPPING, _ENDED = "at work", "stopping", "ended"
_SPINNER = r" +[🌑-🌘⠀-⣿]( |$)"
_TRANSCRIPT_LAGS_BY = 1.0
_CLEARS_WITHIN = 4
_OUR_HOOK = r"agentmail[^\s/]*['\"]? hook kimi$"


class _Transcript(Transcript):
    hides_an_esc = False

    def told(self, record: Fields) -> object:
        if record.get("type") == "context.append_message":
            return record.get("message")
        step = table_field(record, "event")
        return step.get("result") if step.get("type") == "tool.result" else None

    def answered_at(self, record: Fields) -> float | None:
        """The cost of each answer is a record of its own."""
        is_an_answer = record.get("type") == "usage.record" and record.get("usageScope") == "turn"
        return record["time"] / 1000 if is_an_answer and isinstance(record.get("time"), int) else None

    def last_words(self, path: str, since: float = 0) -> str:
        later = takewhile(lambda each: (self.answered_at(each) or since) >= since, transcripts.records_backwards(path))
        parts = (table_field(table_field(each, "event"), "part") for each in later)
        return next(filter(None, (text_field(each, "text").strip() for each in parts)), "")

    def ending(self, path: str, now: float, *, has_pane: bool) -> str | None:
        """No stop hook follows a turn that one has made go on."""
        return "" if _phase(path) == _ENDED else None


class Kimi(Adapter):
    name = "kimi"
    title = "Kimi Code"
    oldest = "0.40.0"
    signs = Signs("", ("/@moonshot-ai/kimi-code/",), one_off_words=("-p", "--prompt"), starts_at_first_prompt=True)
    launch = Launch(
        resume=("--session", "{}"),
        passing="-S --session -c --continue --agent --agent-file",
        unattended="acp web",
    )
    tools = Tools(("Edit", "Write"), paths=("path",), shells_folder="cwd")
    limits = Limits(can_end_turn=False)
    transcript = _Transcript()
    events: Mapping[str, Moment] = {
        **Adapter.events,
        "PostToolUseFailure": Moment.TOOL,
        "PermissionResult": Moment.TOOL,
        "PreCompact": Moment.COMPACT,
        "StopFailure": Moment.STOP,
        "Interrupt": Moment.INTERRUPT,
    }
    has_project_hooks = False

    def is_one_off(self, pid: int, arguments: list[str]) -> bool:
        """On Unix its title hides its arguments, and nothing that it tells a hook shows them."""
        is_hidden = arguments[:1] == ["kimi-code"]
        return not _takes_keys(pid) if is_hidden else super().is_one_off(pid, arguments)

    def parse(self, fields: Fields) -> Event | None:
        parts = fields.get("prompt")
        words = (
            [text_field(part, "text") for part in parts if isinstance(part, dict)] if isinstance(parts, list) else []
        )
        plain = {"prompt": "\n".join(words), "agent_id": "", "tool_use_id": fields.get("tool_call_id")}
        if fields.get("hook_event_name") == "PermissionResult":  # the tool has yet to run
            plain["tool_input"] = None
        event = super().parse(fields | plain)
        if event is None:
            return None
        event = event._replace(
            transcript=self._transcript(event.conversation),
            is_heard=event.name in ("UserPromptSubmit", "Stop"),
            is_caught_up=event.name == "Stop",
            may_pass_for_one_off=event.moment is Moment.START and event.cause == "resume",
            failed=(text_field(fields, "error_message") or "an error") if event.name.endswith("Failure") else "",
        )
        # Only the guard is to act on an edit, or on a command whose turn may be over by now.
        if event.moment is Moment.TOOL and event.tool and (event.tool.files or not _is_current(event)):
            return event._replace(by_subagent=True)
        return event if _is_current(event) else None

    def _transcript(self, conversation: str) -> str:
        sessions = os.path.join(self.home(), "sessions")
        for workspace in files.names_in(sessions):
            folder = os.path.join(sessions, workspace, os.path.basename(conversation))
            if os.path.isdir(folder):
                return os.path.join(folder, "agents", "main", "wire.jsonl")
        return ""

    def render(self, event: Event, reply: Reply) -> Fields:
        """The person and the model are shown the same message. A denial at a stop makes the turn go on."""
        message = "\n\n".join(filter(None, (reply.for_model, reply.for_person)))
        if reply.refusal or (event.moment is Moment.STOP and reply.for_model):
            return self.refuse(event, reply.refusal or message)
        return {"message": message} if message else {}

    def find_input(self, rows: "list[Row]", screen: "Screen") -> "Input | None":
        from agentmail.clis import profile
        from agentmail.terminals import cells

        top = next((y + 1 for y in range(screen.cursor_y - 1, -1, -1) if rows[y].text.startswith(" ╭─")), None)
        end = next((y for y in range(screen.cursor_y + 1, len(rows)) if rows[y].text.startswith(" ╰─")), None)
        if top is None or end is None or not rows[top].text.startswith(" │ > "):
            return None
        text = "\n".join(row.text[5:].removesuffix("│").rstrip() for row in rows[top:end])
        found = profile.Input(top, text, not text and screen.cursor_x == 5)
        if any(re.match(f"{_SPINNER}| +↑ to edit · ", row) for row in cells.above(rows, top - 1, 3)):
            return found._replace(obstacle=profile.BUSY)
        return found._replace(obstacle=profile.STARTING) if self._may_be_clearing() else found

    def _may_be_clearing(self) -> bool:
        """A prompt in the moment that `/clear` takes would hang it. Only its history of inputs shows that moment."""
        folder = os.path.join(self.home(), "user-history")
        paths = (os.path.join(folder, name) for name in files.names_in(folder))
        recent = (path for path in paths if transcripts.quiet_for(path, time.time()) < _CLEARS_WITHIN)
        return any(
            next(transcripts.records_backwards(path), {}).get("content") in ("/clear", "/new") for path in recent
        )

    def find_failure(self, rows: list[str]) -> str:
        """It tries again for minutes before a hook tells of the error. The status is in the row below."""
        from agentmail.clis import profile

        place = max((y for y, row in enumerate(rows) if re.match(_SPINNER, row)), default=len(rows))
        return profile.api_error(" ".join(rows[place : place + 2]), r" +. Retrying \(\d")

    def home(self) -> str:
        return os.environ.get("KIMI_CODE_HOME") or os.path.join(os.path.expanduser("~"), ".kimi-code")

    def config(self, installation: "Installation") -> "list[ConfigFile]":
        from agentmail.clis.config import Items, SharedFile, Table

        folder = os.path.join(installation.project, ".kimi-code") if installation.project else self.home()
        server = installation.server() | {"toolTimeoutMs": 600_000}
        others: list[ConfigFile] = [
            SharedFile(os.path.join(folder, "mcp.json"), [Table(("mcpServers", "agentmail"), server)]),
            installation.skill_in(folder),
        ]
        if installation.project:
            return others
        handler = {"command": installation.hook(self.name, in_cmd=True)["command"]}
        handlers = self.handlers(handler) | {"PreCompact": [handler]}
        hooks = Items(("hooks",), [{"event": name} | each[0] for name, each in handlers.items()], _is_ours, only=True)
        return [SharedFile(os.path.join(folder, "config.toml"), [hooks]), *others]

    def obstacle(self, path: str, project: str, read: Lookup) -> tuple[str, str] | None:
        if not path.endswith("config.toml"):
            return "it reads no hooks from a repository", "agentmail setup kimi"
        return None


def _takes_keys(pid: int) -> bool:
    """Tell whether the process has a terminal that hands over each key, as it does for a full-screen program."""
    import psutil

    from agentmail.system import tty

    with suppress(psutil.Error):
        if sys.platform != "win32" and (path := psutil.Process(pid).terminal()):
            job = tty.job(path, pid)
            return not (job and job.by_line)
    return False


def _is_ours(hook: object) -> bool:
    return isinstance(hook, dict) and bool(re.search(_OUR_HOOK, text_field(hook, "command")))


def _phase(transcript: str) -> str:
    """Return how far the main agent's turn is, or nothing if that cannot be told."""
    for record in transcripts.records_backwards(transcript):
        step = table_field(record, "event")
        if record.get("type") == "turn.ended":
            return _ENDED
        if step and step.get("type") == "step.end" and step.get("finishReason") != "tool_use":
            return _STOPPING
        if step or record.get("type") == "turn.prompt":
            return _AT_WORK
    return ""


def _is_current(event: Event) -> bool:
    """Tell whether an event is neither the end of a subagent nor news of a turn that is over."""
    if event.moment not in (Moment.TOOL, Moment.STOP, Moment.INTERRUPT):
        return True
    if event.moment is Moment.TOOL:
        return _phase(event.transcript) in (_AT_WORK, "")
    agents = os.path.dirname(os.path.dirname(event.transcript))
    if not event.transcript or len(files.names_in(agents)) < 2:
        return True
    deadline = time.monotonic() + _TRANSCRIPT_LAGS_BY
    while (phase := _phase(event.transcript)) == _AT_WORK and time.monotonic() < deadline:
        time.sleep(0.05)
    return phase in (_STOPPING, "") if event.name == "Stop" else phase != _AT_WORK


ADAPTER = Kimi()
