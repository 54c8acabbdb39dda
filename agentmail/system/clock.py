"""Time, passed in wherever a rule depends on it."""

import time
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threading import Event


class Clock:
    """The real clock. Tests pass one that they turn by hand."""

    def time(self) -> float:
        return time.time()

    def monotonic(self) -> float:
        return time.monotonic()

    def wait(self, event: "Event", seconds: float) -> bool:
        return event.wait(seconds)


def rfc3339(seconds: float) -> str:
    whole, milliseconds = divmod(int(seconds * 1000 + 0.001), 1000)
    return f"{_spelled(whole)}.{milliseconds:03d}Z"


@lru_cache(maxsize=1)
def _spelled(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))


def parse_time(value: object) -> float | None:
    """Unix seconds from RFC 3339. None for anything else, and for Go's zero time."""
    from datetime import UTC, datetime

    try:
        moment = datetime.fromisoformat(str(value).upper())
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return None
    return seconds if seconds > 0 else None
