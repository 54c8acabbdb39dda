"""Reading the file in which a CLI keeps its conversation. One that cannot be read counts as empty."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from agentmail.clis.events import Event, Fields, text_field
from agentmail.system import files
from agentmail.system.clock import parse_time

_TAIL = 256 * 1024
LONGEST_TURN = 16 * 2**20


def size(path: str) -> int:
    with suppress(OSError, ValueError):
        return os.stat(path).st_size
    return 0


def quiet_for(path: str, now: float) -> float:
    """Return the seconds since it was last written."""
    with suppress(OSError, ValueError):
        return now - os.stat(path).st_mtime
    return 0


def tail(path: str, end: int | None = None, length: int = _TAIL) -> bytes:
    """Return its last part, or the part just before `end`."""
    end = size(path) if end is None else end
    with suppress(OSError, ValueError), open(files.open_regular(path, os.O_RDONLY), "rb") as file:
        file.seek(max(0, end - length))
        return file.read(min(end, length))
    return b""


def records(lines: Iterable[bytes]) -> Iterator[Fields]:
    """Yield those of the lines that are whole JSON objects."""
    for line in lines:
        with suppress(ValueError, RecursionError):
            if isinstance(record := json.loads(line), dict):
                yield record


def records_backwards(path: str) -> Iterator[Fields]:
    """Yield the records of its last part, the latest first."""
    return records(reversed(tail(path).splitlines()))


def time_of(record: Fields) -> float:
    return parse_time(record.get("timestamp")) or 0


def plausible_time(seconds: object) -> float:
    return seconds if isinstance(seconds, int | float) and 0 < seconds < 1e10 else 0


def _text_in(content: object) -> str:
    if not isinstance(content, list):
        return content.strip() if isinstance(content, str) else ""
    spoken = [part for part in content if isinstance(part, dict) and not part.get("thought")]
    return "\n".join(text_field(part, "text") for part in spoken).strip()


class Transcript:
    """What a CLI's transcript shows. This one is for a CLI that keeps none that we can read."""

    lags_by = 1.0
    has_continuations = True
    """Whether it holds what a stop hook has said."""
    hides_an_esc = True
    """Whether a turn that has ended with no hook and no error was most likely interrupted by the person."""

    def told(self, record: Fields) -> object:
        """Return what a record gives the model: a prompt, a tool's result or a hook's words."""
        return None

    def answered_at(self, record: Fields) -> float | None:
        """Return when the model gave the answer in a record."""
        return None

    def said(self, record: Fields) -> object:
        """Return the content of the answer in a record: a text, or a list of parts."""
        return None

    def resets_at(self, path: str) -> float:
        """Return when the usage limit that ended the last turn is reset, or 0."""
        return 0

    def last_words(self, path: str, since: float = 0) -> str:
        answers = (self.said(each) for each in records_backwards(path) if (self.answered_at(each) or 0) > since)
        return next(filter(None, map(_text_in, answers)), "")

    def starts_over(self, record: Fields) -> bool:
        """Tell whether the CLI here drops what it has told the model since its last answer."""
        return False

    def ending(self, path: str, now: float, *, has_pane: bool) -> str | None:
        """Return None while a turn goes on. For one that has ended with no hook, return its error or nothing."""
        return None

    def heard(self, event: Event, since: float, start: int) -> list[str] | None:
        """Return each text that the model has had and answered, since the transcript had the size `start`.

        An empty text stands for an answer by itself. None means that this transcript cannot tell.
        """
        end = size(event.transcript)
        later = list(records(tail(event.transcript, end, min(max(end - start, 0), LONGEST_TURN)).splitlines()))
        if any(self.answered_at(each) for each in chain(later, records_backwards(event.transcript))):
            return self._answered(later, since)
        if not any(self.told(each) for each in chain(later, records_backwards(event.transcript))):
            return None
        return self._answered_by(event, later, start)

    def _answered(self, later: list[Fields], since: float) -> list[str]:
        heard: list[str] = []
        pending = [""]
        for record in later:
            if self.starts_over(record):
                pending = []
            if (self.answered_at(record) or 0) > since:
                heard, pending = heard + pending, []
            elif told := self.told(record):
                pending.append(str(told))
        return heard

    def _answered_by(self, event: Event, later: list[Fields], start: int) -> list[str]:
        """Take the event for the answer, unless the model had asked for its tool call before."""
        is_an_earlier_call = event.call and f'"{event.call}"'.encode() in tail(event.transcript, start)
        if is_an_earlier_call or not event.follows_an_answer:
            return []
        texts = (str(told) for told in map(self.told, later) if told)
        return ["", *(text for text in texts if not (event.call and repr(event.call) in text))]
