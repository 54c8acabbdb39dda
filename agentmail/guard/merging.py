"""Merging two versions of a file as git would, without touching a checkout."""

from contextlib import ExitStack
from typing import NamedTuple

from agentmail.guard.git import Git
from agentmail.store.store import Store

Version = bytes | None
"""None stands for no file."""


class Merged(NamedTuple):
    version: Version
    is_clean: bool


def merge(store: Store, git: Git, ours: Version, base: Version, theirs: Version) -> Merged:
    """Return the result, which has git's markers round each conflict."""
    if base in (ours, theirs) or ours == theirs:
        return Merged(theirs if ours == base else ours, is_clean=True)
    if ours is None or theirs is None or any(b"\0" in each[:8000] for each in (ours, base or b"", theirs)):
        return Merged(ours if theirs is None else theirs, is_clean=False)
    with ExitStack() as stack:
        paths = [stack.enter_context(store.staged(each, durable=False)) for each in (ours, base or b"", theirs)]
        done = git.run("merge-file", "--stdout", "--quiet", "-L", "present", "-L", "base", "-L", "restored", *paths)
    return Merged(done.out, is_clean=not done.code)
