"""How a turn and a wake state stand in an agent's entry. No other file writes these fields."""

import os
from typing import Any

from agentmail.store.entries import Entry
from agentmail.system import typed
from agentmail.system.clock import parse_time, rfc3339
from agentmail.wake.state import State, Trigger, after
from agentmail.wake.turn import IN_A_TURN, Briefing, Phase, Turn

OF_STATUS = {"ready": Trigger.RESTS, "work": Trigger.WORKS, "offline": Trigger.LEAVES}

_SENT_AT = "rung"  # as format 1 spells it
_PROMPTED_AT = "started_with_a_wake_at"
_STATUS = {
    State.UNKNOWN: None,
    State.IDLE: "ready",
    State.WAKE_SENT: "ready",
    State.WOKEN: "ready",
    State.BUSY: "work",
    State.OFFLINE: "offline",
    State.ENDED: "offline",
    State.ENDED_WOKEN: "offline",
}
_NOTIFIED = (State.WAKE_SENT, State.WOKEN, State.ENDED_WOKEN)
_NEWS_OF_THE_AGENT = (Trigger.BEGINS, Trigger.WORKS, Trigger.RESTS, Trigger.LEAVES, Trigger.ENDS)


def _of_session(entry: Entry) -> dict[str, Any]:
    fields = entry.get("session")
    return fields if isinstance(fields, dict) else {}


def _time(entry: Entry, field: str) -> float:
    value = _of_session(entry).get(field)
    return value if isinstance(value, int | float) and abs(value) < 1e12 else 0


def state_of(entry: Entry | None, *, has_ended: bool = False) -> State:
    if entry is None:
        return State.UNKNOWN
    if has_ended:
        return State.ENDED_WOKEN if entry.notified else State.ENDED
    if entry.status == "ready" and entry.notified:
        return State.WAKE_SENT if _time(entry, _SENT_AT) else State.WOKEN
    return {"ready": State.IDLE, "work": State.BUSY, "offline": State.OFFLINE, None: State.UNKNOWN}[entry.status]


def changed_at(entry: Entry) -> float:
    """Return when its state last changed, or 0 if that is not kept."""
    if state_of(entry) is State.WOKEN:
        return parse_time(entry.get("notified_at")) or 0
    return _time(entry, _SENT_AT) or _time(entry, "idle_at")


def apply(entry: Entry, trigger: Trigger, now: float, *, has_ended: bool = False) -> None:
    """Move the entry to its next state. The caller holds the lock on the entries."""
    before = state_of(entry, has_ended=has_ended)
    state = after(before, trigger)
    session = _of_session(entry)
    if status := _STATUS[state]:
        entry["status"] = status
    else:
        entry.pop("status", None)
    if state not in _NOTIFIED:
        entry.pop("notified_at", None)
    elif state is not before or trigger is Trigger.TYPED:
        entry["notified_at"] = rfc3339(now)
    if state is not before or state is not State.WAKE_SENT:
        session[_SENT_AT] = now if state is State.WAKE_SENT else 0
    if trigger in _NEWS_OF_THE_AGENT:
        entry["updated_at"] = rfc3339(now)
        session["idle_at"] = now
    if trigger in (Trigger.WORKS, Trigger.ENDS):
        entry.pop(_PROMPTED_AT, None)
    if trigger is Trigger.BEGINS and before is not State.BUSY:
        entry.pop("doing", None)
    if trigger in _NEWS_OF_THE_AGENT or trigger is Trigger.REARMS:
        entry["armed"] = os.urandom(4).hex()  # a wake that was decided before this is not recorded


def why_keys_are_needed(entry: Entry) -> str:
    """Return why a session that can be woken without keys cannot be just now."""
    return str(_of_session(entry).get("paused") or "")


def need_keys(entry: Entry, why: str) -> None:
    """Leave the session's wakes to the mailman. An empty reason gives them back to its waiter."""
    _of_session(entry)["paused"] = why


def note_prompted(entry: Entry, now: float) -> None:
    """Note that its CLI is being started with the wake line for its first prompt."""
    entry[_PROMPTED_AT] = now


def first_prompt_due_since(entry: Entry) -> float:
    """Return from when that prompt has been due, or 0. A dialog can hold it up, but holds up the start hook too."""
    turn, at = turn_of(entry), entry.get(_PROMPTED_AT)
    return max(at, turn.started_at) if isinstance(at, float) else 0


def turn_of(entry: Entry | None) -> Turn:
    if entry and "turn" not in entry and "fresh" in _of_session(entry):
        return _turn_of_version_1_1(entry, _of_session(entry))
    return typed.parse(Turn, entry and entry.get("turn")) or Turn()


def _turn_of_version_1_1(entry: Entry, flags: dict[str, Any]) -> Turn:
    """That release kept the turn as flags among the session's fields."""
    if entry.status != "work":
        phase = Phase.PAUSED if flags.get("halted") else Phase.FAILED if flags.get("failure") else Phase.IDLE
    elif flags.get("at_dialog"):
        phase = Phase.AT_QUESTION if flags.get("at_question") else Phase.AT_PERMISSION
    else:
        phase = Phase.STOPPING if flags.get("halted") else Phase.WORKING
    return (typed.parse(Turn, flags) or Turn())._replace(
        phase=Phase.FRESH if flags["fresh"] and phase is Phase.IDLE else phase,
        ended_at=_time(entry, "turn_ended_at"),
        briefing=Briefing.NONE if flags.get("lost_briefing") else Briefing.WHOLE,
        has_old_hooks=True,
    )


def put_turn(entry: Entry, turn: Turn) -> None:
    entry["turn"] = turn._asdict()


def follow_turn(entry: Entry, turn: Turn, now: float) -> None:
    """Also give the entry the status that the turn implies, which arms its next wake."""
    put_turn(entry, turn)
    apply(entry, Trigger.WORKS if turn.phase in IN_A_TURN else Trigger.RESTS, now)
