"""Keeping a process small that lives long and works in bursts. Only Linux is asked, and only glibc has these calls."""

import ctypes
import sys
from contextlib import suppress

_M_ARENA_MAX = -8
_MADV_DONTNEED = 4


def share_one_heap() -> None:
    """Call this before any thread starts. Otherwise each gets a heap of its own, whose end is never given back."""
    if sys.platform == "linux":
        with suppress(AttributeError):
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    """Return to the system the free pages of the heap, and those of the frozen binary's packed modules."""
    if sys.platform == "linux":
        with suppress(AttributeError, OSError):
            library = ctypes.CDLL(None)
            for start, end in _packed_modules():
                library.madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), _MADV_DONTNEED)
            library.malloc_trim(0)


def _packed_modules() -> list[tuple[int, int]]:
    """Return where the launcher has mapped them, read-only. An import copies what it needs, and a later one rereads."""
    folder = getattr(sys, "_MEIPASS", None)
    if folder is None:
        return []
    with open("/proc/self/maps", errors="surrogateescape") as maps:
        ranges = [line.split()[0].split("-") for line in maps if line.endswith(f" {folder}/modules\n")]
    return [(int(start, 16), int(end, 16)) for start, end in ranges]
