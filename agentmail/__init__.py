"""Mailboxes for coding agents, and a mailman that wakes them. Only what this file exports is public."""

from agentmail.errors import Aborted, AgentmailError, BadMessage, NoName, RecipientNotFound, Reserved, TimedOut
from agentmail.version import __version__

__all__ = [
    "Aborted",
    "Agent",
    "AgentmailError",
    "BadMessage",
    "Message",
    "NoName",
    "RecipientNotFound",
    "Reserved",
    "TimedOut",
    "__version__",
]

TYPE_CHECKING = False  # type checkers take this for their own, and `typing` need not load
if TYPE_CHECKING:
    from agentmail.api import Agent, Message
else:

    def __getattr__(name: str) -> object:
        """Every command imports this package, so the API loads only when it is asked for."""
        if name not in ("Agent", "Message"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from agentmail import api

        return getattr(api, name)
