"""Writing many files durably for little more than the price of one."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress

from agentmail.system import files, ownership

_OPEN_AT_ONCE = 100  # macOS gives a process 256 descriptors
_WORTH_THREADS, _THREADS = 32, 4
_NEW = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)  # O_EXCL follows no link


def write_new(paths: Sequence[str], contents: Iterator[bytes]) -> None:
    """All are written before any is synced, so the first sync's journal commit serves the rest.

    One content is in memory at a time.
    """
    for start in range(0, len(paths), _OPEN_AT_ONCE):
        opened: dict[str, int] = {}
        try:
            for path in paths[start : start + _OPEN_AT_ONCE]:
                opened[path] = os.open(path, _NEW, 0o600)
                ownership.inherit(path, opened[path])
                files.fill(path, opened[path], next(contents), durable=False)
            _sync_side_by_side(list(opened.items()))
        finally:
            for descriptor in opened.values():
                os.close(descriptor)


def _sync_side_by_side(opened: list[tuple[str, int]]) -> None:
    """Syncs that wait together share a flush of the drive's cache."""
    if len(opened) < _WORTH_THREADS:
        _sync(opened)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(_sync, (opened[first::_THREADS] for first in range(_THREADS))))


def _sync(opened: list[tuple[str, int]]) -> None:
    if len(opened) > 1 and sys.platform == "linux":
        with suppress(OSError):
            for _, descriptor in opened:  # this advice sends the pages to the disk without waiting for them
                os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
    for path, descriptor in opened:
        try:
            files.sync(descriptor)
        except OSError as error:
            error.filename = path
            raise
