"""Ctrl-C, which ends a command quietly wherever it lands."""

import os
import signal
from types import FrameType

EXIT_CODE = 130


def _end_now(*_: object) -> None:
    """Skip the tidying. Every command is made to be killed at any moment."""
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
