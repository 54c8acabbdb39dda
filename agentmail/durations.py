"""Lengths of time as people write them."""

import re

from agentmail.errors import AgentmailError

_SECONDS = {"": 1.0, "ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0, "d": 86400.0}
_LONGEST = 100 * 365 * 86400.0


def seconds(duration: str, what: str) -> float:
    """Read `90`, `90s`, `5m` or `2h`. `what` names the flag or setting in the error."""
    match = re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+) ?(ms|[smhd]?)", duration.strip().lower())
    if not match or (value := float(match[1]) * _SECONDS[match[2]]) > _LONGEST:
        raise AgentmailError(f"{what}: {duration[:40]!r} is not a duration; write 90, 90s, 5m or 2h")
    return value


def optional(duration: str | None, what: str) -> float | None:
    return None if duration is None else seconds(duration, what)


def spelled(length: float) -> str:
    """Return a length of time in its largest whole unit, such as `12 min`."""
    for size, unit in ((86400, "d"), (3600, "h"), (60, "min")):
        if length >= size:
            return f"{length // size:.0f} {unit}"
    return f"{max(0, int(length))} s"
