"""The wake states, what moves an agent between them, and what to do about its mail in each. No I/O.

The mailman and the waiter act on `decide`. `send`, `top` and `doctor` print its reason, from `team/snapshot.py`.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

FOR_A_WAITER = 3.0
"""Seconds that a waiter has to start, once its agent is idle."""
FOR_AN_ANSWER = 20.0
"""Seconds that a CLI has to start a turn after a wake without keys. One may look at its queue every ten."""
GLANCE_EVERY = 5.0
WATCH_WAITER_EVERY = 1.0


class State(Enum):
    UNKNOWN = auto()
    """It has never said whether it works."""
    IDLE = auto()
    WAKE_SENT = auto()
    """A wake without keys has gone out, and no turn has started yet."""
    WOKEN = auto()
    BUSY = auto()
    OFFLINE = auto()
    ENDED = auto()
    """Its session has ended. Another CLI may have started in its pane, and have run no hook yet."""
    ENDED_WOKEN = auto()


class Trigger(Enum):
    BEGINS = auto()
    """The name has a new holder."""
    WORKS = auto()
    RESTS = auto()
    LEAVES = auto()
    ENDS = auto()
    REARMS = auto()
    """It has read all its mail or moved to another pane, or its wake has failed."""
    MAIL_GONE = auto()
    """Its mailbox is empty, though it has not said so."""
    SENT = auto()
    """A wake without keys goes out."""
    TYPED = auto()


_FROM_ANY_STATE = {
    Trigger.BEGINS: State.UNKNOWN,
    Trigger.WORKS: State.BUSY,
    Trigger.RESTS: State.IDLE,
    Trigger.LEAVES: State.OFFLINE,
    Trigger.ENDS: State.ENDED,
}
_FROM_ONE_STATE = {
    (State.IDLE, Trigger.SENT): State.WAKE_SENT,
    (State.IDLE, Trigger.TYPED): State.WOKEN,
    (State.WAKE_SENT, Trigger.TYPED): State.WOKEN,
    (State.ENDED, Trigger.TYPED): State.ENDED_WOKEN,
    (State.WAKE_SENT, Trigger.REARMS): State.IDLE,
    (State.WOKEN, Trigger.REARMS): State.IDLE,
    (State.ENDED_WOKEN, Trigger.REARMS): State.ENDED,
    (State.WAKE_SENT, Trigger.MAIL_GONE): State.IDLE,
    (State.WOKEN, Trigger.MAIL_GONE): State.IDLE,
    (State.ENDED_WOKEN, Trigger.MAIL_GONE): State.ENDED,
    (State.ENDED_WOKEN, Trigger.ENDS): State.ENDED_WOKEN,
}


def after(state: State, trigger: Trigger) -> State:
    """Return the next state. A trigger that the tables do not list changes nothing."""
    return _FROM_ONE_STATE.get((state, trigger)) or _FROM_ANY_STATE.get(trigger, state)


class Mail(Enum):
    """What an agent's unread mail amounts to."""

    WAKES = auto()
    LOOPED = auto()
    QUIET = auto()
    EXPIRED = auto()
    UNFINISHED = auto()
    AWAITED = auto()


class Facts(NamedTuple):
    """All that a decision rests on. Whoever asks leaves out what it cannot know."""

    state: State
    mail: Mail = Mail.WAKES
    seconds_in_state: float = float("inf")
    setting: str = "auto"
    max_hops: int = 0
    ignored: bool = False
    halt: str = ""
    """The pause or the abort that stops the team."""
    has_mailman: bool = True
    has_session: bool = False
    has_hooks: bool = False
    """Whether a hook will show that it has had a wake."""
    has_lost_its_folder: bool = False
    has_waiter: bool = False
    expects_waiter: bool = False
    left_to_waiter_for: float = 0
    """Seconds in which the waiter has not sent a wake that was due, as when its process is stopped."""
    needs_keys: str = ""
    """Why its wake without keys does not work just now."""
    retry_in: float = 0
    """Seconds until it may be woken again, after mail that it was handed did not reach its model."""
    reset_in: float = 0
    """Seconds until the usage limit that has stopped it is reset."""
    first_prompt_in: float = 0
    """Seconds that it still has to take up the prompt with which it was started."""
    has_missed_mail: bool = False
    """The last mail that it was handed did not reach its model."""
    failure: str = ""
    has_new_urgent_mail: bool = False
    """Some has come since it was woken."""
    wakes_typed: int = 0
    reminder_in: float = 0
    """Seconds until an agent with no status is due another wake."""
    reminder_limit_reached: int | None = None
    no_pane: str = ""
    """Why nothing can be typed to it."""
    hold: str = ""
    """What the mailman met when it last tried."""


class Action(Enum):
    HOLD = auto()
    WAIT = auto()
    """A wake has gone out, or none is needed."""
    GLANCE = auto()
    """Look whether it really works, since an interrupt may run no hook."""
    SEND = auto()
    """The waiter wakes it without keys."""
    TYPE = auto()
    TYPE_IF_MOVED = auto()
    """No reminder is due, but a new pane of that name has had no wake at all."""
    TYPE_TO_SUCCESSOR = auto()


class Reason(NamedTuple):
    text: str
    """`{it}` stands for the agent."""
    remedy: str = ""
    """A command or a step. `{it}` stands for the agent's name."""
    level: str = "note"
    """For `doctor`: ok, note or fault."""
    lasts: bool = False
    """Whether the mail waits until somebody acts, so that its sender should be told."""

    def about(self, agent: str = "it") -> str:
        return self.text.replace("{it}", agent)


class Decision(NamedTuple):
    action: Action
    reason: Reason
    again_in: float | None = None


_READ_IT = "AGENTMAIL_NAME={it} agentmail receive --all"
_START_MAILMAN = "agentmail mailman --daemon"

_WAKES_NOBODY = {
    Mail.QUIET: Reason("it is quiet, and so wakes nobody"),
    Mail.EXPIRED: Reason("it has expired"),
    Mail.UNFINISHED: Reason("it is still being written"),
    Mail.AWAITED: Reason("it is the reply that an `ask` is waiting for"),
}
IGNORED = Reason("{it} is listed in .agentmailignore", _READ_IT)
TURNED_OFF = Reason("the setting wake is off")
NO_MAILMAN = Reason(
    f"no mailman runs to wake {{it}} (start one with `{_START_MAILMAN}`)", _START_MAILMAN, "fault", True
)
OFFLINE = Reason("{it} is offline", _READ_IT, lasts=True)
ENDED = Reason(
    "{it} is offline: its CLI has ended, and the next agent of that name gets the mail", _READ_IT, lasts=True
)
FOLDER_GONE = Reason(
    "{it} was woken, but its folder has moved or gone, so its CLI can run no hook", "restart it", lasts=True
)
AT_ITS_LIMIT = Reason(
    "{it} is at its usage limit, and is woken when that is reset", "give it any prompt to try earlier", lasts=True
)
STARTING = Reason("{it} is starting, and its first prompt brings the mail", level="ok")
AT_WORK = Reason("its status is work")
WOKEN = Reason("woken, not read yet", "tell it: agentmail receive --all")
WITHOUT_KEYS = Reason("{it} is being woken without keys", level="ok")
ABOUT_TO_TYPE = Reason("the mailman is about to wake {it}")


def looped(max_hops: int) -> Reason:
    text = (
        f"over {max_hops} messages with no word from a person, so the loop breaker holds it "
        "and it wakes nobody until the person runs `agentmail resume`"
    )
    return Reason(text, "agentmail resume", "fault", lasts=True)


def retry_delay(earlier_failures: int) -> int:
    """Return the seconds to wait before another try at a wake that has come to nothing."""
    return int(min(5 * 3 ** min(earlier_failures, 10), 900))


def _backing_off(failure: str) -> Reason:
    why = f" ({failure})" if failure else ""
    text = f"{{it}} was handed mail that did not reach its model{why}, and is woken again at growing intervals"
    return Reason(text, "look at its screen, and give it any prompt", lasts=True)


def decide(facts: Facts) -> Decision:
    """Say what to do about an agent's unread mail, and why."""
    if facts.mail in _WAKES_NOBODY:
        return Decision(Action.WAIT, _WAKES_NOBODY[facts.mail])
    if facts.mail is Mail.LOOPED:
        return Decision(Action.HOLD, looped(facts.max_hops))
    if facts.halt:
        return Decision(Action.HOLD, Reason(facts.halt, lasts=True))
    if facts.ignored:
        return Decision(Action.HOLD, IGNORED)
    if facts.setting == "off":
        return Decision(Action.HOLD, TURNED_OFF)
    if facts.first_prompt_in > 0:
        return Decision(Action.WAIT, STARTING, min(facts.first_prompt_in, WATCH_WAITER_EVERY))
    decision = _BY_STATE[facts.state](facts)
    if facts.reset_in > 0 and decision.action in (Action.SEND, Action.TYPE):
        return Decision(Action.HOLD, AT_ITS_LIMIT, min(facts.reset_in, GLANCE_EVERY))
    if facts.retry_in > 0 and decision.action in (Action.SEND, Action.TYPE):
        return Decision(Action.HOLD, _backing_off(facts.failure), min(facts.retry_in, GLANCE_EVERY))
    return decision._replace(reason=_in_the_way(facts, decision) or decision.reason)


def _in_the_way(facts: Facts, decision: Decision) -> Reason | None:
    """Return what keeps a wake from the agent, now or once it is idle."""
    if decision.reason in (OFFLINE, ENDED):
        return None
    typing = decision.action in (Action.TYPE, Action.TYPE_IF_MOVED)
    if facts.has_lost_its_folder and facts.state is State.WOKEN:
        return FOLDER_GONE
    if typing and facts.no_pane:
        why = f" ({facts.needs_keys})" if facts.needs_keys else ""
        remedy = "give it any prompt" if facts.has_session else _READ_IT
        return Reason(f"{{it}} cannot be woken{why}: {facts.no_pane}", remedy, lasts=True)
    if not facts.has_mailman and (typing or not (facts.has_waiter or facts.state is State.WAKE_SENT)):
        return NO_MAILMAN
    is_held = facts.hold and (typing or facts.state is State.WOKEN)
    return Reason(facts.hold, "agentmail screen {it}") if is_held else None


def _unknown(facts: Facts) -> Decision:
    if facts.reminder_limit_reached is not None:
        return Decision(Action.TYPE_IF_MOVED, Reason(f"it has had its {facts.reminder_limit_reached} reminder(s)"))
    if facts.reminder_in > 0:
        return Decision(Action.TYPE_IF_MOVED, WOKEN, facts.reminder_in)
    return Decision(Action.TYPE, ABOUT_TO_TYPE)


def _idle(facts: Facts) -> Decision:
    waiter_is_starting = facts.expects_waiter and facts.seconds_in_state < FOR_A_WAITER
    has_a_working_waiter = facts.has_waiter and facts.left_to_waiter_for < FOR_AN_ANSWER
    if facts.setting == "auto" and (has_a_working_waiter or waiter_is_starting):
        return Decision(Action.SEND, WITHOUT_KEYS, WATCH_WAITER_EVERY)
    return Decision(Action.TYPE, ABOUT_TO_TYPE)


def _wake_sent(facts: Facts) -> Decision:
    if facts.seconds_in_state < FOR_AN_ANSWER:
        return Decision(Action.WAIT, WITHOUT_KEYS, WATCH_WAITER_EVERY)
    return Decision(Action.TYPE, ABOUT_TO_TYPE)


def _woken(facts: Facts) -> Decision:
    if facts.has_new_urgent_mail:
        return Decision(Action.TYPE, ABOUT_TO_TYPE)
    if not facts.has_hooks or facts.setting == "notice":
        return Decision(Action.WAIT, WOKEN)
    # No hook has followed the wake, so something swallowed it.
    left = FOR_AN_ANSWER * 3 ** min(max(facts.wakes_typed - 1, 0), 4) - facts.seconds_in_state
    return Decision(Action.WAIT, WOKEN, left) if left > 0 else Decision(Action.TYPE, ABOUT_TO_TYPE)


def _busy(facts: Facts) -> Decision:
    return Decision(Action.GLANCE, _backing_off(facts.failure) if facts.has_missed_mail else AT_WORK, GLANCE_EVERY)


_BY_STATE: dict[State, Callable[[Facts], Decision]] = {
    State.UNKNOWN: _unknown,
    State.IDLE: _idle,
    State.WAKE_SENT: _wake_sent,
    State.WOKEN: _woken,
    State.BUSY: _busy,
    State.OFFLINE: lambda _: Decision(Action.HOLD, OFFLINE),
    State.ENDED: lambda _: Decision(Action.TYPE_TO_SUCCESSOR, ENDED),
    State.ENDED_WOKEN: lambda _: Decision(Action.WAIT, ENDED),
}
