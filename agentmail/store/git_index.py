"""Reading git's index, to tell whether git tracks a folder. No git is run, since a repository can make it run code.

The format is in git's gitformat-index(5).
"""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress

from agentmail.system import files

_STAT_BYTES = 40
_EXTENDED = 0x4000
_SHARED = "sharedindex."


def _read(path: str) -> bytes:
    return files.read_if_there(os.path.realpath(path), 2**31) or b""


def _number(index: bytes, at: int) -> tuple[int, int]:
    """Return a number in git's variable width, and where it ends."""
    number = index[at] & 0x7F
    while index[at] & 0x80 and number < len(index):
        at += 1
        number = (number + 1) << 7 | index[at] & 0x7F
    return number, at + 1


def _paths(index: bytes, hash_bytes: int) -> Iterator[bytes]:
    """Yield the paths, which are sorted. Version 4 spells each as a change to the one before."""
    version, count = struct.unpack_from(">II", index, 4)
    start, path = 12, b""
    for _ in range(count):
        at = start + _STAT_BYTES + hash_bytes
        (flags,) = struct.unpack_from(">H", index, at)
        at += 4 if flags & _EXTENDED else 2
        dropped, at = _number(index, at) if version == 4 else (len(path), at)
        end = index.index(b"\0", at)
        path = path[: len(path) - dropped] + index[at:end]
        start = end + 1 if version == 4 else start + (end - start) // 8 * 8 + 8
        yield path


def _places(index: bytes, hash_bytes: int, folder: bytes, but: set[bytes]) -> Iterator[int]:
    """Yield the number of each entry that is the folder or is inside it, in any case."""
    with suppress(struct.error, ValueError, IndexError):  # git itself uses no damaged index
        for place, path in enumerate(_paths(index, hash_bytes)):
            if path[:1] > folder[:1]:
                return
            if path.lower().partition(b"/")[0] == folder and path not in but:
                yield place


def _is_deleted(index: bytes, bitmap_at: int, place: int) -> bool:
    """Look up a bit in an EWAH bitmap. Each header word tells of a run of equal words, and of plain ones after it."""
    (count,) = struct.unpack_from(">I", index, bitmap_at + 4)
    words = struct.unpack_from(f">{count}Q", index, bitmap_at + 8)
    at = 0
    word, bit = divmod(place, 64)
    while at < count:
        run, plain = words[at] >> 1 & 0xFFFFFFFF, words[at] >> 33
        if word < run:
            return bool(words[at] & 1)
        if word < run + plain:
            return bool(words[at + 1 + word - run] >> bit & 1)
        word -= run + plain
        at += 1 + plain
    return False


def _shared_lists(path: str, index: bytes, hash_bytes: int, folder: bytes, but: set[bytes]) -> bool:
    """A split index keeps most entries in a shared file. It names that file, and says which of them are deleted."""
    for name in os.listdir(os.path.dirname(path)) if b"link" in index else ():
        with suppress(struct.error, ValueError, IndexError):
            if name.startswith(_SHARED):
                bitmap_at = index.rindex(bytes.fromhex(name.removeprefix(_SHARED))) + hash_bytes
                shared = _read(os.path.join(os.path.dirname(path), name))
                return not all(
                    _is_deleted(index, bitmap_at, place) for place in _places(shared, hash_bytes, folder, but)
                )
    return False


def lists(path: str, folder: str, *, but: tuple[str, ...] = (), sha256: bool) -> bool:
    """Tell whether the index lists other files than these in a folder at the top, whose name starts with a dot."""
    index, hash_bytes = _read(path), 32 if sha256 else 20
    excepted = {f"{folder}/{name}".encode() for name in but}
    is_listed = next(_places(index, hash_bytes, folder.encode(), excepted), None) is not None
    return is_listed or _shared_lists(path, index, hash_bytes, folder.encode(), excepted)
