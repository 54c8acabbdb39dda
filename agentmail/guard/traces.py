"""Whether a version of a file has an edit in it, also after a formatter has been at it. No I/O."""

import re
from collections import Counter
from collections.abc import Callable

_WORD = rb"""[a-z0-9\x80-\xff]+|[^\s\w'"`,;(){}\\]"""
MOST = 0.9
"""A linter may have removed the rest, such as an import that is not used."""
HALF = 0.5
"""Someone may have worked on the rest."""


def _lines(version: bytes) -> Counter[bytes]:
    return Counter(b"".join(line.split()) for line in version.splitlines() if line.strip())


def _words(version: bytes) -> Counter[bytes]:
    """Leave out what formatters change: spaces, quotes, brackets, commas and letter case."""
    return Counter(re.findall(_WORD, version.lower()))


def _share(count: Callable[[bytes], Counter[bytes]], base: bytes, edited: bytes, version: bytes) -> float | None:
    """Return how much of the edit's change the version has too, or None if by this measure the edit is no change."""
    before, after, found = count(base), count(edited), count(version)
    wanted, present = (after - before, found - before) if after - before else (before - after, before - found)
    return (wanted & present).total() / wanted.total() if wanted else None


def has_part(base: bytes, edited: bytes, version: bytes) -> bool:
    """Tell whether a version has at least a line of the edit."""
    return bool(_share(_lines, base, edited, version))


def has_edit(base: bytes, edited: bytes, version: bytes, enough: float = 1) -> bool:
    """Tell whether a version has what the edit added to the base or, if it added nothing, lacks what it removed."""
    base, edited, version = (each.replace(b"\r\n", b"\n") for each in (base, edited, version))
    if edited in (version, base) or version == base:
        return edited in (version, base)
    if _share(_lines, base, edited, version) == 1:
        return True
    share = _share(_words, base, edited, version)
    return share is None or share >= enough
