"""Codex, and the daemon that its terminals share."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from agentmail import terminals
from agentmail.clis import peek, transcripts
from agentmail.clis.base import Adapter, Client, Daemon, Launch, Lookup, Signs, Waker, turned_off
from agentmail.clis.events import USAGE_LIMIT, Event, Fields, Limits, Moment, table_field, text_field
from agentmail.clis.tools import ToolCall, Tools
from agentmail.clis.transcripts import Transcript
from agentmail.errors import AgentmailError
from agentmail.system import files, process, processes
from agentmail.terminals import programs
from agentmail.terminals.base import Unreachable

if TYPE_CHECKING:
    from agentmail.clis.config import ConfigFile, Installation
    from agentmail.clis.profile import Input
    from agentmail.terminals.base import Screen
    from agentmail.terminals.cells import Row

_TASKS = "app-server exec e exec-server mcp mcp-server queue review sandbox login doctor remote-control debug"
_THREAD_LOCKS = "thread-writer-locks"
_SOCKET = ("app-server-control", "app-server-control.sock")
_AFTER_ERROR = 2
_KEYS_KNOWN_WITHIN = 10  # a terminal's time of last input moves in steps of 8 s
_TYPED_WITHIN = 20
_THREAD_WITHIN = 5
_ESCAPED = "Your CLI has escaped angle brackets and ampersands above, once, as in XML. Read them unescaped."


def _home(environment: Mapping[str, str] = os.environ) -> str:
    user = environment.get("HOME") or os.path.expanduser("~")
    return environment.get("CODEX_HOME") or os.path.join(user, ".codex")


def _folder(pid: int, arguments: list[str]) -> str:
    moved = ""
    for word, following in zip(arguments, [*arguments[1:], ""], strict=True):
        if word in ("-C", "--cd"):
            moved = following
        elif word.startswith("--cd="):
            moved = word.removeprefix("--cd=")
    return os.path.realpath(os.path.join(processes.folder(pid), moved))


def _shows(client: Client, prompt: str) -> bool:
    from agentmail.terminals import cells

    address = terminals.detect(client.variables)
    if address is None or not prompt.strip():
        return False
    try:
        rows = cells.parse(terminals.connect(address.server).look(address).rows, 0)
    except Unreachable:
        return False
    shown = "".join("".join(row.text for row in rows).split())
    return "›" + "".join(prompt.split())[:200] in shown


def _between_blank_rows(rows: "list[Row]", screen: "Screen") -> "tuple[Input, list[str]] | None":
    """Find an input with no rules: on a shaded band if the terminal tells its colours, and before 0.168 else bare."""
    from agentmail.clis.profile import Input

    top = screen.cursor_y
    while top and rows[top].text[:2].strip() == "":
        top -= 1
    if rows[top].text[:2].rstrip() != "›" or not screen.cursor_visible or screen.cursor_x < 2:
        return None
    if not top or rows[top - 1].text:
        return None
    below = [y for y in range(screen.cursor_y + 1, len(rows)) if rows[y].text]
    if any(look.shaded for look in rows[top].looks):
        inside = [y for y in below if rows[y].looks[0].shaded]
    else:  # the footer follows the last blank row
        footer_top = max((y for y in below if not rows[y - 1].text), default=len(rows))
        inside = [y for y in below if y < footer_top]
    end = max([screen.cursor_y, *inside]) + 1
    empty = end == top + 1 and screen.cursor_x == 2 and rows[top].is_suggestion(2)
    text = "" if empty else "\n".join(row.text[2:] for row in rows[top:end])
    return Input(top, text, empty), [row.text for row in rows[end:] if row.text]


def _began(thread: str) -> float:
    """A thread's id is a UUID of version 7, which starts with the time."""
    with suppress(ValueError):
        return int(thread.replace("-", "")[:12], 16) / 1000
    return 0


def _written_at(path: str) -> float:
    with suppress(OSError):
        return os.stat(path).st_mtime
    return 0


def _has_run(thread: str, since: float) -> bool:
    """Tell whether the thread has had a turn. Then its hooks have said which terminal it is in."""
    from glob import escape, glob

    rollouts = glob(os.path.join(escape(_home()), "sessions", "*", "*", "*", f"rollout-*{escape(thread)}.jsonl"))
    return any(_written_at(path) > since and b'"type":"task_started"' in transcripts.tail(path) for path in rollouts)


class AppServer(Daemon):
    hides_the_name = (
        "Codex's shared daemon hides which agent this is; run `agentmail setup codex` and trust its hooks, "
        "or start it with `codex --no-daemon`"
    )
    hides_the_terminal = (
        "agentmail cannot tell which terminal this Codex is in, and calls it {} for now. "
        "Starting it with `codex --no-daemon` avoids that."
    )

    def is_one(self, arguments: list[str]) -> bool:
        return "app-server" in arguments and "--listen" in arguments

    def may_run(self) -> bool:
        return os.path.lexists(os.path.join(_home(), *_SOCKET))

    def interrupt(self, conversation: str, variables: Mapping[str, str]) -> None:
        socket = os.path.join(_home(variables or os.environ), *_SOCKET)
        if os.path.lexists(socket):
            if process.HAS_CONSOLES:
                raise AgentmailError("Python cannot reach its socket on Windows")
            from agentmail.clis import codex_daemon

            codex_daemon.interrupt(os.path.realpath(socket), conversation)

    def last_start(self) -> float:
        return _written_at(os.path.join(_home(), _THREAD_LOCKS))

    def clients(self) -> list[Client]:
        """Return the terminals of this user that share our CODEX_HOME."""
        found = []
        for each in processes.named("codex"):
            arguments = processes.arguments(each.pid)
            if not arguments or programs.plain(arguments[0]) in ("node", "bun"):  # that is npm's launcher
                continue
            if programs.plain(programs.carried(arguments)[0]) != "codex" or set(arguments[1:]) & set(_TASKS.split()):
                continue
            variables = processes.variables(each.pid)
            if variables and os.path.realpath(_home(variables)) == os.path.realpath(_home()):
                found.append(Client(each, arguments, _folder(each.pid, arguments), variables))
        return found

    def may_have_left(self, conversation: str, client: int) -> bool:
        """No hook tells of `/new`, `/clear` or `/resume`. But each thread that is loaded gets a lock file."""
        folder = os.path.join(_home(), _THREAD_LOCKS)
        loaded = {
            name.removesuffix(".lock"): _written_at(os.path.join(folder, name)) for name in files.names_in(folder)
        }
        last_key = processes.last_input(client) or 0
        for thread, loaded_at in loaded.items():
            is_later = thread[0] != "." and loaded_at > loaded.get(conversation, 0)
            if is_later and last_key > loaded_at - _KEYS_KNOWN_WITHIN and not _has_run(thread, since=loaded_at):
                is_a_new_terminals = any(
                    0 <= loaded_at - processes.born(each.process) < _THREAD_WITHIN
                    for each in self.clients()
                    if each.process.pid != client
                )
                if not is_a_new_terminals:
                    return True
        return False

    def clients_of(self, event: Event, now: float, is_taken: Callable[[Client], bool]) -> list[Client]:
        """The daemon does not say which it is, so each clue narrows them down."""
        clues: list[Callable[[Client], object]] = [
            lambda client: client.folder == event.folder or "--worktree" in client.arguments,
            lambda client: event.conversation in client.arguments,
            lambda client: now - (processes.last_input(client.process.pid) or 0) < _TYPED_WITHIN,
            lambda client: not is_taken(client),
            lambda client: _shows(client, event.prompt),
            lambda client: 0 <= _began(event.conversation) - processes.born(client.process) < _THREAD_WITHIN,
        ]
        clients = self.clients()
        if not any(map(clues[0], clients)):  # an editor's thread, or one that was moved: only its prompt can tell
            return [client for client in clients if _shows(client, event.prompt)]
        for clue in clues:
            if len(clients) > 1:
                clients = list(filter(clue, clients)) or clients
        return clients


def _prefers_its_queue(arguments: list[str], has_pane: bool) -> bool:
    """Without its daemon it looks at its queue only every ten seconds, so in a pane typing is quicker.

    An editor runs an `app-server` of its own, which has no screen, whatever pane the editor came from.
    """
    return "app-server" in arguments or not has_pane


def _queue(program: str, conversation: str, line: str) -> None:
    done = process.run([program, "queue", f"--thread={conversation}", f"--message={line}"], 15)
    if done.code:
        complaint = done.err.decode(errors="replace").strip().rpartition("\n")[2]
        raise AgentmailError(f"`codex queue` exited with {done.code}: {complaint[:200]}")


def _last_turn(path: str) -> str:
    written = transcripts.tail(path)
    return written[max(written.rfind(b'"type":"task_started"'), 0) :].decode(errors="replace")


class _Transcript(Transcript):
    """Only its `response_item`s go to the model. The output of a command in the background is an `event_msg`."""

    hides_an_esc = False

    def told(self, record: Fields) -> object:
        item = table_field(record, "payload") if record.get("type") == "response_item" else {}
        return item if item.get("role") in ("user", "developer") or "output" in item else None

    def answered_at(self, record: Fields) -> float | None:
        is_the_models = record.get("type") == "response_item" and not self.told(record)
        return transcripts.time_of(record) if is_the_models else None

    def said(self, record: Fields) -> object:
        item = table_field(record, "payload")
        return item.get("content") if item.get("role") == "assistant" else None

    def resets_at(self, path: str) -> float:
        """It has a short and a long limit. The later reset counts if both are used up."""
        last = _last_turn(path)
        counts = (table_field(each, "payload") for each in transcripts.records(last.encode().splitlines()))
        limits = [each["rate_limits"] for each in counts if table_field(each, "rate_limits")]
        if '"usage_limit_exceeded"' not in last or not limits:
            return 0
        windows = [table_field(limits[-1], name) for name in ("primary", "secondary")]
        used_up = [each for each in windows if each.get("used_percent") == 100] or windows[:1]
        return max(transcripts.plausible_time(each.get("resets_at")) for each in used_up)

    def ending(self, path: str, now: float, *, has_pane: bool) -> str | None:
        """An error from the API, or its usage limit, ends its turn with no hook."""
        last = _last_turn(path) if transcripts.quiet_for(path, now) >= _AFTER_ERROR else ""
        _, has_ended, end = last.rpartition('"type":"task_complete"')
        if not has_ended:
            return None
        if '"usage_limit_exceeded"' in end:
            return USAGE_LIMIT
        status = re.search(r'"error":\{.*?\b([45]\d\d)\b', end)
        return status[1] if status else "an error" if '"error":{' in end else ""


class Codex(Adapter):
    name = "codex"
    title = "Codex"
    oldest = "0.152.0"
    signs = Signs(
        mark="CODEX_THREAD_ID",
        one_off_words=("exec", "e", "review"),
        conversation_variables=("CODEX_THREAD_ID", "CODEX_SESSION_ID"),
        conversation_keys=("sessionId", "threadId"),
    )
    launch = Launch(
        prompt=("--",),
        resume=("resume", "{}"),
        asks=("--ask-for-approval", "on-request"),
        modes="-a --yolo --dangerously-bypass-approvals-and-sandbox --approve-for-me --full-auto",
        passing="-C --cd --worktree -i --image --last --all",
        switches=(
            "--yolo --dangerously-bypass-approvals-and-sandbox --dangerously-bypass-hook-trust --approve-for-me "
            "--full-auto --oss --search --strict-config --worktree --last --all"
        ),
        lists="-i --image",
        unattended="app-server",
    )
    tools = Tools(("apply_patch",), patch="command")
    # It takes an answer that would end its turn for a tool's result, and goes on.
    limits = Limits(Limits().room - len(_ESCAPED) - 2, can_end_turn=False)
    transcript = _Transcript()
    waker = Waker(
        _prefers_its_queue, _queue, first_prompt_within=1, after_interrupt="Codex leaves its queue alone after an Esc"
    )
    daemon: Daemon = AppServer()
    events: Mapping[str, Moment] = {**Adapter.events, "Interrupt": Moment.INTERRUPT}
    read_only_advice = (
        "Codex's sandbox does not let this command write the store: use agentmail's MCP tools, or run "
        "`agentmail setup codex` in this repository and start Codex with `--sandbox workspace-write`"
    )
    after_setup = "Codex asks you to review new hooks when it next starts: trust them."

    def tool_call(self, fields: Fields) -> ToolCall | None:
        """Some of its models give `apply_patch` to the shell."""
        line = text_field(table_field(fields, "tool_input"), "command")
        before, is_a_patch, _ = line.partition("*** Begin Patch")
        if not (is_a_patch and "apply_patch" in before):
            return super().tool_call(fields)
        moved = re.match(r"\s*cd +(.+?) *&&", before)
        folder = os.path.join(text_field(fields, "cwd"), moved[1].strip("'\"") if moved else "")
        return super().tool_call(fields | {"tool_name": "apply_patch", "cwd": folder})

    def to_model(self, event: Event, content: str) -> Fields:
        """It escapes the reason for a block, though not context."""
        if event.moment is Moment.STOP and set(content) & set("<>&"):
            content += f"\n\n{_ESCAPED}"
        return super().to_model(event, content)

    def find_input(self, rows: "list[Row]", screen: "Screen") -> "Input | None":
        from agentmail.clis import profile
        from agentmail.terminals import cells

        boxed = profile.between_rules(rows, screen, "›") or _between_blank_rows(rows, screen)
        if not boxed:
            return None
        found, footer = boxed
        working = any(re.match(r"[•◦] .*\(\d[\dhms ]* • esc to", row) for row in cells.above(rows, found.top, 4))
        if working or re.match(r"[⠀-⣿] ", screen.title) or "esc to interrupt" in " ".join(footer[-1:]):
            return found._replace(obstacle=profile.BUSY)
        if "Action Required" in screen.title[:24]:
            return found._replace(obstacle=profile.DIALOG)
        # It paints a prompt before it knows whether to ask for trust, and names its model and folder only afterwards.
        # Older versions have no row of hints below those, and any text in the input hides it.
        has_named_them = len(footer) > 1 or any(re.search(r" · (~|/|\w:)", row) for row in footer)
        if found.empty and not has_named_them and (screen.job is None or screen.job.age < 60):
            return found._replace(obstacle=profile.STARTING)
        return found

    def find_failure(self, rows: list[str]) -> str:
        from agentmail.clis import profile

        return profile.api_error(profile.last_at_margin(rows), r"■ (?!Conversation interrupted)|[•◦] [Rr]econnecting\b")

    def home(self) -> str:
        return _home()

    def config(self, installation: "Installation") -> "list[ConfigFile]":
        from agentmail.clis.config import Hooks, Items, Setting, SharedFile, Table, is_a_store

        folder = os.path.join(installation.project, ".codex") if installation.project else self.home()
        variables = [*installation.variables, "CODEX_HOME"]
        server = installation.server() | {
            "env_vars": variables,
            "default_tools_approval_mode": "approve",
            "tool_timeout_sec": 600,
        }
        settings: list[Setting] = [
            Table(("mcp_servers", "agentmail"), server),
            # A table that is there already keeps its list, which may be from a version that needed fewer.
            Items(("mcp_servers", "agentmail", "env_vars"), variables),
            # From a linked worktree or a subfolder, the store is outside what the sandbox may write.
            Items(("sandbox_workspace_write", "writable_roots"), [installation.store], is_a_store, must_exist=True),
        ]
        hooks = Hooks(self.handlers(installation.hook(self.name)))
        return [
            SharedFile(os.path.join(folder, "hooks.json"), [hooks]),
            SharedFile(os.path.join(folder, "config.toml"), settings),
            installation.skill_in(folder),
        ]

    def _configs(self, project: str) -> list[str]:
        return [os.path.join(folder, "config.toml") for folder in (os.path.join(project, ".codex"), self.home())]

    def has_old_hooks(self, project: str) -> bool:
        folders = (self.home(), os.path.join(project, ".codex"))
        return any(peek.calls_our_server(os.path.join(each, "hooks.json")) for each in folders)

    def obstacle(self, path: str, project: str, read: Lookup) -> tuple[str, str] | None:
        if off := turned_off(self._configs(project), read, "features", "hooks", by=False):
            return off
        config = read(os.path.join(self.home(), "config.toml"))
        groups = read(path)("hooks", "Stop")
        ours = next(place for place, group in enumerate(groups) if " hook codex" in str(group))
        if not any(config("hooks", "state", f"{each}:stop:{ours}:0") for each in (path, os.path.realpath(path))):
            return "its hooks have not been trusted yet", "codex   (and trust them when it asks)"
        return None


ADAPTER = Codex()
