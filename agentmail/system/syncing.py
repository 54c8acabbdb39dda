"""Writing many files durably for little more than the price of one."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress

from agentmail.system import files

_OPEN_AT_ONCE = 64  # macOS gives a process 256 descriptors
_NEW = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)  # O_EXCL follows no link


def write_new(contents: Mapping[str, bytes]) -> None:
    """All are written before any is synced, so the first sync's journal commit serves the rest."""
    paths = list(contents)
    for start in range(0, len(paths), _OPEN_AT_ONCE):
        opened: dict[str, int] = {}
        path = ""
        try:
            for path in paths[start : start + _OPEN_AT_ONCE]:
                descriptor = opened[path] = os.open(path, _NEW, 0o600)
                data = contents[path]
                while data:
                    data = data[os.write(descriptor, data) :]
                if len(paths) > 1:
                    _start_writing_back(descriptor)
            for path, descriptor in opened.items():  # noqa: B007 - the error names it
                files.sync(descriptor)
        except OSError as error:
            error.filename = path
            raise
        finally:
            for descriptor in opened.values():
                os.close(descriptor)


def _start_writing_back(descriptor: int) -> None:
    """On Linux this advice sends a file's pages to the disk without waiting for them."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
