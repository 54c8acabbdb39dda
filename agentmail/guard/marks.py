"""Marks, which say that an agent has edited a file.

Each agent has a tree of them for each checkout, in the shape of that checkout. So a look at one file costs one
`open` for each agent, however many files are marked. Git is asked whether a mark stands only when it matters.
"""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from agentmail.guard import FOLDER
from agentmail.guard.checkouts import Checkout, Place
from agentmail.guard.git import Git
from agentmail.store import git_head, location
from agentmail.store.store import Store
from agentmail.system import files, typed

_ENDING = ".mark"
_AT_ONCE = 100  # Windows limits a command line to 32,000 characters


class Mark(NamedTuple):
    token: str
    checkout: Checkout
    path: str
    head: str
    """The commit that was checked out at the agent's last edit."""
    stamp: str
    """The file's time and size after that edit."""


def _stamp(checkout: Checkout, path: str) -> str:
    try:
        found = os.stat(checkout.absolute(path))
    except OSError:
        return ""
    return f"{found.st_mtime_ns} {found.st_size}"


def _parts(token: str, checkout: Checkout, path: str) -> list[str]:
    return [FOLDER, "marks", f"{token}-{checkout.id}", *(checkout.key(path) + _ENDING).split("/")]


def put(store: Store, token: str, place: Place) -> Mark:
    checkout, path = place
    mark = Mark(token, checkout, path, git_head.commit(checkout.root), _stamp(checkout, path))
    store.save(_parts(token, checkout, path), mark)
    return mark


def remove(store: Store, mark: Mark) -> None:
    files.remove(store.path(*_parts(mark.token, mark.checkout, mark.path)))


def _read(path: str) -> Mark | None:
    """A mark is not synced, so a crash may leave one empty. Its agent has then ended too."""
    return typed.decode(Mark, files.read_if_there(path, 2**16))


def _trees(store: Store) -> list[str]:
    return files.names_in(store.path(FOLDER, "marks"))


def on_file(store: Store, place: Place) -> list[Mark]:
    """Return every agent's mark on this path, in any worktree of its repository."""
    name = place.checkout.key(place.path).replace("/", os.sep) + _ENDING
    paths = (store.path(FOLDER, "marks", tree, name) for tree in _trees(store))
    found = (_read(path) for path in paths if os.access(path, os.F_OK))
    return [mark for mark in found if mark and mark.checkout.repository == place.checkout.repository]


def _below(path: str) -> Iterator[Mark]:
    paths = [os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names]
    return filter(None, map(_read, [path + _ENDING, *paths]))


def tokens_in(store: Store, checkout: Checkout) -> list[str]:
    """Return the agents that have marked something in this checkout."""
    ending = f"-{checkout.id}"
    return [tree.removesuffix(ending) for tree in _trees(store) if tree.endswith(ending)]


def under(store: Store, token: str, place: Place) -> Iterator[Mark]:
    """Return an agent's marks on a path, and on all below it."""
    return _below(store.path(*_parts(token, *place)).removesuffix(_ENDING))


def every(store: Store) -> list[Mark]:
    return list(_below(store.path(FOLDER, "marks")))


def standing(candidates: Iterable[Mark]) -> list[Mark]:
    """Return those that stand. One ends when its change is committed or reverted. This asks git."""
    by_checkout: dict[Checkout, list[Mark]] = {}
    for mark in candidates:
        by_checkout.setdefault(mark.checkout, []).append(mark)
    return [mark for checkout, marked in by_checkout.items() for mark in _standing_in(checkout, marked)]


def _standing_in(checkout: Checkout, marked: list[Mark]) -> list[Mark]:
    if location.git_folders(checkout.root) is None:  # nothing is ever committed here, or the worktree has gone
        return [mark for mark in marked if _stamp(checkout, mark.path)]
    git = Git(checkout.root)
    magic = ":(literal,icase)" if checkout.is_case_blind else ":(literal)"
    pathspecs = sorted({magic + mark.path for mark in marked})
    dirty: set[str] = set()
    for start in range(0, len(pathspecs), _AT_ONCE):
        dirty.update(map(checkout.key, git.status(pathspecs[start : start + _AT_ONCE], ignored=True)))
    marked = [mark for mark in marked if checkout.key(mark.path) in dirty]
    # A file that was committed after the agent's edit, and has changed again since, holds someone else's work.
    head = git_head.commit(checkout.root)
    in_doubt = {each for each in marked if each.head != head and each.stamp != _stamp(checkout, each.path)}
    committed = {old: git.changed_since(old) for old in {each.head for each in in_doubt} if old}
    return [each for each in marked if each not in in_doubt or each.path not in committed.get(each.head, ())]
