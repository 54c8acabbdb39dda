"""Single key presses, without Enter and without echo."""

import os
import select
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

NextKey = Callable[[float], str]
"""Waits that many seconds for a key. Empty if none came."""


def _none(seconds: float) -> str:
    time.sleep(seconds)
    return ""


@contextmanager
def keys(stream: TextIO | None) -> Iterator[NextKey]:
    if stream is None or not stream.isatty():
        yield _none
    elif sys.platform == "win32":
        import msvcrt

        yield lambda seconds: msvcrt.getwch() if msvcrt.kbhit() else _none(seconds)
    else:
        import termios
        import tty

        def next_key(seconds: float) -> str:
            ready = select.select([stream], [], [], seconds)[0]
            return (os.read(stream.fileno(), 1).decode("latin-1") or _none(seconds)) if ready else ""

        before = termios.tcgetattr(stream)
        tty.setcbreak(stream)
        try:
            yield next_key
        finally:
            termios.tcsetattr(stream, termios.TCSAFLUSH, before)
