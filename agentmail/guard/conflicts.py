"""Whether git could merge two worktrees' versions of a file, and the record of those that it could not."""

import os
from contextlib import ExitStack

from agentmail.guard import FOLDER, checkouts
from agentmail.guard.git import Git
from agentmail.guard.marks import Mark
from agentmail.store.store import Store
from agentmail.system import files

_LARGEST = 2**26


def _version(mark: Mark) -> bytes | None:
    return files.read_if_there(mark.checkout.absolute(mark.path), _LARGEST)


def _ancestor(git: Git, ours: Mark, theirs: Mark) -> bytes | None:
    their_head = git.run("rev-parse", "HEAD", folder=theirs.checkout.root).out.decode().strip()
    base = git.run("merge-base", "HEAD", their_head)
    if base.code:
        return None
    blob = git.run("cat-file", "blob", f"{base.out.decode().strip()}:{ours.path}")
    return None if blob.code else blob.out


def can_merge(store: Store, ours: Mark, theirs: Mark) -> bool:
    git = Git(ours.checkout.root)
    found = (_version(ours), _ancestor(git, ours, theirs), _version(theirs))
    # A checkout may have other line ends than the commit that it came from.
    versions = [each and each.replace(b"\r\n", b"\n") for each in found]
    if len(set(versions)) < 3:
        return True
    if versions[0] is None or versions[2] is None:
        return False
    with ExitStack() as stack:
        paths = [stack.enter_context(store.staged(each or b"", durable=False)) for each in versions]
        return not git.run("merge-file", "--stdout", "--quiet", *paths).code


def _record(store: Store, first: Mark, second: Mark) -> str:
    """Return the path of a file that is named for both agents, and goes when either ends."""
    tokens = sorted([first.token, second.token])
    name = "-".join([*tokens, checkouts.digest(first.checkout.key(first.path))])
    return store.path(FOLDER, "conflicts", name)


def note(store: Store, first: Mark, second: Mark) -> bool:
    """Record a conflict, and tell whether it is news."""
    store.folder(FOLDER, "conflicts")
    try:
        files.write(_record(store, first, second), b"", durable=False)
    except FileExistsError:
        return False
    return True


def forget(store: Store, first: Mark, second: Mark) -> None:
    files.remove(_record(store, first, second))


def is_noted(store: Store, first: Mark, second: Mark) -> bool:
    return os.path.lexists(_record(store, first, second))
