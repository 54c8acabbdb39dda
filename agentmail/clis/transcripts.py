"""Reading the file in which a CLI keeps its conversation. One that cannot be read counts as empty."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from agentmail.system import files

_TAIL = 256 * 1024
_LONGEST_TURN = 16 * 2**20


def size(path: str) -> int:
    with suppress(OSError, ValueError):
        return os.stat(path).st_size
    return 0


def quiet_for(path: str, now: float) -> float:
    """Return the seconds since it was last written."""
    with suppress(OSError, ValueError):
        return now - os.stat(path).st_mtime
    return 0


def tail(path: str, end: int | None = None) -> bytes:
    """Return its last part, or the part just before `end`."""
    end = size(path) if end is None else end
    with suppress(OSError, ValueError), open(files.open_regular(path, os.O_RDONLY), "rb") as file:
        file.seek(max(0, end - _TAIL))
        return file.read(min(end, _TAIL))
    return b""


def since(path: str, start: int) -> bytes:
    """Return what has been added since it had this size."""
    with suppress(OSError, ValueError), open(files.open_regular(path, os.O_RDONLY), "rb") as file:
        file.seek(start)
        return file.read(_LONGEST_TURN)
    return b""


def records_backwards(path: str) -> Iterator[dict[str, Any]]:
    """Yield the whole JSON lines of its last part, the latest first."""
    for line in reversed(tail(path).splitlines()):
        with suppress(ValueError, RecursionError):
            if isinstance(record := json.loads(line), dict):
                yield record
