"""What an agent CLI's adapter has to offer. The defaults are what most CLIs do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple

from agentmail.clis import tools, transcripts
from agentmail.system.processes import Process

if TYPE_CHECKING:
    from agentmail.clis.config import ConfigFile, Installation
    from agentmail.clis.profile import Input
    from agentmail.terminals.base import Screen
    from agentmail.terminals.cells import Row

Fields = dict[str, Any]
Lookup = Callable[[str], Callable[..., Any]]
"""From a settings file's path to a look-up by keys."""


class Moment(Enum):
    """A point in a session's life at which a hook runs."""

    START = "start"
    PROMPT = "prompt"
    BEFORE_TOOL = "before_tool"
    TOOL = "tool"
    DIALOG = "dialog"
    COMPACT = "compact"
    """The conversation is about to be summarised, and no start will follow."""
    STOP = "stop"
    INTERRUPT = "interrupt"
    END = "end"


class Event(NamedTuple):
    moment: Moment
    conversation: str
    """The CLI's own id for it."""
    name: str = ""
    """What the CLI calls this event."""
    folder: str = ""
    transcript: str = ""
    prompt: str = ""
    tool: tools.ToolCall | None = None
    """An edit, or before a tool also a shell command that names git."""
    by_subagent: bool = False
    cause: str = ""
    """Why a conversation starts or ends, in the CLI's word."""
    automatic: bool = False
    """The prompt comes from the CLI itself, and no person wrote it."""
    carries_on: bool = False
    """At a start, the turn goes on, as after a compaction. At an end, the process goes on, as after a `/clear`."""
    failed: str = ""
    """The error that a tool call or a turn ended in."""
    is_heard: bool = True
    """Whether what a reply says to the model would reach it."""
    call: str = ""
    """The id of the tool call."""
    ends_subagent: bool = False
    """The tool was a subagent, whose own tool calls could not be told from the agent's."""
    is_a_question: bool = False
    """The dialog asks the person a question, and not for a permission."""
    idle_at: float = 0
    """When the CLI sent an interrupt that it also sends after every stop."""
    digest: str = ""
    """The same for two hooks that are run for one event."""
    hook: str = ""
    """Different for those two."""
    is_caught_up: bool = False
    """A plugin says that all the text which it was given for the model has been in a request."""
    client: int = 0
    """Under a daemon, the pid of the CLI that the person sits at, if the event tells it."""
    needs_no_dialog: bool = False
    """The tool call does nothing but use mail."""


class Reply(NamedTuple):
    for_model: str = ""
    """At a stop, anything here makes the turn go on."""
    for_person: str = ""
    refusal: str = ""
    """Before a tool call, why it must not run."""
    ends_turn: str = ""
    """After a tool call, why the turn must end here."""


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


def text_field(fields: Fields, name: str) -> str:
    value = fields.get(name)
    return value if isinstance(value, str) else ""


def turned_off(paths: list[str], read: Lookup, *keys: str, by: bool) -> tuple[str, str] | None:
    """Return an obstacle if this value of a setting turns the hooks off. The first file that has it decides."""
    for path in paths:
        if (value := read(path)(*keys)) is not None:
            return ("its hooks are turned off", f"remove {'.'.join(keys)} from {path}") if value is by else None
    return None


class Adapter(ABC):
    name: str
    title: str

    # Telling its processes from others

    installed_under: tuple[str, ...] = ()
    """Parts of its program's path, for when the file has a name such as `cli.js`."""
    mark: str
    """A variable that it sets for the commands that it runs."""
    conversation_variables: tuple[str, ...] = ()
    conversation_keys: tuple[str, ...] = ()
    """Where in an MCP request's `_meta` it gives the conversation's id."""
    daemon: Daemon | None = None
    starts_at_first_prompt = False
    """Whether it runs no hook until then. The start of our MCP server then gives it its name."""
    one_off_words: tuple[str, ...] = ()
    """The arguments with which it answers one prompt and exits."""
    read_only_advice = ""
    """What to do when a command that it runs finds the disk read-only."""

    def is_one_off(self, pid: int, arguments: list[str]) -> bool:
        """Tell whether the process of this CLI answers one prompt and exits, with nobody at it."""
        return self.has_one_off_arguments(arguments)

    def has_one_off_arguments(self, arguments: list[str]) -> bool:
        return any(word.partition("=")[0] in self.one_off_words for word in arguments)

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
    room = 9000
    """Bytes that a reply may hold for the model."""
    output_room = 9000
    """Bytes of a command's output, or of an MCP result, that the model is shown whole."""
    most_continuations: int | None = None
    """How often in a row a stop hook may make a turn go on, with no tool call between."""
    ends_continuations_silently = False
    """Whether no stop hook follows a turn that one has made go on. `was_interrupted` then tells of the end."""
    question_tool: str | None = None
    """The tool with which its model asks the person a question."""
    hides_compactions = False
    """Whether it may compact with no hook to say so. Its open tasks are then repeated at every prompt."""
    hook_can_end_turn = True
    """Where none can, a pause refuses its tool calls instead."""
    hook_variable = ""
    """A variable that it sets for its hooks, and that programs which borrow its settings do not."""
    project_variable = ""
    """A variable that names the project's folder, if hooks run elsewhere."""
    edit_tools: tuple[str, ...] = ()
    shell_tool = "Bash"
    takes_context_before_a_tool = True

    def parse(self, fields: Fields) -> Event | None:
        """Read a hook's input. None means that the event is of no use to us, and ValueError that it is none."""
        if not text_field(fields, "session_id"):
            raise ValueError("the event has no session_id")
        name = text_field(fields, "hook_event_name")
        if name not in self.events:
            return None
        moment = self.events[name]
        tool = self.tool_call(fields) if moment in (Moment.BEFORE_TOOL, Moment.TOOL) else None
        if tool and tool.command and moment is Moment.TOOL:
            tool = None
        # A subagent's hooks carry its parent's id, but what they hand over would not reach the parent.
        is_the_guards_alone = moment is Moment.BEFORE_TOOL and self.hook_can_end_turn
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
            tool=tool,
            by_subagent=bool(fields.get("agent_id")),
            cause=cause,
            is_a_question=text_field(fields, "tool_name") == self.question_tool,
            call=text_field(fields, "tool_use_id"),
            carries_on=cause in (("clear", "resume") if moment is Moment.END else ("compact",)),
        )

    def tool_call(self, fields: Fields) -> tools.ToolCall | None:
        """Read the event of a tool that edits files or runs a shell."""
        name, given = text_field(fields, "tool_name"), fields.get("tool_input")
        if not isinstance(given, dict):
            return None
        call_id = text_field(fields, "tool_use_id") or text_field(fields, "timestamp")
        folder = text_field(fields, "cwd")
        if name == self.shell_tool:
            return self.shell_call(call_id, folder, given)
        return tools.edit(call_id, folder, self.edited_paths(given)) if name in self.edit_tools else None

    def shell_call(self, call_id: str, folder: str, given: Fields) -> tools.ToolCall | None:
        return tools.shell(call_id, folder, text_field(given, "command"))

    def edited_paths(self, given: Fields) -> list[str]:
        return [text_field(given, "file_path"), text_field(given, "notebook_path")]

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
        return self.as_context(event, content)

    @staticmethod
    def as_context(event: Event, content: str) -> Fields:
        return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": content}}

    def proves_receipt(self, event: Event, handed_at: float, transcript_size: int) -> bool:
        """Tell whether this event shows that the model has had what a hook handed over at that time.

        A tool call shows it, unless the model had asked for that call already, together with an earlier one.
        """
        if event.moment is Moment.STOP:
            return not event.failed
        earlier = transcripts.tail(event.transcript, end=transcript_size)
        return not (event.call and f'"{event.call}"'.encode() in earlier)

    def has_answered(self, transcript: str, handed_at: float, transcript_size: int) -> bool:
        """Tell, with no event, whether the model has had what a hook handed over at that time."""
        return False

    # Waking

    has_keyless_wake = False
    waiter_is_a_hook = False
    """Whether the CLI runs the waiter itself, and takes its exit for a wake. Otherwise the waiter calls `wake`."""
    has_plugin = False
    """Whether a plugin sends its events to one process of ours, which is also its waiter."""
    waiter_is_an_extension = False
    """Whether a plugin starts the waiter, though its events come by hooks."""
    wake_runs_no_hook = False
    """Whether `wake` has to carry the mail itself, in the place of its line."""
    before_first_prompt = ""
    """Why it cannot be woken without keys until then, if that is so."""
    after_interrupt = ""
    """Why it cannot be woken without keys between an interrupt and the next prompt, if that is so."""

    def wakes_without_keys(self, arguments: list[str], *, has_pane: bool) -> bool:
        """Tell whether that works for a process with these arguments."""
        return self.has_keyless_wake

    def wake(self, program: str, conversation: str, line: str) -> None:
        """Start a turn with this line as its prompt, or raise AgentmailError."""
        raise NotImplementedError

    def was_interrupted(self, transcript: str, now: float, *, has_pane: bool) -> bool:
        """Tell whether its turn was cut short with no hook to say so."""
        return False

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

    @abstractmethod
    def home(self) -> str:
        """Return the folder of the user's settings."""

    @abstractmethod
    def config(self, installation: "Installation") -> "list[ConfigFile]":
        """Return what `setup` puts into its settings. The file with the hooks comes first."""

    def handlers(self, handler: Fields) -> dict[str, list[Fields]]:
        """Return this handler for each event. Before a tool, only edits and the shell count."""
        guarded = {"matcher": f"^({'|'.join([*self.edit_tools, self.shell_tool])})$"}
        matchers = {Moment.BEFORE_TOOL: guarded, Moment.COMPACT: {"matcher": "manual"}}
        return {name: [handler | matchers.get(moment, {})] for name, moment in self.events.items()}

    def obstacle(self, path: str, project: str, read: Lookup) -> tuple[str, str] | None:
        """Return why the hooks that are in this file will not run in this repository, and the remedy."""
        return None
