"""Each agent's files and collisions, for the person in charge."""

from itertools import permutations
from typing import NamedTuple

from agentmail.errors import AgentmailError, explain
from agentmail.guard import clashes, marks, reserving, review
from agentmail.guard.clashes import Conflict
from agentmail.guard.marks import Owned
from agentmail.guard.teammates import Teammates
from agentmail.store import names, settings
from agentmail.store.store import Store
from agentmail.team.board import Board

_KEPT_FOR = 3


class Work(NamedTuple):
    files: list[str]
    """The paths that hold its uncommitted edits."""
    reserved: list[str]
    collisions: list[dict[str, str]]
    """Each has a `file`, and `with` whom."""


def no_work() -> Work:
    return Work([], [], [])


class Overview:
    """Adds the agents' work to a board. A look may start git, so one serves for a few seconds."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._work: dict[str, Work] = {}
        self._looked_at = float("-inf")

    def added_to(self, board: Board) -> Board:
        if self._store.clock.monotonic() - self._looked_at >= _KEPT_FOR:
            self._work = look(self._store)
            self._looked_at = self._store.clock.monotonic()
        rows = []
        for row in board.agents:
            files, reserved, collisions = self._work.get(names.key(row.name), no_work())
            rows.append(row._replace(files=tuple(files), reserved=tuple(reserved), collisions=tuple(collisions)))
        return board._replace(agents=rows)


def look(store: Store) -> dict[str, Work]:
    """Return the work of each agent that has any, by the key of its name. A fault is a warning."""
    found: dict[str, Work] = {}
    try:
        if store.is_local() and settings.guard(store) != "off":
            for each in reserving.listing(store):
                found.setdefault(names.key(each["holder"]), no_work()).reserved.append(each["pattern"])
            _add_marks(store, found)
    except (AgentmailError, OSError) as error:
        store.warn(f"cannot tell which files the agents have: {explain(error)}")
    return {key: work for key, work in found.items() if any(work)}


def _add_marks(store: Store, found: dict[str, Work]) -> None:
    team = Teammates(store)
    ledgers = [each for each in marks.every(store) if not each.has_lapsed(team)]
    called = {each.owner.token: team.name_of(each.owner) for each in ledgers}
    work = {token: found.setdefault(names.key(name), no_work()) for token, name in called.items()}
    by_file: dict[tuple[str, str], list[Owned]] = {}
    for each in sorted(review.standing(store, team, ledgers), key=lambda each: each.mark.path):
        by_file.setdefault((each.checkout.root, each.mark.key), []).append(each)
        work[each.owner.token].files.append(each.mark.path)
    shared = [
        Conflict(own.mark.path, own.owner, other.owner)
        for each in by_file.values()
        for own, other in permutations(each, 2)
    ]
    for path, own, other in [*shared, *clashes.look(store, team)]:
        if own.token in work and team.name_of(own) != team.name_of(other):
            work[own.token].collisions.append({"file": path, "with": team.name_of(other)})
