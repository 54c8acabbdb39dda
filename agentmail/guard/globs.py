"""Whether a glob matches a path, and whether two globs could match the same one.

A glob is a list of segments with slashes between. `**` stands for any number of folders, and every other segment is
a pattern of `fnmatch`. That library does the matching, since its time does not explode on a pattern with many stars.
"""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

ANY_FOLDERS = "**"
_ELEMENT = r"(?s)\[!?+\]?+[^\]]*\]|."


def has_wildcard(segment: str) -> bool:
    return "*" in segment or "?" in segment or "[" in segment


def matches(glob: str, path: str) -> bool:
    return _meet(glob.split("/"), path.split("/"), ANY_FOLDERS, _segment_matches, second_is_literal=True)


def overlap(first: str, second: str) -> bool:
    return _meet(first.split("/"), second.split("/"), ANY_FOLDERS, _segments_overlap)


def _segment_matches(segment: str, name: str) -> bool:
    return fnmatchcase(name, segment) if has_wildcard(segment) else name == segment


def _segments_overlap(first: str, second: str) -> bool:
    if not has_wildcard(second):
        return _segment_matches(first, second)
    if not has_wildcard(first):
        return _segment_matches(second, first)
    return _meet(re.findall(_ELEMENT, first), re.findall(_ELEMENT, second), "*", _share_a_character)


def _share_a_character(first: str, second: str) -> bool:
    """If two sets share a character, they share one that is written in them, or is next to one that is."""
    if len(first) == len(second) == 1:
        return first == second or "?" in (first, second)
    codes = {ord(character) + step for character in first + second for step in (-1, 0, 1)}
    candidates = (chr(code) for code in codes if 0 < code < 0x110000 and code != ord("/"))
    return any(_segment_matches(first, each) and _segment_matches(second, each) for each in candidates)


def _meet(
    first: Sequence[str],
    second: Sequence[str],
    star: str,
    agree: Callable[[str, str], bool],
    *,
    second_is_literal: bool = False,
) -> bool:
    """Tell whether both patterns can reach their ends on one input. A star takes any number of its items."""
    pending, seen = [(0, 0)], set()
    while pending:
        position = i, j = pending.pop()
        if position in seen:
            continue
        seen.add(position)
        first_goes_on, second_goes_on = i < len(first), j < len(second)
        if not (first_goes_on or second_goes_on):
            return True
        first_is_star = first_goes_on and first[i] == star
        second_is_star = second_goes_on and second[j] == star and not second_is_literal
        if first_is_star:
            pending.append((i + 1, j))
        if second_is_star:
            pending.append((i, j + 1))
        if first_goes_on and second_goes_on and (first_is_star or second_is_star or agree(first[i], second[j])):
            pending.append((i + (not first_is_star), j + (not second_is_star)))
    return False
