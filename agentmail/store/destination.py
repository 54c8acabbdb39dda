"""Where a sent message waits: a mailbox in this store, or an outbox for mail that leaves it."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from agentmail.errors import AgentmailError
from agentmail.store.folder import MessageFolder
from agentmail.store.message import Envelope


class AlreadyRead(AgentmailError):
    """It is too late to recall the message."""


class Tracked(NamedTuple):
    """A message, and what has become of it."""

    envelope: Envelope
    state: str
    """`unread`, `read`, `recalled` or `expired`; or `refused`, by another host."""
    at: str | None
    """When it came into that state, unless it is unread."""
    destination: "Destination"
    file: str | None = None
    """Its name in the destination, while it is there."""
    where: str | None = None
    """How far unread mail for another host has got: `outbox`, `server` or `delivered`."""

    @property
    def state_once_withdrawn(self) -> str:
        return "recalled" if self.state == "unread" else self.state

    def as_object(self) -> dict[str, Any]:
        known = {"state": self.state, f"{self.state}_at": self.at, "where": self.where}
        return dict(self.envelope) | {name: value for name, value in known.items() if value}


class Destination(MessageFolder, ABC):
    @abstractmethod
    def look(self, file: str) -> Tracked | None:
        """Read a message and move nothing. None means that it has gone, or is no message."""

    @abstractmethod
    def withdraw(self, found: Tracked, file: str) -> None:
        """Take a message back, unless it is read first. Raise if the outcome is not known yet."""
