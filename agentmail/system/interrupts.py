"""Ctrl-C, which ends a command quietly wherever it lands."""

import _thread
import os
import signal
import sys
from types import FrameType

EXIT_CODE = 130
_ending = _thread.RLock()


def _end_now(*_: object) -> None:
    """Skip the tidying. Every command is made to be killed at any moment."""
    with _ending:  # two threads hear one Ctrl-C, and under coverage an exit writes a database
        os._exit(EXIT_CODE)


def _unwind(_number: int, frame: FrameType | None) -> None:
    """Our imports are lazy, and in an import Python drops a KeyboardInterrupt or turns it into another error."""
    while frame:
        if frame.f_code.co_filename == "<frozen importlib._bootstrap>":
            _end_now()
        frame = frame.f_back
    raise KeyboardInterrupt


def take_over(*, tidy_up: bool = True) -> None:
    """A background job goes on ignoring Ctrl-C."""
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, _unwind if tidy_up else _end_now)


def hear_during_reads() -> None:
    """End at Ctrl-C even if the main thread is in a read that the signal came too early to break, or cannot break."""
    from threading import Thread

    def listen() -> None:
        os.read(heard, 1)
        _end_now()

    heard, told = os.pipe()
    if sys.platform != "win32":
        os.set_blocking(told, False)
    signal.set_wakeup_fd(told)
    Thread(target=listen, name="Ctrl-C", daemon=True).start()
