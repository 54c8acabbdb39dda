"""Whom to wake: from an agent's entry and what we remember of it, to a decision with its reason."""

from dataclasses import dataclass
from enum import Enum, auto

from agentmail.mail.sessions import Standing
from agentmail.store import message
from agentmail.store.entries import Entry
from agentmail.store.settings import Settings
from agentmail.terminals.pane import Address

IDLE_AFTER = 60
GLANCE_EVERY = 5
WATCH_WAITER_EVERY = 1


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
    at_rest: tuple[object, str] | None = None
    """Of an agent at work: its arming and its screen, when that was last seen plainly idle."""
    at_rest_since: float = 0
    said: str = ""
    held: str = ""
    """Why its mail is waiting, for `top` and `doctor`."""


class Action(Enum):
    WAKE = auto()
    WAKE_IF_MOVED = auto()
    """No reminder is due, but a new pane of that name has had no wake at all."""
    WAKE_SUCCESSOR = auto()
    """Its CLI has ended. Another may have started in its pane, and have run no hook yet."""
    GLANCE = auto()
    """It says that it works, but an interrupt runs no hook."""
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


def has_sat_idle(memory: Memory, arming: object, at_rest: str | None, now: float) -> bool:
    """Note a glance at the screen of an agent at work, and say whether it has been idle and unchanged long enough."""
    seen = None if at_rest is None else (arming, at_rest)
    if seen != memory.at_rest:
        memory.at_rest, memory.at_rest_since = seen, now
    return seen is not None and now - memory.at_rest_since >= IDLE_AFTER


def decide(entry: Entry | None, memory: Memory, now: float, settings: Settings, standing: Standing) -> Decision:
    """For an agent that has unread mail."""
    if settings.wake == "off":
        return Decision(Action.LEAVE, "the setting wake is off")
    if standing is Standing.ENDED:
        return Decision(Action.LEAVE if entry and entry.notified else Action.WAKE_SUCCESSOR)
    if entry and entry.status:
        if entry.status == "work":
            return Decision(Action.GLANCE, "its status is work", now + GLANCE_EVERY)
        if entry.status != "ready":
            return Decision(Action.LEAVE, f"its status is {entry.status}")
        if standing is Standing.KEYLESS and (settings.wake == "auto" or entry.notified):
            return Decision(Action.LEAVE, again_at=now + WATCH_WAITER_EVERY)
        if standing is Standing.UNANSWERED:
            return Decision(Action.WAKE)
        woken = entry.notified or memory.unrecorded == entry.arming
        return Decision(Action.LEAVE if woken else Action.WAKE)
    if memory.woken_at is None:
        return Decision(Action.WAKE)
    if settings.remind_limit is not None and memory.wakes > settings.remind_limit:
        return Decision(Action.WAKE_IF_MOVED, f"it has had its {settings.remind_limit} reminder(s)")
    due = memory.woken_at + settings.remind_interval
    return Decision(Action.WAKE) if now >= due else Decision(Action.WAKE_IF_MOVED, again_at=due)
