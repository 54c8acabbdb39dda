"""What the mailman remembers of an agent between two visits."""

from dataclasses import dataclass

from agentmail.store import message
from agentmail.store.entries import Entry
from agentmail.store.settings import Settings
from agentmail.terminals.base import Address
from agentmail.wake import record
from agentmail.wake.state import Facts, State

IDLE_AFTER = 60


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
    woken_for: frozenset[str] | None = None
    """The mail that was there at its last wake."""
    left_to_waiter_at: float | None = None
    noticed_at: float | None = None
    notices: int = 0
    doubts: int = 0
    """Wakes whose line left the input in a way that a dialog could explain."""
    said: str = ""
    held: str = ""
    """Why its mail is waiting, for `top` and `doctor`."""


def remembered(memory: Memory | None, unread: frozenset[str]) -> Memory:
    """If all that we knew of has been read, this is a new batch, though we never saw the mailbox empty."""
    if memory is None or memory.unread.isdisjoint(unread):
        return Memory(unread)
    if any(map(message.is_urgent, unread - memory.unread)):
        memory.woken_at = memory.noticed_at = None  # urgent mail does not wait for the next reminder
    memory.unread = unread
    return memory


def has_sat_idle(memory: Memory, arming: object, at_rest: str | None, now: float) -> bool:
    """Note a glance at the screen of an agent at work, and say whether it has been idle and unchanged long enough."""
    seen = None if at_rest is None else (arming, at_rest)
    if seen != memory.at_rest:
        memory.at_rest, memory.at_rest_since = seen, now
    return seen is not None and now - memory.at_rest_since >= IDLE_AFTER


def added_to(facts: Facts, memory: Memory, entry: Entry | None, now: float, settings: Settings) -> Facts:
    """Return the facts with what only the mailman knows: its reminders, and a wake that it could not record."""
    if entry and facts.state is State.IDLE and memory.unrecorded == entry.arming:
        return facts._replace(state=State.WOKEN)
    facts = facts._replace(wakes_typed=memory.wakes, has_new_urgent_mail=_has_new_urgent_mail(memory, entry))
    if memory.left_to_waiter_at is not None:
        facts = facts._replace(left_to_waiter_for=now - memory.left_to_waiter_at)
    if memory.woken_at is None:
        return facts
    is_spent = settings.remind_limit is not None and memory.wakes > settings.remind_limit
    return facts._replace(
        reminder_in=memory.woken_at + settings.remind_interval - now,
        reminder_limit_reached=settings.remind_limit if is_spent else None,
    )


def _has_new_urgent_mail(memory: Memory, entry: Entry | None) -> bool:
    urgent = [file for file in memory.unread if message.is_urgent(file)]
    if memory.woken_for is not None:
        return not memory.woken_for.issuperset(urgent)
    # The wake was another mailman's, or a waiter's.
    return entry is not None and any((message.stamp(file) or 0) / 1000 > record.changed_at(entry) for file in urgent)


def is_due_a_notice(memory: Memory, facts: Facts, now: float, settings: Settings) -> bool:
    """An agent with no status is reminded. Any other gets one notice."""
    if memory.noticed_at is None:
        return True
    is_spent = settings.remind_limit is not None and memory.notices > settings.remind_limit
    return facts.state is State.UNKNOWN and not is_spent and now - memory.noticed_at >= settings.remind_interval
