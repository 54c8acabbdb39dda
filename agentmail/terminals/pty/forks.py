"""The processes that a run forks. A fork shares its memory, where a new start of this program would not."""

import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress

assert sys.platform != "win32"


def start(work: Callable[[], int]) -> int:
    """Return the pid of a child that does the work and exits with its result."""
    gc.freeze()  # a collection would write to every shared page
    pid = os.fork()
    if pid == 0:
        code = 1
        try:
            code = work()
        finally:
            os._exit(code)
    return pid


def close_all_but(kept: int) -> None:
    """Close all that is open beyond the standard streams, so that the pty and the lock end with the wrapper."""
    for descriptor in map(int, os.listdir("/dev/fd")):
        if descriptor > 2 and descriptor != kept:
            with suppress(OSError):  # the listing's own is closed already
                os.close(descriptor)
