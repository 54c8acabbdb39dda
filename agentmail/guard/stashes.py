"""Whose each entry of the stash is, and which edits it holds. All worktrees of a repository share one stash."""

import os
import re
from typing import NamedTuple

from agentmail.guard import FOLDER, marks
from agentmail.guard.checkouts import Checkout
from agentmail.guard.git import Git
from agentmail.guard.marks import Ledger, Mark
from agentmail.guard.teammates import Party, Teammates
from agentmail.store import git_head, location
from agentmail.store.store import Store
from agentmail.system import typed

_DETACHED = "(no branch)"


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


def _log_of(checkout: Checkout) -> str:
    """Return the file that lists the entries, or the folder of git's reftable format. Outside git it is empty."""
    if (folders := location.git_folders(checkout.root)) is None:
        return ""
    reftable = os.path.join(folders.common, "reftable")
    return reftable if os.path.isdir(reftable) else os.path.join(folders.common, "logs", "refs", "stash")


def changed_at(checkout: Checkout) -> float:
    folder, name = os.path.split(_log_of(checkout))
    return checkout._replace(root=folder).changed_at(name)


def gone(store: Store, checkout: Checkout, commits: set[str]) -> set[str]:
    """Return those of these entries that have been popped or dropped."""
    log = _log_of(checkout) if commits else ""
    doubtful = commits - set(location.read_text(log).split()) if log else set()
    return doubtful - {each.commit for each in _listed(store, Git(checkout.root))} if doubtful else set()


def holding(store: Store, ledger: Ledger, vanished: list[Mark]) -> dict[str, str]:
    """Return the commit of the newest entry that holds each of these edits, by the key of its mark."""
    checkout, edited_at = ledger.checkout, {each.key: int(each.edited_at) for each in vanished if each.has_copy}
    if not (edited_at and os.path.exists(_log_of(checkout))):
        return {}
    git, found = Git(checkout.root), dict[str, str]()
    branches, earliest = (ledger.heading.branch, git_head.branch(checkout.root), _DETACHED), min(edited_at.values())
    for entry in (each for each in _listed(store, git) if each.made_at >= earliest and each.branch in branches):
        untracked = git.history("-1", f"{entry.commit}^3", "--") if git.commit(f"{entry.commit}^3") else []
        for key in (checkout.key(each.path) for each in git.changes(f"{entry.commit}^", entry.commit) + untracked):
            if key in edited_at and entry.made_at >= edited_at[key]:
                found.setdefault(key, entry.commit)
    return found


def claim(store: Store, owner: Party, checkout: Checkout, since: float) -> None:
    """Record as an agent's the entries that were made on its branch during its command."""
    branch = git_head.branch(checkout.root)
    for each in _listed(store, Git(checkout.root)):
        if each.owner is None and each.made_at >= int(since) and each.branch in (branch, _DETACHED):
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
