"""An agent's turn: its phases, what moves it between them, and what a hook does at each step. No I/O.

All that changes a turn is in this file. `step` names the event as a `Signal`, and looks the next phase up in two
tables. The wake's decision and the state in `top` are read from the result.
"""

from enum import Enum, StrEnum, auto
from typing import NamedTuple

from agentmail.clis.events import Event, Limits, Moment
from agentmail.wake import OUR_PROMPTS, WAKE_LINE
from agentmail.wake.receipt import Fate
from agentmail.wake.state import retry_delay

_TWIN_HOOK_WITHIN = 10
_ECHO_WITHIN = 2
_LONGEST_SUBJECT = 200
LAST_WORDS = 600
"""The characters that are kept of them."""


class Phase(StrEnum):
    UNKNOWN = auto()
    """No hook has run."""
    FRESH = auto()
    """Its conversation has had no prompt."""
    WORKING = auto()
    AT_PERMISSION = auto()
    AT_QUESTION = auto()
    STOPPING = auto()
    """A pause has told it to end its turn, which no hook of its CLI can do."""
    IDLE = auto()
    FAILED = auto()
    PAUSED = auto()
    """A pause or an abort has ended its last turn."""


AT_A_DIALOG = (Phase.AT_PERMISSION, Phase.AT_QUESTION)
IN_A_TURN = (Phase.WORKING, Phase.STOPPING, *AT_A_DIALOG)
HALTED = (Phase.STOPPING, Phase.PAUSED)


class Signal(Enum):
    STARTS = auto()
    COMPACTED = auto()
    WORKS = auto()
    """A prompt, the end of a tool call, or a stop that mail makes go on."""
    ASKS_PERMISSION = auto()
    ASKS_A_QUESTION = auto()
    TOLD_TO_STOP = auto()
    REFUSED = auto()
    """A pause has refused a tool call, which may be that of a subagent that outlives the turn."""
    HALTED = auto()
    ENDS = auto()
    FAILS = auto()
    PAUSE_FORGOTTEN = auto()


_FROM_ANY_PHASE = {
    Signal.STARTS: Phase.FRESH,
    Signal.COMPACTED: Phase.FRESH,
    Signal.WORKS: Phase.WORKING,
    Signal.ASKS_PERMISSION: Phase.AT_PERMISSION,
    Signal.ASKS_A_QUESTION: Phase.AT_QUESTION,
    Signal.TOLD_TO_STOP: Phase.STOPPING,
    Signal.REFUSED: Phase.PAUSED,
    Signal.HALTED: Phase.PAUSED,
    Signal.ENDS: Phase.IDLE,
    Signal.FAILS: Phase.FAILED,
}
_FROM_ONE_PHASE = {
    **{(phase, Signal.COMPACTED): Phase.WORKING for phase in (Phase.UNKNOWN, *IN_A_TURN)},
    **{(phase, Signal.COMPACTED): phase for phase in HALTED},
    **{(phase, Signal.REFUSED): Phase.STOPPING for phase in IN_A_TURN},
    **{(phase, signal): Phase.PAUSED for phase in HALTED for signal in (Signal.ENDS, Signal.FAILS)},
    (Phase.STOPPING, Signal.ASKS_PERMISSION): Phase.STOPPING,
    (Phase.STOPPING, Signal.ASKS_A_QUESTION): Phase.STOPPING,
    (Phase.STOPPING, Signal.PAUSE_FORGOTTEN): Phase.WORKING,
    (Phase.PAUSED, Signal.PAUSE_FORGOTTEN): Phase.IDLE,
}


class Briefing(StrEnum):
    """How much of it the conversation holds."""

    NONE = auto()
    SHORT = auto()
    WHOLE = auto()


class Turn(NamedTuple):
    phase: Phase = Phase.UNKNOWN
    stops: int = 0
    """How many stop hooks have run since its last prompt or tool call."""
    prompted_at: float = 0
    """When a person began this turn, or 0 if none did."""
    ended_at: float = 0
    failure: str = ""
    """The error that it ended in."""
    misses: int = 0
    """How often in a row its model has not answered mail that was handed over."""
    retry_at: float = 0
    """When it may be woken again after that."""
    doubts: int = 0
    """How often in a row its model has answered, while the transcript lacked the mail that a hook had handed over."""
    briefing: Briefing = Briefing.NONE
    started: str = ""
    """The conversation and the cause of its start, until the next event."""
    started_at: float = 0
    has_old_hooks: bool = False
    """It runs with the hooks of an earlier release, and none has told of a tool call."""
    is_left_alone: bool = False
    """The person has interrupted it or cleared its conversation, so nothing wakes it for its open tasks."""
    last_words: str = ""
    """How its model ended the last turn that went well, if it has company."""
    asks_for: str = ""
    """What its dialog is about."""


class Facts(NamedTuple):
    """All that a step rests on, beside the turn and the event."""

    now: float
    limits: Limits = Limits()
    is_new: bool = False
    """The conversation starts here."""
    halted_since: float | None = None
    """When the pause or the abort that stands was declared."""
    fates: frozenset[Fate] = frozenset()
    """What the event shows of the mail that was handed over before it."""
    has_mail: bool = False
    has_waking_mail: bool = False
    has_urgent_mail: bool = False
    has_overdue_mail: bool = False
    has_company: bool = False
    owes_an_answer: bool = False
    """It holds a task or a question that no stop has reminded it of."""
    has_guard_news: bool = False
    has_old_hooks: bool = False
    is_being_stopped: bool = False


class Effect(Enum):
    """What a hook may have to do. Those that speak to the model do so in this order."""

    NOTE_FIRST_PROMPT = auto()
    NOTE_END = auto()
    PERSON_SPOKE = auto()
    KEEP_MAILMAN = auto()
    BRIEF_SHORT = auto()
    BRIEF_REST = auto()
    BRIEF_WHOLE = auto()
    LIST_TASKS = auto()
    GUARD_NEWS = auto()
    HALT = auto()
    HAND_QUIET = auto()
    HAND_URGENT = auto()
    HAND_OVERDUE = auto()
    HAND_ALL = auto()
    REMIND = auto()
    RELEASE = auto()


_TO_BRIEF = {
    (Briefing.NONE, Briefing.SHORT): (Effect.BRIEF_SHORT, Effect.LIST_TASKS),
    (Briefing.NONE, Briefing.WHOLE): (Effect.BRIEF_WHOLE, Effect.LIST_TASKS),
    (Briefing.SHORT, Briefing.WHOLE): (Effect.BRIEF_REST,),
}

Step = tuple[Turn, set[Effect]]


def after(turn: Turn, signal: Signal, failure: str = "") -> Turn:
    """Return the turn in its next phase. A signal that the tables do not list changes nothing."""
    phase = _FROM_ONE_PHASE.get((turn.phase, signal)) or _FROM_ANY_PHASE.get(signal, turn.phase)
    is_left_alone = turn.is_left_alone and phase not in IN_A_TURN
    asks_for = turn.asks_for if phase in AT_A_DIALOG else ""
    return turn._replace(phase=phase, failure=failure[:200], is_left_alone=is_left_alone, asks_for=asks_for)


def ended(turn: Turn, now: float, failure: str = "") -> Turn:
    return after(turn, Signal.FAILS if failure else Signal.ENDS, failure)._replace(ended_at=now)


def is_an_echo(turn: Turn, event: Event) -> bool:
    """Tell whether an interrupt is only the end of the last turn again. A wake may have begun the next by now."""
    return bool(event.idle_at) and turn.prompted_at < turn.ended_at > event.idle_at - _ECHO_WITHIN


def must_halt(turn: Turn, halted_since: float | None) -> bool:
    """A turn that the person has begun since the pause may run."""
    return halted_since is not None and turn.prompted_at <= halted_since


def step(turn: Turn, event: Event, facts: Facts) -> Step:
    """Return the turn after this event, and what its hook has to do."""
    turn = _after_receipt(turn, event, facts)
    if facts.is_new and event.moment is not Moment.START:
        turn = turn._replace(briefing=Briefing.NONE)
    turn, effects = _BY_MOMENT[event.moment](turn, event, facts)
    return (turn if event.moment is Moment.START else turn._replace(started="")), effects


def _after_receipt(turn: Turn, event: Event, facts: Facts) -> Turn:
    if Fate.DROPPED in facts.fates:
        turn = turn._replace(doubts=turn.doubts + 1)
    elif Fate.PROVED in facts.fates:
        turn = turn._replace(doubts=0)
    if Fate.MISSED in facts.fates and event.moment in (Moment.PROMPT, Moment.STOP, Moment.INTERRUPT):
        # Whatever kept the mail from the model may last, so each wake waits longer.
        return turn._replace(misses=turn.misses + 1, retry_at=facts.now + retry_delay(turn.misses))
    if facts.fates & {Fate.PROVED, Fate.READ, Fate.ASSUMED}:
        return turn._replace(misses=0, retry_at=0)
    return turn


def _briefed(turn: Turn, facts: Facts, *effects: Effect) -> Step:
    """Add what the conversation lacks of its briefing. An agent that is alone needs only the short one."""
    gets_mail = facts.has_mail and Effect.HAND_QUIET not in effects
    wanted = Briefing.WHOLE if facts.has_company or gets_mail or turn.briefing is Briefing.WHOLE else Briefing.SHORT
    return turn._replace(briefing=wanted), {*effects, *_TO_BRIEF.get((turn.briefing, wanted), ())}


def _comes_again(facts: Facts) -> bool:
    return bool(facts.fates & {Fate.DROPPED, Fate.UNSHOWN})


def _start(turn: Turn, event: Event, facts: Facts) -> Step:
    """Context starts no turn, so mail waits for the first prompt. An idle agent is woken for it at once."""
    start = f"{event.conversation} {event.cause}"
    if event.cause in ("clear", "new") and turn.phase is not Phase.UNKNOWN and turn.started != start:
        turn = turn._replace(is_left_alone=True)
    turn = after(turn, Signal.COMPACTED if event.carries_on else Signal.STARTS)
    if turn.started == start and facts.now - turn.started_at < _TWIN_HOOK_WITHIN:
        return turn, {Effect.KEEP_MAILMAN}  # the user's settings and the project's both have our hook
    turn = turn._replace(started=start, started_at=facts.now, briefing=Briefing.NONE, stops=0, misses=0, retry_at=0)
    turn = turn._replace(has_old_hooks=facts.has_old_hooks)
    return _briefed(turn, facts, Effect.KEEP_MAILMAN) if event.is_heard else (turn, {Effect.KEEP_MAILMAN})


def _prompt(turn: Turn, event: Event, facts: Facts) -> Step:
    is_a_wake = WAKE_LINE in event.prompt
    is_our_own = event.prompt.startswith(OUR_PROMPTS)
    is_a_persons = not (is_a_wake or is_our_own or event.automatic)
    is_owed_mail = is_a_wake or turn.misses or turn.phase in (Phase.UNKNOWN, Phase.FRESH)
    effects = [Effect.KEEP_MAILMAN, Effect.GUARD_NEWS, Effect.HAND_ALL if is_owed_mail else Effect.HAND_QUIET]
    if is_a_persons and turn.phase in (Phase.UNKNOWN, Phase.FRESH):
        effects.append(Effect.NOTE_FIRST_PROMPT)
    if is_a_persons:
        effects.append(Effect.PERSON_SPOKE)
    if facts.limits.hides_compactions and not is_our_own:
        effects.append(Effect.LIST_TASKS)
    turn = after(turn, Signal.WORKS)._replace(stops=0, prompted_at=facts.now if is_a_persons else 0)
    return _briefed(turn, facts, *effects)


def _before_tool(turn: Turn, event: Event, facts: Facts) -> Step:
    """Only a pause moves the turn here: it refuses a call whose end could not end the turn."""
    is_out_of_reach = event.by_subagent or not facts.limits.can_end_turn
    if is_out_of_reach and must_halt(turn, facts.halted_since):
        return after(turn, Signal.REFUSED), {Effect.HALT}
    return turn, set()


def _tool(turn: Turn, event: Event, facts: Facts) -> Step:
    turn = turn._replace(stops=0, has_old_hooks=False)
    news = [Effect.GUARD_NEWS] if event.is_heard else []
    if must_halt(turn, facts.halted_since):
        if facts.limits.can_end_turn:
            return after(turn, Signal.HALTED)._replace(ended_at=facts.now), {*news, Effect.HALT}
        return after(turn, Signal.TOLD_TO_STOP), {*news, Effect.HALT}
    turn = after(turn, Signal.WORKS)
    if not event.is_heard:
        return turn, set()
    if _comes_again(facts):
        return _briefed(turn, facts, *news, Effect.HAND_ALL)
    if facts.has_overdue_mail or facts.has_urgent_mail:
        return _briefed(turn, facts, *news, Effect.HAND_OVERDUE if facts.has_overdue_mail else Effect.HAND_URGENT)
    return _briefed(turn, facts, *news) if facts.is_new else (turn, set(news))


def _dialog(turn: Turn, event: Event, facts: Facts) -> Step:
    turn = turn._replace(asks_for=event.asks_for[:_LONGEST_SUBJECT])
    return after(turn, Signal.ASKS_A_QUESTION if event.is_a_question else Signal.ASKS_PERMISSION), set()


def _compact(turn: Turn, event: Event, facts: Facts) -> Step:
    return turn._replace(briefing=Briefing.NONE), set()


def _stop(turn: Turn, event: Event, facts: Facts) -> Step:
    """Only mail, an answer that is owed, or news of its files is worth going on for."""
    turn = turn._replace(stops=turn.stops + 1)
    if event.last_words and not event.failed and turn.briefing is Briefing.WHOLE:
        turn = turn._replace(last_words=event.last_words[:LAST_WORDS])
    is_within_limit = facts.limits.most_continuations is None or turn.stops <= facts.limits.most_continuations
    may_go_on = facts.halted_since is None and not facts.is_being_stopped
    if event.is_heard and is_within_limit and may_go_on and Fate.MISSED not in facts.fates:
        if facts.has_waking_mail or _comes_again(facts):
            return _briefed(after(turn, Signal.WORKS), facts, Effect.KEEP_MAILMAN, Effect.HAND_ALL)
        if facts.owes_an_answer and not (event.failed or facts.is_new):
            return after(turn, Signal.WORKS), {Effect.KEEP_MAILMAN, Effect.REMIND}
        if facts.has_guard_news and not (event.failed or facts.is_new):
            return after(turn, Signal.WORKS), {Effect.KEEP_MAILMAN, Effect.GUARD_NEWS}
    return ended(turn, facts.now, event.failed), {Effect.KEEP_MAILMAN}


def _interrupt(turn: Turn, event: Event, facts: Facts) -> Step:
    is_the_persons = not (event.automatic or event.failed or turn.phase in HALTED)
    return ended(turn, facts.now, event.failed)._replace(is_left_alone=is_the_persons), {Effect.KEEP_MAILMAN}


def _end(turn: Turn, event: Event, facts: Facts) -> Step:
    if event.carries_on:
        return turn._replace(is_left_alone=turn.is_left_alone or event.cause != "resume"), {Effect.NOTE_END}
    return ended(turn, facts.now), {Effect.NOTE_END, Effect.RELEASE}


_BY_MOMENT = {
    Moment.START: _start,
    Moment.PROMPT: _prompt,
    Moment.BEFORE_TOOL: _before_tool,
    Moment.TOOL: _tool,
    Moment.DIALOG: _dialog,
    Moment.COMPACT: _compact,
    Moment.STOP: _stop,
    Moment.INTERRUPT: _interrupt,
    Moment.END: _end,
}
