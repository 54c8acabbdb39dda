"""Whose each entry of the stash is. All worktrees of a repository share one stash."""

import re
from typing import NamedTuple

from agentmail.guard import FOLDER, marks
from agentmail.guard.checkouts import Checkout
from agentmail.guard.git import Git
from agentmail.guard.teammates import Party, Teammates
from agentmail.store import git_head
from agentmail.store.store import Store
from agentmail.system import typed


class Entry(NamedTuple):
    name: str
    """Such as `stash@{0}`."""
    commit: str
    made_at: int
    branch: str
    owner: Party | None


def _listed(store: Store, git: Git) -> list[Entry]:
    lines = git.answer("log", "--walk-reflogs", "--format=%H %ct %gs", "refs/stash", "--").splitlines()
    entries = []
    for number, line in enumerate(lines):
        if found := re.match(r"(\w+) (\d+) (?:(?:WIP on|On) ([^:]*):)?", line):
            owner = typed.load(Party, store.path(FOLDER, "stashes", found[1]))
            entries.append(Entry(f"stash@{{{number}}}", found[1], int(found[2]), found[3] or "", owner))
    return entries


def claim(store: Store, owner: Party, checkout: Checkout, since: float) -> None:
    """Record as an agent's the entries that were made on its branch during its command."""
    branch = git_head.branch(checkout.root)
    for each in _listed(store, Git(checkout.root)):
        if each.owner is None and each.made_at >= int(since) and each.branch in (branch, "(no branch)"):
            store.save([FOLDER, "stashes", each.commit], owner)


def with_owners(store: Store, team: Teammates, checkout: Checkout) -> list[Entry]:
    """Return the entries. One that nobody has claimed belongs to whoever works on its branch in another worktree."""
    others = [each for each in marks.every(store) if each.checkout != checkout and not each.has_lapsed(team)]
    alike = [each for each in others if each.checkout.repository == checkout.repository and each.checkout.is_in_git]
    by_branch = {git_head.branch(each.checkout.root): each.owner for each in alike}
    entries = _listed(store, Git(checkout.root))
    return [each._replace(owner=each.owner or by_branch.get(each.branch)) for each in entries]


def chosen(entries: list[Entry], written: str) -> list[Entry]:
    """Return those that a command's argument stands for. With none it is all of them."""
    name = f"stash@{{{written}}}" if written.isdecimal() else written.removeprefix("refs/")
    name = "stash@{0}" if name == "stash" or "\0" in name else name
    return [each for each in entries if name in ("", each.name)]
