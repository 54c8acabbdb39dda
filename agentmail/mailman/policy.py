"""Whom to wake: from an agent's entry and what we remember of it, to a decision with its reason."""

from dataclasses import dataclass
from enum import Enum, auto

from agentmail.store import message
from agentmail.store.entries import Entry
from agentmail.store.settings import Settings
from agentmail.terminals.pane import Address


@dataclass
class Memory:
    """What the mailman knows of one agent's present batch of mail. It is never stored."""

    unread: frozenset[str] = frozenset()
    woken_at: float | None = None
    wakes: int = 0
    pane: Address | None = None
    unrecorded: tuple[object, object] | None = None
    """The arming for which a wake went out that could not be written to the entry."""
    unechoed: Address | None = None
    """A pane that did not show our line, and so is not given it again."""
    said: str = ""
    held: str = ""
    """Why its mail is waiting, for `top` and `doctor`."""


class Action(Enum):
    WAKE = auto()
    WAKE_IF_MOVED = auto()
    """No reminder is due, but a new pane of that name has had no wake at all."""
    LEAVE = auto()


@dataclass(frozen=True)
class Decision:
    action: Action
    reason: str = ""
    again_at: float | None = None


def remembered(memory: Memory | None, unread: frozenset[str]) -> Memory:
    """If all that we knew of has been read, this is a new batch, though we never saw the mailbox empty."""
    if memory is None or memory.unread.isdisjoint(unread):
        return Memory(unread)
    if any(map(message.is_urgent, unread - memory.unread)):
        memory.woken_at = None  # urgent mail does not wait for the next reminder
    memory.unread = unread
    return memory


def decide(entry: Entry | None, memory: Memory, now: float, settings: Settings) -> Decision:
    """For an agent that has unread mail."""
    if settings.wake == "off":
        return Decision(Action.LEAVE, "the setting wake is off")
    if entry and entry.status:
        if entry.status != "ready":
            return Decision(Action.LEAVE, f"its status is {entry.status}")
        woken = entry.notified or memory.unrecorded == entry.arming
        return Decision(Action.LEAVE if woken else Action.WAKE)
    if memory.woken_at is None:
        return Decision(Action.WAKE)
    if settings.remind_limit is not None and memory.wakes > settings.remind_limit:
        return Decision(Action.WAKE_IF_MOVED, f"it has had its {settings.remind_limit} reminder(s)")
    due = memory.woken_at + settings.remind_interval
    return Decision(Action.WAKE) if now >= due else Decision(Action.WAKE_IF_MOVED, again_at=due)
