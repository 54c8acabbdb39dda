"""Whose each entry of the stash is, and which edits it holds. All worktrees of a repository share one stash."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from agentmail.guard import FOLDER, marks
from agentmail.guard.checkouts import Checkout
from agentmail.guard.git import Git
from agentmail.guard.marks import Ledger, Mark
from agentmail.guard.teammates import Party, Teammates
from agentmail.store import git_head, location
from agentmail.store.store import Store
from agentmail.system import files, typed

_CLAIMS = (FOLDER, "stashes")
_DETACHED = "(no branch)"
_REFTABLE = "reftable"


class _Claim(NamedTuple):
    owner: Party
    git_folder: str


class Gone(NamedTuple):
    commit: str
    owner: Party
    moment: float
    """When the stash last changed."""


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
            claim = typed.load(_Claim, store.path(*_CLAIMS, found[1]))
            owner = claim.owner if claim else None
            entries.append(Entry(f"stash@{{{number}}}", found[1], int(found[2]), found[3] or "", owner))
    return entries


def _log_in(git_folder: str) -> str:
    """Return the path in git's folder that lists the entries."""
    return _REFTABLE if os.path.isdir(os.path.join(git_folder, _REFTABLE)) else "logs/refs/stash"


def record(store: Store, owner: Party, checkout: Checkout, commit: str) -> None:
    if folders := location.git_folders(checkout.root):
        store.save([*_CLAIMS, commit], _Claim(owner, folders.common))


def forget(store: Store, commit: str) -> None:
    files.remove(store.path(*_CLAIMS, commit))


def gone(store: Store) -> Iterator[Gone]:
    """Yield the agents' entries that have been popped or dropped. Every hook asks, so git runs only if it must."""
    for commit in files.names_in(store.path(*_CLAIMS)):
        claim = typed.load(_Claim, store.path(*_CLAIMS, commit))
        if claim is None or not location.is_git_folder(claim.git_folder):
            continue
        folder, log = Checkout(claim.git_folder, "", False), _log_in(claim.git_folder)
        if log == _REFTABLE:
            stands = commit in (each.commit for each in _listed(store, Git(folder.root)))
        else:
            stands = commit.encode() in files.read_or_empty(folder.absolute(log), 2**26)
        if not stands:
            yield Gone(commit, claim.owner, folder.changed_at(log))


def holding(store: Store, ledger: Ledger, vanished: list[Mark]) -> dict[str, str]:
    """Return the commit of the newest entry that holds each of these edits, by the key of its mark."""
    checkout, edited_at = ledger.checkout, {each.key: int(each.edited_at) for each in vanished if each.has_copy}
    folders = location.git_folders(checkout.root) if edited_at else None
    if not (folders and os.path.exists(os.path.join(folders.common, _log_in(folders.common)))):
        return {}
    git, found = Git(checkout.root), dict[str, str]()
    branches, earliest = (ledger.heading.branch, git_head.branch(checkout.root), _DETACHED), min(edited_at.values())
    for entry in (each for each in _listed(store, git) if each.made_at >= earliest and each.branch in branches):
        untracked = git.history("-1", f"{entry.commit}^3", "--") if git.commit(f"{entry.commit}^3") else []
        for key in (checkout.key(each.path) for each in git.changes(f"{entry.commit}^", entry.commit) + untracked):
            if key in edited_at and entry.made_at >= edited_at[key]:
                found.setdefault(key, entry.commit)
    return found


def claim_new(store: Store, owner: Party, checkout: Checkout, since: float) -> None:
    """Record as an agent's the entries that were made on its branch during its command."""
    branch = git_head.branch(checkout.root)
    for each in _listed(store, Git(checkout.root)):
        if each.owner is None and each.made_at >= int(since) and each.branch in (branch, _DETACHED):
            record(store, owner, checkout, each.commit)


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
