"""What a CLI tells its hooks and what they answer, in the same terms for every CLI."""

from enum import Enum
from typing import Any, NamedTuple

from agentmail.clis.tools import ToolCall

Fields = dict[str, Any]
USAGE_LIMIT = "its usage limit"
"""How the error of a turn starts, if that is what has ended it."""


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
    """What the CLI calls this event. One that only its transcript tells of has no name."""
    folder: str = ""
    transcript: str = ""
    prompt: str = ""
    tool: ToolCall | None = None
    """An edit or a shell command."""
    by_subagent: bool = False
    cause: str = ""
    """Why a conversation starts or ends, in the CLI's word."""
    automatic: bool = False
    """The prompt or the interrupt comes from the CLI itself, and from no person."""
    last_words: str = ""
    """At a stop, what the model last said."""
    carries_on: bool = False
    """At a start, the turn goes on, as after a compaction. At an end, the process goes on, as after a `/clear`."""
    failed: str = ""
    """The error that a tool call or a turn ended in."""
    is_heard: bool = True
    """Whether what a reply says to the model would reach it."""
    call: str = ""
    """The id of the tool call."""
    result: object = ""
    """What the tool has returned."""
    is_a_question: bool = False
    """The dialog asks the person a question, and not for a permission."""
    asks_for: str = ""
    """The command, the file or the tool that a dialog is about."""
    may_pass_for_one_off: bool = False
    """It comes so early that the signs of a person at the CLI are not there yet."""
    idle_at: float = 0
    """When the CLI sent an interrupt that it also sends after every stop."""
    digest: str = ""
    """The same for two hooks that are run for one event."""
    hook: str = ""
    """Different for those two."""
    is_caught_up: bool = False
    """Where no transcript tells, whether all that the model was given before has been in a request."""
    client: int = 0
    """Under a daemon, the pid of the CLI that the person sits at, if the event tells it."""
    needs_no_dialog: bool = False
    """The tool call does nothing but use mail."""

    @property
    def follows_an_answer(self) -> bool:
        has_stopped_well = self.moment is Moment.STOP and not self.failed
        return self.is_caught_up and (has_stopped_well or self.moment is Moment.TOOL)


class Reply(NamedTuple):
    for_model: str = ""
    """At a stop, anything here makes the turn go on."""
    for_person: str = ""
    refusal: str = ""
    """Before a tool call, why it must not run."""
    ends_turn: str = ""
    """After a tool call, why the turn must end here."""


class Limits(NamedTuple):
    """What a CLI lets a hook or a command do."""

    room: int = 9000
    """Bytes that a reply may hold for the model."""
    output_room: int = 9000
    """Bytes of a command's output, or of an MCP result, that the model is shown whole."""
    most_continuations: int | None = None
    """How often in a row a stop hook may make a turn go on, with no tool call between."""
    can_end_turn: bool = True
    """Where no hook can, a pause refuses its tool calls instead."""
    hides_compactions: bool = False
    """Whether it may compact with no hook to say so. Its open tasks are then repeated at every prompt."""
    takes_context_before_a_tool: bool = True


def text_field(fields: Fields, name: str) -> str:
    value = fields.get(name)
    return value if isinstance(value, str) else ""


def table_field(fields: Fields, name: str) -> Fields:
    value = fields.get(name)
    return value if isinstance(value, dict) else {}
