"""What an agent CLI's adapter has to offer. The defaults are what most CLIs do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from agentmail.clis.events import Event, Fields, Limits, Moment, Reply, table_field, text_field
from agentmail.clis.tools import ToolCall, Tools
from agentmail.clis.transcripts import Transcript
from agentmail.system import processes
from agentmail.system.processes import Process

if TYPE_CHECKING:
    from agentmail.clis.config import ConfigFile, Installation
    from agentmail.clis.profile import Input
    from agentmail.terminals.base import Screen
    from agentmail.terminals.cells import Row

Lookup = Callable[[str], Callable[..., Any]]
"""From a settings file's path to a look-up by keys."""

Wake = Callable[[str, str, str], None]
"""Takes the CLI's program, a conversation and a prompt. It starts a turn, or raises AgentmailError."""


class Signs(NamedTuple):
    """How a CLI's processes are told from others."""

    mark: str
    """A variable that it sets for the commands that it runs."""
    installed_under: tuple[str, ...] = ()
    """Parts of its program's path, for when the file has a name such as `cli.js`."""
    one_off_words: tuple[str, ...] = ()
    """The arguments with which it answers one prompt and exits."""
    conversation_variables: tuple[str, ...] = ()
    conversation_keys: tuple[str, ...] = ()
    """Where in an MCP request's `_meta` it gives the conversation's id."""
    hook_variable: str = ""
    """A variable that it sets for its hooks, and that programs which borrow its settings do not."""
    project_variable: str = ""
    """A variable that names the project's folder, if hooks run elsewhere."""
    other_variables: tuple[str, ...] = ()
    """Any others that describe one session, and that an agent which it starts must not inherit."""
    starts_at_first_prompt: bool = False
    """Whether it runs no hook until then. The start of our MCP server then gives it its name."""


class Waker(NamedTuple):
    """A way to start an idle agent's turn without keys."""

    works: Callable[[list[str], bool], bool] = lambda _arguments, _has_pane: True
    """Whether it is the way for a process with these arguments, in a pane or outside any."""
    wake: Wake | None = None
    """Without this the CLI brings the way itself, as a hook that waits or as a plugin."""
    carries_mail: bool = False
    """Whether the wake runs no prompt hook, so that its prompt has to be the mail."""
    before_first_prompt: str = ""
    """Why it does not work until then, if that is so."""
    first_prompt_within: float = 0
    """Seconds from its start hook to its prompt hook, if it runs the one only with the other. No wake goes between."""
    after_interrupt: str = ""
    """Why it does not work between an interrupt and the next prompt, if that is so."""


class Launch(NamedTuple):
    """How a CLI is started. A text here lists flags, with spaces between."""

    prompt: tuple[str, ...] | None = None
    """What stands before the first prompt of a session, if it takes one."""
    resume: tuple[str, ...] = ()
    """What takes up a conversation, whose id stands for `{}`."""
    asks: tuple[str, ...] = ()
    """What makes it ask before it acts."""
    modes: str = ""
    """The other flags that decide whether it does."""
    passing: str = ""
    """The flags that are about one start: its prompt, its conversation or its folder."""
    switches: str = ""
    """Those that take no value, beside `--no-…`."""
    lists: str = ""
    """Those that take several."""
    unattended: str = ""
    """The words with which it serves an editor, and shows nothing itself."""
    quit_causes: str = ""
    """What its end hook gives as the cause only if the person has quit it."""
    no_conversation: str = ""
    """How an id starts that stands for no conversation yet."""


class Client(NamedTuple):
    """A CLI that a person sits at, as it is found among the processes."""

    process: Process
    arguments: list[str]
    folder: str
    variables: dict[str, str]


class Daemon(ABC):
    """A process that runs the hooks and commands of all a CLI's terminals, with the variables of the first."""

    hides_the_name: str
    """The error for a command whose terminal cannot be told."""
    hides_the_terminal: str
    """What the person is told then. `{}` stands for the name that the agent has for now."""

    @abstractmethod
    def is_one(self, arguments: list[str]) -> bool: ...

    @abstractmethod
    def may_run(self) -> bool:
        """Tell whether one runs, as far as can be seen from inside a sandbox."""

    @abstractmethod
    def last_start(self) -> float:
        """Return a time that changes when a client starts, and that costs next to nothing to read."""

    @abstractmethod
    def clients(self) -> list[Client]: ...

    @abstractmethod
    def may_have_left(self, conversation: str, client: int) -> bool:
        """Tell whether the client with this pid may show another conversation by now, with no hook to say so."""

    @abstractmethod
    def clients_of(self, event: Event, now: float, is_taken: Callable[[Client], bool]) -> list[Client]:
        """Return each client that the event may come from. A taken one is known to hold another conversation."""

    def interrupt(self, conversation: str, variables: Mapping[str, str]) -> None:  # noqa: B027
        """End a turn that would go on without its client, which has these variables."""


def turned_off(paths: list[str], read: Lookup, *keys: str, by: bool) -> tuple[str, str] | None:
    """Return an obstacle if this value of a setting turns the hooks off. The first file that has it decides."""
    for path in paths:
        if (value := read(path)(*keys)) is not None:
            return ("its hooks are turned off", f"remove {'.'.join(keys)} from {path}") if value is by else None
    return None


def as_context(event: Event, content: str) -> Fields:
    return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": content}}


class Adapter(ABC):
    name: str
    title: str
    signs: Signs
    tools = Tools()
    limits = Limits()
    transcript = Transcript()
    waker: Waker | None = None
    daemon: Daemon | None = None
    launch = Launch()

    def is_one_off(self, pid: int, arguments: list[str]) -> bool:
        """Tell whether the process of this CLI answers one prompt and exits, with nobody at it."""
        return any(word.partition("=")[0] in self.signs.one_off_words for word in arguments)

    def arguments(self, pid: int) -> list[str]:
        """Return those with which its process was started, as a hook of that process can tell."""
        return processes.arguments(pid)

    # Hooks

    events: Mapping[str, Moment] = {
        "SessionStart": Moment.START,
        "UserPromptSubmit": Moment.PROMPT,
        "PreToolUse": Moment.BEFORE_TOOL,
        "PostToolUse": Moment.TOOL,
        "PermissionRequest": Moment.DIALOG,
        "Stop": Moment.STOP,
        "SessionEnd": Moment.END,
    }

    def parse(self, fields: Fields) -> Event | None:
        """Read a hook's input. None means that the event is of no use to us, and ValueError that it is none."""
        if not text_field(fields, "session_id"):
            raise ValueError("the event has no session_id")
        name = text_field(fields, "hook_event_name")
        if name not in self.events:
            return None
        moment = self.events[name]
        tool = self.tool_call(fields) if moment in (Moment.BEFORE_TOOL, Moment.TOOL) else None
        # A subagent's hooks carry its parent's id, but what they hand over would not reach the parent.
        is_the_guards_alone = moment is Moment.BEFORE_TOOL and self.limits.can_end_turn
        if not tool and (fields.get("agent_id") or is_the_guards_alone):
            return None
        cause = text_field(fields, "reason" if moment is Moment.END else "source")
        return Event(
            moment=moment,
            conversation=text_field(fields, "session_id"),
            name=name,
            folder=text_field(fields, "cwd"),
            transcript=text_field(fields, "transcript_path"),
            prompt=text_field(fields, "prompt"),
            last_words=text_field(fields, "last_assistant_message") or text_field(fields, "prompt_response"),
            tool=tool,
            by_subagent=bool(fields.get("agent_id")),
            cause=cause,
            asks_for=self.subject(fields) if moment is Moment.DIALOG else "",
            is_a_question=text_field(fields, "tool_name") == self.tools.question,
            call=text_field(fields, "tool_use_id"),
            result=fields.get("tool_response"),
            is_caught_up=moment is Moment.STOP or "tool_use_id" in fields,
            carries_on=cause in (("clear", "resume") if moment is Moment.END else ("compact",)),
        )

    def tool_call(self, fields: Fields) -> ToolCall | None:
        """Read the event of a tool that edits files or runs a shell."""
        call_id = text_field(fields, "tool_use_id") or text_field(fields, "timestamp")
        name, folder = text_field(fields, "tool_name"), text_field(fields, "cwd")
        call, took = (
            self.tools.call(name, call_id, folder, table_field(fields, "tool_input")),
            fields.get("duration_ms"),
        )
        return call._replace(took=took / 1000) if call and isinstance(took, int | float) and 0 < took < 1e12 else call

    def subject(self, fields: Fields) -> str:
        """Say what a dialog asks for."""
        given = table_field(fields, "tool_input") or table_field(fields, "details")
        values = (text_field(given, name) for name in ("command", *self.tools.paths, "filePath", "url"))
        about = (text_field(fields, "tool_name"), next(filter(None, values), ""))
        return ": ".join(filter(None, about)) or text_field(fields, "message")

    def refuse(self, event: Event, reason: str) -> Fields:
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": event.name} | decision}

    def permit(self, fields: Fields) -> Fields:
        """Answer a hook that asks whether a tool needs a dialog, where its settings cannot allow the mail commands."""
        return {}

    def render(self, event: Event, reply: Reply) -> Fields:
        """Return a hook's output. An empty one is not written."""
        if reply.refusal:
            return self.refuse(event, reply.refusal)
        output: Fields = {"systemMessage": reply.for_person} if reply.for_person else {}
        if reply.ends_turn:
            output |= {"continue": False, "stopReason": reply.ends_turn}
        return output | self.to_model(event, reply.for_model) if reply.for_model else output

    def to_model(self, event: Event, content: str) -> Fields:
        if event.moment is Moment.STOP:
            return {"decision": "block", "reason": content}
        return as_context(event, content)

    # Its screen

    @abstractmethod
    def find_input(self, rows: "list[Row]", screen: "Screen") -> "Input | None":
        """Find its input around the cursor. None means that it shows something else."""

    def find_failure(self, rows: list[str]) -> str:
        """Name the API error that its screen ends with, for the errors that run no hook."""
        return ""

    # Setup

    oldest = "0.0.0"
    """The oldest version that `setup` writes anything for. `build/tasks.py agents --oldest` runs it."""
    has_project_hooks = True
    """Whether a repository's settings can hold hooks."""
    after_setup = ""
    """What the user has to do once its hooks are installed."""
    read_only_advice = ""
    """What to do when a command that it runs finds the disk read-only."""

    @abstractmethod
    def home(self) -> str:
        """Return the folder of the user's settings."""

    @abstractmethod
    def config(self, installation: "Installation") -> "list[ConfigFile]":
        """Return what `setup` puts into its settings. The file with the hooks comes first."""

    def handlers(self, handler: Fields) -> dict[str, list[Fields]]:
        """Return this handler for each event. Before a tool, only edits and the shell count."""
        guarded = {"matcher": f"^({'|'.join([*self.tools.edits, *self.tools.shells])})$"}
        matchers = {Moment.BEFORE_TOOL: guarded, Moment.COMPACT: {"matcher": "manual"}}
        return {name: [handler | matchers.get(moment, {})] for name, moment in self.events.items()}

    def has_old_hooks(self, project: str) -> bool:
        """Tell whether its settings hold hooks that call our MCP server, as version 1.1 wrote them."""
        return False

    def obstacle(self, path: str, project: str, read: Lookup) -> tuple[str, str] | None:
        """Return why the hooks that are in this file will not run in this repository, and the remedy."""
        return None
