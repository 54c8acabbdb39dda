"""The screen model, in a process of its own. If that crashes or hangs, the wakes end and the program goes on."""

import gc
import json
import os
import signal
import socket
import struct
import sys
import threading
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from agentmail.errors import explain
from agentmail.system.lock import Lock
from agentmail.terminals.base import Screen, Unreachable
from agentmail.terminals.pty import forks

assert sys.platform != "win32"

PATIENCE = 10
_HEADER = struct.Struct("=cI")
_SIZE = struct.Struct("=2H")
_FEED, _RESIZE, _LOOK = b"f", b"r", b"l"


class View(NamedTuple):
    screen: Screen
    brackets_pastes: bool
    is_between_sequences: bool


@cache
def obstacle() -> str:
    """Load the screen's library, or say why that fails. Loaded before the forks, its memory is shared by them all."""
    gc.set_threshold(700)  # Python's own. The binary starts with one that suits a brief command
    try:
        from agentmail.terminals.pty.screen_model import ScreenModel

        ScreenModel().screen()
    except Exception as error:
        return f"pyghostty, which needs glibc 2.28 or macOS 13, cannot be loaded ({explain(error)})"
    gc.collect()
    return ""


class Mirror:
    def __init__(self, sign_of_life: Lock) -> None:
        """This forks, so it must come before any thread."""
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._pid = forks.start(lambda: _serve(theirs, sign_of_life))
        self._socket.settimeout(PATIENCE)
        self._answers = self._socket.makefile("rb")
        self._sending = threading.Lock()
        self._fault = ""

    def feed(self, output: bytes) -> None:
        self._send(_FEED, output)

    def resize(self, columns: int, rows: int) -> None:
        self._send(_RESIZE, _SIZE.pack(columns, rows))

    def view(self) -> View:
        """Return the screen after all that was fed. Only one thread may ask."""
        self._send(_LOOK, b"")
        if not self._fault:
            try:
                screen, *modes = json.loads(self._answers.readline())
                return View(Screen(*screen), *modes)
            except (OSError, ValueError) as error:
                self._fail(error)
        # A new model would be blank, and so would hide a draft.
        raise Unreachable(f"its screen cannot be read ({self._fault})")

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def _send(self, kind: bytes, data: bytes) -> None:
        with self._sending:
            try:
                if not self._fault:
                    self._socket.sendall(_HEADER.pack(kind, len(data)) + data)
            except OSError as error:
                self._fail(error)

    def _fail(self, error: Exception) -> None:
        what = "hung" if isinstance(error, TimeoutError) else "ended"
        self._fault = obstacle() or f"the screen model has {what}; start the agent again to have it typed to"
        os.kill(self._pid, signal.SIGKILL)  # it is never waited for, so the pid is still its own


def _serve(connection: socket.socket, sign_of_life: Lock) -> int:
    os.setsid()
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nothing, stream)
    forks.close_all_but(connection.fileno())
    sign_of_life.acquire(patience=1)
    from agentmail.terminals.pty.screen_model import ScreenModel

    model = ScreenModel()
    requests = connection.makefile("rb")
    while header := requests.read(_HEADER.size):
        kind, length = _HEADER.unpack(header)
        data = requests.read(length)
        if kind == _FEED:
            model.feed(data)
        elif kind == _RESIZE:
            model.resize(*_SIZE.unpack(data))
        else:
            view = View(model.screen(), model.brackets_pastes, model.is_between_sequences)
            connection.sendall(json.dumps(view).encode() + b"\n")
    return 0
