"""A pattern as a person writes it, made into globs from the root of the repository."""

import glob
import os
import re
from typing import NamedTuple

from agentmail.errors import AgentmailError
from agentmail.guard import checkouts, globs
from agentmail.guard.checkouts import Checkout
from agentmail.store.store import Store

LONGEST = 512
MOST_WILDCARDS = 20
_PIECE = r"(?s)\\.|\[[!^]?+\]?+[^\]]*\]|\*+|."


class Pattern(NamedTuple):
    checkout: Checkout
    text: str
    """As it is shown, from the root of the repository."""
    globs: list[str]


def parse(store: Store, written: str, folder: str) -> Pattern:
    """Anchor a pattern at a folder. The part before its first wildcard has its links and `..` resolved."""
    _check(written)
    written = written.replace(os.sep, "/")
    start, rest = _split(os.path.expanduser(written), folder)
    checkout = checkouts.project_of(store, start)
    if checkout is None:
        raise AgentmailError(f"{written!r} is outside the repository; give a path inside it")
    if ".." in rest:
        raise AgentmailError(f"{written!r} has `..` after a wildcard; write the path without it")
    known = list(filter(None, checkout.relative(start).split("/")))
    text = "/".join([*known, *rest]) or "."
    if written.endswith("/") and rest and rest[-1] != globs.ANY_FOLDERS:
        text += "/"
    # Brackets are a class of characters, and in many web frameworks part of a name.
    named = [each if "\\" in each else each.replace("[", "\\[") for each in rest]
    readings = [rest] if named == rest else [rest, named]
    found = [each for reading in readings for each in _globs(start, known, reading, written.endswith("/"))]
    return Pattern(checkout, text, found)


def _globs(start: str, known: list[str], rest: list[str], is_a_folder: bool) -> list[str]:
    segments = [*map(glob.escape, known), *map(_glob, rest)]
    whole, below = "/".join(segments), "/".join([*segments, globs.ANY_FOLDERS, "*"])
    if rest[-1:] == [globs.ANY_FOLDERS]:
        return [f"{whole}/*"]
    if is_a_folder or (not rest and os.path.isdir(start)):
        return [below]
    last = [*known, *rest][-1]
    # If `cart.py` could be a folder, it would overlap `**/*.md`.
    is_a_file = "." in last[1:].replace("...", "")
    is_a_file = is_a_file or (globs.has_wildcard(last.replace("\\[", "")) if rest else os.path.lexists(start))
    return [whole] if is_a_file else [whole, below]


def _check(written: str) -> None:
    if not written.strip():
        raise AgentmailError("a pattern is empty; give a path or a glob, such as 'src/**/*.py'")
    if len(written) > LONGEST:
        raise AgentmailError(f"a pattern has {len(written)} characters, and the limit is {LONGEST}")
    if re.search(r"[\x00-\x1f\ud800-\udfff]", written):
        raise AgentmailError(f"{written[:60]!r} holds a character that is not text; give each pattern by itself")
    if (wildcards := len(re.findall(r"\*+|\[", written))) > MOST_WILDCARDS:
        raise AgentmailError(f"a pattern has {wildcards} stars and brackets, and the limit is {MOST_WILDCARDS}")
    if written.startswith("!"):
        raise AgentmailError(f"{written!r}: a pattern cannot be negated; for a name that starts with !, write ./!")
    if "[:" in written and ":]" in written:
        raise AgentmailError(f"{written!r}: named classes are not supported; write a range such as [a-z]")
    if re.search(r"\{[^{}]*,[^{}]*\}", written):
        raise AgentmailError(f"{written!r}: braces are not expanded; give each pattern by itself")


def _split(written: str, folder: str) -> tuple[str, list[str]]:
    """Return the real path that a pattern starts with, and its segments from the first wildcard on."""
    drive, path = os.path.splitdrive(written)
    start = drive + os.sep if path.startswith("/") else folder
    rest = [each for each in path.split("/") if each not in ("", ".")]
    while rest:
        is_a_name_with_brackets = "[" in rest[0] and os.path.lexists(os.path.join(start, rest[0]))
        if (globs.has_wildcard(rest[0]) or "\\" in rest[0]) and not is_a_name_with_brackets:
            break
        start = os.path.join(start, rest.pop(0))
    return os.path.realpath(start), rest


def _glob(segment: str) -> str:
    """Rewrite a segment from gitignore's notation into that of `fnmatch`."""
    if segment == globs.ANY_FOLDERS:
        return segment
    pieces = []
    for piece in re.findall(_PIECE, segment):
        if piece.startswith("\\") or piece == "[":
            pieces.append(glob.escape(piece[-1]))
        elif piece.startswith("[^"):
            pieces.append(f"[!{piece[2:]}")
        else:
            pieces.append("*" if piece.startswith("*") else piece)
    return "".join(pieces)
