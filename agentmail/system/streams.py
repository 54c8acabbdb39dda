"""Standard input and output as bytes, unbuffered, so that a write that returns has left the process."""

import errno
import os
import select
import stat
import sys
from io import TextIOWrapper
from typing import TextIO


def use_utf8() -> None:
    """For libraries that print through `sys.stdout`. On Windows a pipe would get the code page."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper) and stream.encoding != "utf-8":
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def write(stream: TextIO | None, data: bytes) -> None:
    if stream is None:
        raise OSError(errno.EBADF, "it is closed")
    if sys.platform == "win32" and stream.isatty():
        stream.buffer.write(data)  # Python turns UTF-8 into the console's UTF-16
        stream.buffer.flush()
        return
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(stream.fileno(), rest) :]
        except BlockingIOError:  # Node leaves its pipes non-blocking
            select.select([], [stream], [])


def read_some(stream: TextIO) -> bytes:
    """What has arrived, waiting if nothing has. Empty at the end."""
    if sys.platform == "win32" and stream.isatty():
        return stream.buffer.readline()  # as UTF-8, where the descriptor would give the console's code page
    while True:
        try:
            return os.read(stream.fileno(), 65536)
        except BlockingIOError:
            select.select([stream], [], [])


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def is_piped(stream: TextIO | None) -> bool:
    """Tell whether it is a pipe, a socket or a file, and not a terminal or the null device."""
    return stream is not None and not stat.S_ISCHR(os.fstat(stream.fileno()).st_mode)


def let_go() -> None:
    """Point stdout and stderr at nothing, so that whoever reads them sees their end."""
    nothing = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nothing, 1)
    os.dup2(nothing, 2)
    os.close(nothing)
