"""What a file that describes an agent CLI has to say."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from agentmail.agents.wants import Place, Wants
    from agentmail.mail.sessions import Session

NAMES = ("claude", "codex", "gemini")
START, PROMPT, TOOL, STOP, INTERRUPT, END = "start", "prompt", "tool", "stop", "interrupt", "end"
SHARED_EVENTS = {
    "SessionStart": START,
    "UserPromptSubmit": PROMPT,
    "PostToolUse": TOOL,
    "Stop": STOP,
    "SessionEnd": END,
}

Reader = Callable[[str], Callable[..., Any]]
"""From a settings file's path to a look-up by keys."""


class Kind(NamedTuple):
    name: str
    title: str
    events: dict[str, str]
    """Its names for the moments that we hook."""
    home: Callable[[], str]
    wants: "Callable[[Place], list[Wants]]"
    """What `setup` puts into its settings."""
    can_ring: Callable[[list[str]], bool] = lambda _: False
    """Whether, started with these arguments, it can be woken without keys."""
    ring: "Callable[[Session, str], None] | None" = None
    """Does so, given the CLI's program. None if the CLI runs the waiter itself, as a hook."""
    was_interrupted: "Callable[[Session, float], bool]" = lambda _session, _now: False
    stop_takes_context: bool = False
    """Whether a turn goes on for context alone. The others have to be told to block."""
    escapes_context: bool = False
    """Whether it shows the model `&lt;` and `&gt;` for a hook's angle brackets."""
    room: int = 9000
    """Bytes that a hook may hand over."""
    after_setup: str = ""
    obstacle: Callable[[str, Reader], tuple[str, str] | None] = lambda _path, _read: None
    """Given its hooks' file: why hooks that are in place will not run, and the remedy."""


def named(name: str) -> Kind:
    kind: Kind = __import__(f"agentmail.agents.{name}", fromlist=["KIND"]).KIND
    return kind
