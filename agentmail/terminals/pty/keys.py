"""The program's input: the person's keys, and a wake between two of them."""

import os
import re
import select
import threading
import time

from agentmail.terminals.base import Occupied

QUIET_FOR = 0.5
"""How long the program is given to show a key."""
LONGEST_HOLD = 4.0
_TYPING = "the person is typing"
_REPORT = re.compile(
    rb"""\x1b(?:
        \[[IO]                                      # focus
      | \[[?>=]?[\d;]*(?:[cRtn]|\$y) | \[\?\d*u     # replies to queries
      | \[[\d:]*;\d+:3(?:;[\d:]*)?[u~A-S]           # a key that is let go
      | \[<(?:3[2-9]|[4-9]\d);\d+;\d+[Mm]           # the mouse's motion, and its wheel
      | \[M[@-\x7f][\x20-\xff]{2}                   # the same, in the oldest encoding
      | [\]P_][^\x07\x1b]*(?:\x07|\x1b\\)           # replies that are strings
    )""",
    re.VERBOSE,
)


def is_typing(data: bytes) -> bool:
    """Tell whether this input holds more than what a terminal reports by itself."""
    return bool(_REPORT.sub(b"", data))


class Keys:
    def __init__(self, pty: int) -> None:
        self._pty = pty
        self._guard = threading.Lock()
        self._typed_at = 0.0
        self._hold: threading.Timer | None = None
        self._held = b""

    def pass_on(self, data: bytes) -> None:
        """Reports pass even during a hold, since the program may be waiting for one."""
        typed = is_typing(data)
        with self._guard:
            if typed and self._hold:
                self._held += data
            else:
                self._write(data)
            if typed:
                self._typed_at = time.time()

    def hold(self, looked_at: float) -> None:
        """Keep the person's keys back, unless the look at that time may have missed some."""
        if not self._guard.acquire(timeout=QUIET_FOR):
            raise Occupied(_TYPING)
        try:
            if self._hold:
                raise Occupied("another wake is under way")
            if looked_at - QUIET_FOR < self._typed_at <= time.time():
                raise Occupied(_TYPING)
            self._hold = threading.Timer(LONGEST_HOLD, self.release)
            self._hold.daemon = True
            self._hold.start()
        finally:
            self._guard.release()

    def release(self) -> None:
        with self._guard:
            if self._hold:
                self._hold.cancel()
            if self._held:
                self._write(self._held)
                self._typed_at = time.time()
            self._hold = None
            self._held = b""

    def insert(self, data: bytes, *, needs_hold: bool) -> None:
        """Give the program input of our own, now or never."""
        if not self._guard.acquire(timeout=QUIET_FOR):
            raise Occupied(_TYPING)
        try:
            if needs_hold and not self._hold:
                raise Occupied("the wake took too long, and the person has their keys back")
            if not select.select([], [self._pty], [], 0)[1]:
                raise Occupied("its program is not reading")
            self._write(data)
        finally:
            self._guard.release()

    def _write(self, data: bytes) -> None:
        while data:
            data = data[os.write(self._pty, data) :]
