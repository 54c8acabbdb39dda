"""Marks, which say that an agent has edited a file.

Each agent has a tree of them for each checkout, in the shape of that checkout. So a look at one file costs one
`open` for each agent, however many files are marked. Whether a mark still stands is for `uncommitted.py` to say.
"""

import os
from collections.abc import Iterator
from typing import NamedTuple

from agentmail.guard import FOLDER
from agentmail.guard.checkouts import Checkout, Place
from agentmail.store import git_head
from agentmail.store.store import Store
from agentmail.system import files, typed

_ENDING = ".mark"


class Mark(NamedTuple):
    token: str
    checkout: Checkout
    path: str
    head: str
    """The commit that was checked out at the agent's last edit."""
    stamp: str
    """The file's time and size after that edit."""


def stamp_of(file: str) -> str:
    try:
        found = os.stat(file)
    except OSError:
        return ""
    return f"{found.st_mtime_ns} {found.st_size}"


def _parts(token: str, checkout: Checkout, path: str) -> list[str]:
    return [FOLDER, "marks", f"{token}-{checkout.id}", *(checkout.key(path) + _ENDING).split("/")]


def put(store: Store, token: str, place: Place) -> Mark:
    checkout, path = place
    mark = Mark(token, checkout, path, git_head.commit(checkout.root), stamp_of(checkout.absolute(path)))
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
