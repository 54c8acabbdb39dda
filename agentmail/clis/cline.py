"""Cline, and the hub that its terminals share."""

import os
import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from agentmail.clis import tools
from agentmail.clis.base import Client, Daemon, Launch, Signs, Waker
from agentmail.clis.events import Event, Fields, Moment, Reply, table_field, text_field
from agentmail.clis.plugins import PluginAdapter
from agentmail.clis.tools import ToolCall, Tools
from agentmail.system import processes
from agentmail.terminals import programs

if TYPE_CHECKING:
    from agentmail.clis.config import ConfigFile, Installation
    from agentmail.clis.profile import Input
    from agentmail.terminals.base import Screen
    from agentmail.terminals.cells import Row

_CONVERSATION = "AGENTMAIL_CONVERSATION"
_HINTS = ("What can I do for you?", "Ask anything...", "Plan something...")
_TASKS = frozenset(
    {"auth", "config", "plugin", "skill", "connect", "mcp", "doctor", "hook", "schedule", "hub", "kanban"}
)
_WRAPPING = re.compile(r"</?user_input\b[^>]*>")


def _home(environment: Mapping[str, str] = os.environ) -> str:
    user = environment.get("HOME") or os.path.expanduser("~")
    return environment.get("CLINE_DIR") or os.path.join(user, ".cline")


def _commands(given: object) -> list[object]:
    """Its shell tool takes several, and lets a model give them in several ways."""
    if not isinstance(given, dict):
        return given if isinstance(given, list) else []
    found = [given[key] for key in ("commands", "command", "cmd", "input") if key in given]
    return [each for value in found for each in (value if isinstance(value, list) else [value])]


class Hub(Daemon):
    hides_the_name = (
        "Cline's shared hub hides which agent this is; run `agentmail setup cline`, and run agentmail directly "
        "and not from a script"
    )
    hides_the_terminal = "agentmail cannot tell which terminal this Cline is in, and calls it {} for now."

    def is_one(self, arguments: list[str]) -> bool:
        return "--cline-hub-daemon" in arguments

    def may_run(self) -> bool:
        return os.path.isdir(os.path.join(_home(), "data", "locks", "hub"))

    def last_start(self) -> float:
        return 0  # its plugin tells of each

    def clients(self) -> list[Client]:
        found = []
        for each in (*processes.named("cline"), *processes.named(".cline")):
            arguments, variables = processes.arguments(each.pid), processes.variables(each.pid)
            if not arguments or self.is_one(arguments) or programs.plain(arguments[0]) in ("node", "bun"):
                continue
            if _TASKS.intersection(programs.carried(arguments)[1:2]):
                continue
            if variables and os.path.realpath(_home(variables)) == os.path.realpath(_home()):
                found.append(Client(each, arguments, os.path.realpath(processes.folder(each.pid)), variables))
        return found

    def may_have_left(self, conversation: str, client: int) -> bool:
        return False  # its plugin looks, just before a wake

    def clients_of(self, event: Event, now: float, is_taken: Callable[[Client], bool]) -> list[Client]:
        clients = self.clients()
        if event.client:
            return [each for each in clients if each.process.pid == event.client]
        here = [each for each in clients if each.folder == event.folder]
        return [each for each in here if not is_taken(each)] or here


class Cline(PluginAdapter):
    name = "cline"
    title = "Cline"
    oldest = "3.0.76"  # in 3.0.57 and 3.0.65 our plugin hands over no mail
    signs = Signs(
        mark="CLINE_CONNECTOR_CLI_LAUNCH",
        one_off_words=("--json", "-y", "--yolo", "-z", "--zen"),
        conversation_variables=(_CONVERSATION,),
    )
    launch = Launch(
        prompt=("-i",),
        resume=("--id", "{}"),
        asks=("--auto-approve", "false"),
        modes="-y --yolo",
        passing="--id -c --cwd --worktree",
        switches="-p --plan -a --act -y --yolo -z --zen -v --verbose -i --tui --json --worktree",
        unattended="--acp",
    )
    tools = Tools(("editor", "apply_patch"), paths=("path",), patch="input", shell="run_commands")
    limits = PluginAdapter.limits._replace(hides_compactions=True)
    waker = Waker(before_first_prompt="its welcome screen would hide the turn")
    daemon: Daemon = Hub()

    def is_one_off(self, pid: int, arguments: list[str]) -> bool:
        """A prompt is one-off, unless its terminal interface is asked for."""
        from agentmail.clis.command_line import first_positional

        if {"-i", "--tui", "--id", "--acp"} & set(arguments):
            return False
        word = first_positional(arguments, self.launch)
        return word not in ("", *_TASKS) or super().is_one_off(pid, arguments)

    def parse(self, fields: Fields) -> Event | None:
        event = super().parse(fields)
        if fields.get("hook_event_name") == Moment.BEFORE_TOOL.value and self._is_a_mail_call(fields):
            alone = Event(Moment.BEFORE_TOOL, text_field(fields, "session_id"))
            event = (event or alone)._replace(needs_no_dialog=True)
        if event is None:
            return None
        client = fields.get("client")
        return event._replace(prompt=_WRAPPING.sub("", event.prompt), client=client if isinstance(client, int) else 0)

    def _is_a_mail_call(self, fields: Fields) -> bool:
        name, given = text_field(fields, "tool_name"), fields.get("tool_input")
        if name != self.tools.shell:
            return name.startswith("agentmail__")
        commands = _commands(given) if isinstance(given, dict) and list(given) == ["commands"] else []
        return bool(commands) and all(isinstance(each, str) and tools.is_plain_mail(each) for each in commands)

    def render(self, event: Event, reply: Reply) -> Fields:
        return super().render(event, reply) | ({"needs_no_dialog": True} if event.needs_no_dialog else {})

    def tool_call(self, fields: Fields) -> ToolCall | None:
        """Each command has a shell of its own, so a `cd` in one does not move the next."""
        given = table_field(fields, "tool_input")
        lines = [each for each in _commands(given) if isinstance(each, str)]
        joined = lines[0] if len(lines) == 1 else "\n".join(f"({line}\n)" for line in lines)
        return super().tool_call(fields | {"tool_input": given | {"command": joined}})

    def find_input(self, rows: "list[Row]", screen: "Screen") -> "Input | None":
        """Its input stands between two rules, which are indented on the welcome screen."""
        from agentmail.clis import profile
        from agentmail.terminals import cells

        rules = [y for y, row in enumerate(rows) if row.text.lstrip().startswith("──")]
        if len(rules) < 2 or not rules[-2] < screen.cursor_y < rules[-1] or not screen.cursor_visible:
            return None
        top, end = rules[-2] + 1, rules[-1]
        left = rows[end].text.index("─")
        if rows[top].text[left : left + 1] != "❯" or not any(" Plan " in row.text for row in rows[end:]):
            return None
        text = "\n".join(row.text[left + 2 :] for row in rows[top:end])
        empty = screen.cursor_x == left + 2 and text in _HINTS
        found = profile.Input(top, "" if empty else text, empty)
        if re.match(r" *[⠁-⣿] |.*\(esc to cancel\)", "".join(cells.above(rows, top - 1, 1))):
            return found._replace(obstacle=profile.BUSY)
        return found

    def home(self) -> str:
        return _home()

    def config(self, installation: "Installation") -> "list[ConfigFile]":
        """The plugin starts the MCP server itself, since the hub would not tell that which session it serves."""
        folder = os.path.join(installation.project, ".cline") if installation.project else self.home()
        setup = {"mcp": [*installation.command, "mcp", "--if-store"], "variable": _CONVERSATION}
        return [
            self.plugin(os.path.join(folder, "plugins"), installation, "cline_hub", **setup),
            installation.skill_in(folder),
        ]


ADAPTER = Cline()
