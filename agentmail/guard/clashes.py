"""Telling agents in different worktrees, once, where their unmerged work clashes."""

from itertools import combinations, product
from typing import NamedTuple

from agentmail import text
from agentmail.guard import FOLDER, checkouts, notices, worktrees
from agentmail.guard.checkouts import Checkout
from agentmail.guard.comparison import Breakage, Comparison, Findings
from agentmail.guard.teammates import Party, Teammates, listed
from agentmail.guard.worktrees import Worktree
from agentmail.store.store import Store
from agentmail.system import typed

_MOST_BREAKAGES = 8


class Conflict(NamedTuple):
    path: str
    own: Party
    other: Party


class _Record(NamedTuple):
    findings: Findings
    told: list[str]
    """Who has been told what, for as long as it holds."""


def look(store: Store, team: Teammates, own: list[Checkout] | None = None, *, asks_git: bool = False) -> list[Conflict]:
    """Compare these checkouts, or all, with the other worktrees. Return each conflict once for each of its sides.

    With `asks_git` these checkouts are also searched for changes that no edit tool has made.
    """
    found = []
    sides = worktrees.in_use(store, team)
    pairs = [(first, second) for first, second in combinations(sides, 2) if _are_rivals(team, first, second)]
    pairs = [pair for pair in pairs if own is None or any(each.checkout in own for each in pair)]
    for side in {each for pair in pairs for each in pair if asks_git and each.checkout in (own or ())}:
        side.ask_git()
    for pair in pairs:
        found += _Pair(store, team, pair).look()
    return found


def _are_rivals(team: Teammates, first: Worktree, second: Worktree) -> bool:
    """Tell whether two worktrees of one repository have two agents between them, of whom one lives."""
    agents = {*first.tokens, *second.tokens}
    return first.checkout.repository == second.checkout.repository and len(agents) > 1 and any(map(team.live, agents))


class _Pair:
    def __init__(self, store: Store, team: Teammates, sides: tuple[Worktree, Worktree]) -> None:
        self._store, self._team, self._sides = store, team, sides
        self._name = "-".join(each.checkout.id for each in sides)
        self._base = ""
        self._told: set[str] = set()
        self._holds: set[str] = set()

    def look(self) -> list[Conflict]:
        store, parts = self._store, (FOLDER, "conflicts", self._name)
        with store.lock(f"pair-{self._name}", transient=True):
            before = typed.load(_Record, store.path(*parts), 2**27)
            self._told = set(before.told if before else ())
            comparison = Comparison(store, self._sides, before and before.findings)
            paths, self._base = comparison.conflicts(), comparison.findings.base
            conflicts = [each for sides in (self._sides, self._sides[::-1]) for each in self._tell_of(paths, *sides)]
            self._tell_of_breakages(comparison)
            after = _Record(comparison.findings, sorted(self._holds))
            if after != before:
                store.save(parts, after)
        return conflicts

    def _is_news(self, listener: Party, *what: str) -> bool:
        key = f"{listener.token} {checkouts.digest(*what)}"
        is_news = key not in self._told and key not in self._holds
        self._holds.add(key)
        return is_news and self._team.live(listener.token) is not None

    def _between(self, own: list[Party], others: list[Party]) -> list[tuple[Party, Party]]:
        """Pair the agents, and put teammates that live first. Nobody clashes with itself."""
        others = sorted(others, key=lambda each: not self._team.live(each.token))
        return [(first, second) for first, second in product(own, others) if not self._team.is_own(second, first.token)]

    def _tell_of(self, paths: list[str], ours: Worktree, theirs: Worktree) -> list[Conflict]:
        team, conflicts = self._team, []
        news: dict[tuple[Party, Party], list[str]] = {}
        for path in paths:
            for own, other in self._between(ours.owners(path, self._base), theirs.owners(path, self._base)):
                conflicts.append(Conflict(path, own, other))
                if self._is_news(own, path):
                    news.setdefault((own, other), []).append(path)
        for (own, other), fresh in news.items():
            line = (
                f"{team.described(other)} has also changed {listed(fresh)}, in the worktree {theirs.checkout.root}, "
                f"and git could not merge your two versions. Agree on who changes it: {team.how_to_ask_about(other)}."
            )
            notices.leave(self._store, own.token, text.one_line(line))
        return conflicts

    def _tell_of_breakages(self, comparison: Comparison) -> None:
        fresh = [
            (each, own, other)
            for each in comparison.breakages()
            for own, other in self._between(
                each.user.owners(each.used_in, self._base), each.changer.owners(each.path, self._base)
            )
            if self._is_news(own, each.path, *each.change)
        ]
        real = set(comparison.still_have_the_old_line([each for each, _, _ in fresh]))
        news: dict[Party, list[tuple[Breakage, Party]]] = {}
        for each, own, other in fresh:
            if each in real:
                news.setdefault(own, []).append((each, other))
        for own, found in news.items():
            for each, other in found[:_MOST_BREAKAGES]:
                notices.leave(self._store, own.token, self._worded(each, other))
            if more := [each.change.name for each, _ in found[_MOST_BREAKAGES:]]:
                notices.leave(self._store, own.token, f"The same goes for the definitions of {listed(more)}.")

    def _worded(self, found: Breakage, changer: Party) -> str:
        name, old, new = found.change
        what = f"changed the definition of {name} in {found.path}" if new else f"removed {name} from {found.path}"
        return text.one_line(
            f"{self._team.described(changer)} has {what}, in the worktree {found.changer.checkout.root}, and your new "
            f"lines in {found.used_in} use that name. It was «{old[:400]}»{new and f' and is now «{new[:400]}»'}. "
            f"They may break once both are merged. Ask with {self._team.how_to_ask_about(changer)}."
        )
