"""The program's output: to the person unchanged, with a copy for the screen model."""

import fcntl
import os
import select
import struct
import sys
import termios
import threading
import time
from contextlib import suppress

assert sys.platform != "win32"

from agentmail.system import streams
from agentmail.terminals import alerts
from agentmail.terminals.base import Occupied
from agentmail.terminals.pty.mirror import Mirror

_WINDOW = struct.Struct("4H")
_MOST_BUFFERED = 256 * 1024  # more than any system's pty holds
_ALERT_TRIES = 5


class Output:
    def __init__(self, pty: int, mirror: Mirror) -> None:
        self._pty = pty
        self._mirror = mirror
        self._guard = threading.Lock()

    def pass_on(self) -> None:
        """Run until the pty ends."""
        with suppress(OSError):
            while select.select([self._pty], [], []):
                self._pass_some()

    def drain(self) -> None:
        """Pass on what has been written so far. What the program has left running may never stop writing."""
        passed = 0
        with suppress(OSError):
            while passed < _MOST_BUFFERED and (count := self._pass_some()):
                passed += count

    def _pass_some(self) -> int:
        with self._guard:
            if not select.select([self._pty], [], [], 0)[0]:
                return 0
            data = os.read(self._pty, 65536)
            if not data:
                raise BrokenPipeError
            with suppress(OSError):  # a terminal that has gone must not block the program's last words
                streams.write(sys.stdout, data)
            self._mirror.feed(data)
            return len(data)

    def copy_size(self) -> None:
        with suppress(OSError):
            window = fcntl.ioctl(0, termios.TIOCGWINSZ, bytes(_WINDOW.size))
            rows, columns, _, _ = _WINDOW.unpack(window)
            self._mirror.resize(columns, rows)
            fcntl.ioctl(self._pty, termios.TIOCSWINSZ, window)

    def alert(self, line: str) -> None:
        """Have the terminal call the person, and break none of the program's sequences."""
        terminal = os.environ.get("TERM_PROGRAM") or os.environ.get("TERM", "")
        for _ in range(_ALERT_TRIES):
            with self._guard:
                if self._mirror.view().is_between_sequences:
                    streams.write(sys.stdout, alerts.sequence(terminal, line).encode())
                    return
            time.sleep(0.05)
        raise Occupied("its program is in the middle of drawing")
