"""Marks, which say that an agent has edited a file, and the ledger that holds one agent's marks in one checkout.

A ledger's first line is its heading, and each other line is a mark that starts with its path. So a ledger that
does not mention a path is passed over without being parsed.
"""

import json
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum, auto
from functools import cached_property, lru_cache
from typing import NamedTuple

from agentmail import text
from agentmail.guard import FOLDER
from agentmail.guard.checkouts import Checkout
from agentmail.guard.teammates import Party, Teammates
from agentmail.store.store import Store
from agentmail.system import files, typed

A_WEEK = 7 * 86400
ENDING = ".jsonl"
_LARGEST = 2**27
_FEW = 50
_ENCODER = json.JSONEncoder(ensure_ascii=False)


class State(StrEnum):
    WRITTEN = auto()
    """The agent has edited the file, and git has not been asked about it since."""
    UNCOMMITTED = auto()
    VANISHED = auto()
    """The edit has gone, and its owner has yet to hear of that."""
    AWAY = auto()
    """The edit has gone, and may come back, as from a stash."""
    COMMITTED = auto()


class NoCopy(StrEnum):
    """Why a mark has no copy."""

    NO_TEAMMATE = auto()
    IGNORED = auto()
    IMPOSSIBLE = auto()
    """The file is too large or is a link, or the copy could not be written."""
    NOT_NEEDED = auto()
    """The edit was a deletion, is committed, or has been set aside already."""


class Mark(NamedTuple):
    key: str
    """The path as the checkout's disk compares it."""
    path: str
    head: str
    """The commit that was checked out at the agent's last edit."""
    stamp: tuple[int, int]
    """That of the file when it was last looked at."""
    edited_at: float
    state: State = State.WRITTEN
    copy: str = NoCopy.NO_TEAMMATE
    """The name of the file that holds the result of the edit, or a `NoCopy`."""
    vanished_at: float = 0
    moved_from: str = ""
    earlier: str = ""
    """The checksums of its last few copies before this one, with spaces between."""
    has_a_remnant: bool = False
    """Whether some of an edit that has vanished is still in the file."""
    has_drifted: bool = False
    """Whether the file differs from its copy, as after someone else's formatter."""
    reported: float = 0
    """The `vanished_at` of a loss that the person has been told of."""

    @property
    def base(self) -> str:
        """Git's name for the version that the edit started from, or nothing before the first commit."""
        return self.head and f"{self.head}:{self.moved_from or self.path}"

    @property
    def stands(self) -> bool:
        return self.state is State.UNCOMMITTED or self.state is State.WRITTEN

    @property
    def has_copy(self) -> bool:
        return "-" in self.copy

    @property
    def is_watched(self) -> bool:
        return self.has_copy or self.copy == NoCopy.IMPOSSIBLE


class Heading(NamedTuple):
    owner: Party
    checkout: Checkout
    alive_at: float
    """When its agent was last seen to live, by a hook that wrote here or by the mailman."""
    rested_at: float = 0
    """When its agent last ended a turn."""
    head: str = ""
    branch: str = ""
    ignore_rules: str = ""
    """This and the two before it are as they were at the last look."""
    is_watched: bool = False
    lacks_copies: bool = False
    checksum: int = 0
    """That of the lines below it."""


_STATES = {each.value: each for each in State}


def _line(record: object) -> bytes:
    return text.encode(_ENCODER.encode(record))


@lru_cache(maxsize=3)  # one hook reads a ledger several times
def _parsed(written: bytes) -> dict[Mark, bytes]:
    """Return each mark with its line."""
    lines = written.split(b"\n")[1:-1]
    rows = zip(json.loads(b"[%b]" % b",".join(lines)), lines, strict=True)
    return {
        Mark(key, path, head, tuple(stamp), edited_at, _STATES[state], *rest): line
        for (key, path, head, stamp, edited_at, state, *rest), line in rows
    }


class Ledger:
    def __init__(self, store: Store, heading: Heading, lines: bytes | None = None) -> None:
        """With no lines it is a new one."""
        self._store = store
        self._lines = lines or b""
        self._saved = None if lines is None else heading
        self.heading = heading
        self.owner, self.checkout = heading.owner, heading.checkout
        self.file = _file_name(self.owner.token, self.checkout)

    @cached_property
    def _as_written(self) -> dict[Mark, bytes]:
        """Damaged lines give none. The checksum vouches for their types, which would take long to check."""
        return _parsed(self._lines) if self._saved and self._saved.checksum == zlib.crc32(self._lines) else {}

    @cached_property
    def marks(self) -> dict[str, Mark]:
        """By their keys."""
        return {each.key: each for each in self._as_written}

    @property
    def is_empty(self) -> bool:
        """Whether it had no mark when it was read, which takes no parsing."""
        return not self._lines.strip()

    def standing(self) -> list[Mark]:
        return [each for each in self.marks.values() if each.stands]

    def has_lapsed(self, team: Teammates) -> bool:
        return self._store.clock.time() - self.heading.alive_at > A_WEEK and not team.live(self.owner.token)

    def save(self) -> None:
        """Write what has changed. The caller holds the checkout's lock."""
        marks, known = self.marks.values(), self._as_written
        lines = b"\n".join([b"", *(known.get(each) or _line(each) for each in marks), b""])
        self.heading = self.heading._replace(
            is_watched=any(each.is_watched for each in marks),
            lacks_copies=any(each.copy == NoCopy.NO_TEAMMATE and each.stands for each in marks),
            checksum=zlib.crc32(lines),
        )
        if (self.heading, lines) != (self._saved, self._lines):
            path = os.path.join(self._store.folder(FOLDER, "marks"), self.file)
            self._store.replace(path, _line(self.heading) + lines, durable=False)
            self._saved, self._lines = self.heading, lines

    def remove(self) -> None:
        files.remove(self._store.path(FOLDER, "marks", self.file))


class Owned(NamedTuple):
    """A mark, with whose it is and where."""

    owner: Party
    checkout: Checkout
    mark: Mark


def _file_name(token: str, checkout: Checkout) -> str:
    return f"{token}-{checkout.id}{ENDING}"


def file_names(store: Store) -> list[str]:
    return sorted(each for each in files.names_in(store.path(FOLDER, "marks")) if each.endswith(ENDING))


def load(store: Store, name: str, mentioning: Sequence[bytes] | None = None) -> Ledger | None:
    """A ledger is not synced, so a loss of power may leave one empty."""
    data = files.read_if_there(store.path(FOLDER, "marks", name), _LARGEST) or b""
    if mentioning is not None and not any(each in data for each in mentioning):
        return None
    first, newline, rest = data.partition(b"\n")
    heading = typed.decode(Heading, first)
    return heading and Ledger(store, heading, newline + rest)


def _select(store: Store, names: list[str]) -> list[Ledger]:
    return list(filter(None, (load(store, each) for each in names)))


def every(store: Store) -> list[Ledger]:
    return _select(store, file_names(store))


def of_agent(store: Store, token: str) -> list[Ledger]:
    return _select(store, [each for each in file_names(store) if each.startswith(f"{token}-")])


def of_others(store: Store, token: str) -> list[Ledger]:
    return _select(store, [each for each in file_names(store) if not each.startswith(f"{token}-")])


def of_the_ended(store: Store, team: Teammates) -> list[Ledger]:
    return _select(store, [each for each in file_names(store) if not team.live(each.partition("-")[0])])


def exists(store: Store, token: str, checkout: Checkout) -> bool:
    return os.path.lexists(store.path(FOLDER, "marks", _file_name(token, checkout)))


def are_in_several_checkouts(store: Store) -> bool:
    return len({each.partition("-")[2] for each in file_names(store)}) > 1


def has_others(store: Store, token: str) -> bool:
    return any(not each.startswith(f"{token}-") for each in file_names(store))


def checkouts_in_use(store: Store) -> list[Checkout]:
    """Return each checkout that has a ledger."""
    one_of_each = {name.partition("-")[2]: name for name in file_names(store)}
    return [each.checkout for each in _select(store, list(one_of_each.values()))]


def of_others_on(store: Store, token: str, checkout: Checkout, paths: Sequence[str]) -> Iterator[Ledger]:
    """Yield the other sessions' ledgers of a checkout that may have a mark on one of these paths, or below it."""
    ending = f"-{checkout.id}{ENDING}"
    starts = [b"\n[" + _line(checkout.key(each))[:-1] for each in (paths if len(paths) <= _FEW else [""])]
    for name in file_names(store) if paths else ():
        if name.endswith(ending) and not name.startswith(f"{token}-") and (ledger := load(store, name, starts)):
            yield ledger


def of_teammates(store: Store, team: Teammates, token: str, checkout: Checkout, paths: Sequence[str]) -> list[Ledger]:
    """Return those of them that count against this session."""
    found = of_others_on(store, token, checkout, paths)
    return [each for each in found if not (each.has_lapsed(team) or team.is_own(each.owner, token))]


@contextmanager
def editing(store: Store, ledgers: Sequence[Ledger]) -> Iterator[list[Ledger]]:
    """Yield the present state of these ledgers, which are of one checkout, under its lock, and then save them."""
    with store.lock(f"marks-{ledgers[0].checkout.id}", transient=True):
        present = [each for each in (load(store, each.file) for each in ledgers) if each]
        yield present
        for each in present:
            each.save()


@contextmanager
def editing_own(store: Store, owner: Party, checkout: Checkout) -> Iterator[Ledger]:
    """Likewise for one live agent's ledger, which is made if need be."""
    new = Ledger(store, Heading(owner, checkout, store.clock.time()))
    with editing(store, [new]) as present:
        present += [] if present else [new]
        present[0].heading = present[0].heading._replace(alive_at=store.clock.time())
        yield present[0]
