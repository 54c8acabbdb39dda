"""Which marks still stand. One ends when its change is committed or reverted, and git is asked only when it matters."""

from collections.abc import Iterable

from agentmail.guard import marks
from agentmail.guard.checkouts import Checkout
from agentmail.guard.git import Git
from agentmail.guard.marks import Mark
from agentmail.store import git_head, location

_AT_ONCE = 100  # Windows limits a command line to 32,000 characters


def standing(candidates: Iterable[Mark]) -> list[Mark]:
    by_checkout: dict[Checkout, list[Mark]] = {}
    for mark in candidates:
        by_checkout.setdefault(mark.checkout, []).append(mark)
    return [mark for checkout, marked in by_checkout.items() for mark in _standing_in(checkout, marked)]


def _standing_in(checkout: Checkout, marked: list[Mark]) -> list[Mark]:
    if location.git_folders(checkout.root) is None:  # nothing is ever committed here, or the worktree has gone
        return [mark for mark in marked if marks.stamp_of(checkout.absolute(mark.path))]
    git = Git(checkout.root)
    magic = ":(literal,icase)" if checkout.is_case_blind else ":(literal)"
    pathspecs = sorted({magic + mark.path for mark in marked})
    dirty: set[str] = set()
    for start in range(0, len(pathspecs), _AT_ONCE):
        dirty.update(map(checkout.key, git.status(pathspecs[start : start + _AT_ONCE], ignored=True)))
    marked = [mark for mark in marked if checkout.key(mark.path) in dirty]
    # A file that was committed after the agent's edit, and has changed again since, holds someone else's work.
    head = git_head.commit(checkout.root)
    in_doubt = {each for each in marked if each.head != head and each.stamp != _stamp(each)}
    committed = {old: git.changed_since(old) for old in {each.head for each in in_doubt} if old}
    return [each for each in marked if each not in in_doubt or each.path not in committed.get(each.head, ())]


def _stamp(mark: Mark) -> str:
    return marks.stamp_of(mark.checkout.absolute(mark.path))
