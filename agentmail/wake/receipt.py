"""When mail that was handed over counts as read: the model has had that very mail, and has answered since. No I/O."""

import re
from enum import Enum, auto

from agentmail.clis.events import Event, Moment
from agentmail.store.handovers import Handover
from agentmail.wake import OUR_PROMPTS

MOST_DOUBTS = 4
"""After this many, the CLI is taken to keep no record of what hooks hand over, so that mail does not come for ever."""
_ESCAPES_AND_SPACE = r"\\+(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8}|[nrt])?|&(?:#?\w+;)*|[ <>]"


class Fate(Enum):
    """What an event shows of one message."""

    OPEN = auto()
    SEEN = auto()
    """A tool's result shows the message that its call has fetched, and the model has yet to answer."""
    PROVED = auto()
    """A hook handed it over, and the transcript has it."""
    READ = auto()
    """The model has had it, by its own fetch or by the best evidence that its CLI has."""
    ASSUMED = auto()
    """The transcript lacks it, as it has lacked all that hooks have handed over lately."""
    DROPPED = auto()
    """The model has answered, but the CLI had dropped the hook's reply."""
    UNSHOWN = auto()
    """The model has answered, but its own fetch had not shown it the whole message."""
    MISSED = auto()
    """The turn has ended before the model answered."""


def _bare(text: str) -> str:
    """Return the text without what a CLI may escape or a terminal may wrap, and without those escapes."""
    return re.sub(_ESCAPES_AND_SPACE, "", repr(text)[1:-1])


def proof(message_id: str, shown: str) -> list[str]:
    """Return the id and every line of a message. They outlast escaping, but not a `head`, a `cut` or a `grep`."""
    return [message_id, *filter(None, map(_bare, shown.splitlines()))]


def shows(text: str, lines: list[str]) -> bool:
    """Tell whether the text holds all of a proof, in order. With none, only an answer by itself counts."""
    if not lines:
        return text == ""
    if lines[0] not in text:
        return False
    bare, place = _bare(text), 0
    for line in lines:
        if (place := bare.find(line, place)) < 0:
            return False
        place += len(line)
    return True


def fate(handover: Handover, file: str, heard: list[str] | None, event: Event, doubts: int) -> Fate:
    """`heard` is what the model has had since the hand-over, as `Transcript.heard` gives it."""
    lines = handover.proofs.get(file, [])
    if heard is None:  # the event is all the evidence that there is
        if handover.is_a_fetch and shows(str(event.result), lines):
            return Fate.SEEN
        heard = ["", "something"] if event.follows_an_answer else []
        lines = lines if handover.is_a_fetch else []
    if any(shows(text, lines) for text in heard):
        return Fate.PROVED if lines and not handover.is_a_fetch else Fate.READ
    if event.moment is Moment.TOOL:
        if any(heard) and handover.is_a_fetch:
            return Fate.UNSHOWN
        return Fate.DROPPED if any(heard) and not doubts else Fate.OPEN
    if event.moment is Moment.STOP and heard and not event.failed:
        if handover.is_a_fetch:
            return Fate.UNSHOWN
        return Fate.DROPPED if doubts < MOST_DOUBTS else Fate.ASSUMED
    is_our_own = event.moment is Moment.PROMPT and event.prompt.startswith(OUR_PROMPTS)
    return Fate.OPEN if is_our_own or event.moment is Moment.DIALOG else Fate.MISSED
