"""What git knows of some marked files. It is asked once for all of them, and only for what is needed."""

from functools import cached_property

from agentmail.guard import checkouts
from agentmail.guard.checkouts import MISSING, Checkout, Stamp
from agentmail.guard.git import IGNORED, UNTRACKED, Git, literally
from agentmail.guard.marks import Mark
from agentmail.guard.teammates import Teammates
from agentmail.store import location
from agentmail.store.store import Store

_CLOCKS_DIFFER_BY = 60


class GitFacts:
    def __init__(self, store: Store, team: Teammates, checkout: Checkout, stamps: dict[Mark, Stamp]) -> None:
        self._team, self._checkout = team, checkout
        self._changed = [mark for mark, stamp in stamps.items() if stamp != mark.stamp]
        self._is_in_git = checkout.is_in_git
        self._since: dict[str, set[str]] = {}
        # A file that has gone may have been moved anywhere.
        self._any_has_gone = any(stamps[each] == MISSING and each.stands for each in self._changed)
        paths = [] if self._any_has_gone else sorted({each.path for each in stamps})
        self._pathspecs = literally(paths, is_case_blind=checkout.is_case_blind)
        # The commits of a worktree that has been removed are still in its repository.
        roots = [checkout.root, *(() if checkout.repository else store.location.projects)]
        self._repository = next(filter(location.git_folders, roots), "")

    @cached_property
    def _git(self) -> Git:
        return Git(self._repository)

    @cached_property
    def _status(self) -> dict[str, str]:
        listed = self._git.status(self._pathspecs, ignored=True) if self._is_in_git else {}
        if not self._pathspecs:
            self._team.statuses[self._checkout] = listed
        return {path.rstrip("/"): letters for path, letters in listed.items()}

    @cached_property
    def _letters(self) -> dict[str, str]:
        return {self._checkout.key(path): letters for path, letters in self._status.items()}

    def letters(self, mark: Mark, stamp: Stamp) -> str:
        """Return those of `git status`, or none for a file that is as HEAD has it."""
        if not self._is_in_git:
            return "" if stamp == MISSING else UNTRACKED
        if mark.key in self._letters:
            return self._letters[mark.key]
        return IGNORED if IGNORED in map(self._letters.get, checkouts.folders_above(mark.key)) else ""

    @cached_property
    def _history(self) -> dict[tuple[str, str], list[str]]:
        """The ids of the contents that files have been committed with, by a mark's commit and a file's key."""
        found: dict[tuple[str, str], list[str]] = {}
        for head in {each.head for each in self._changed} if self._repository else ():
            since = min(each.edited_at for each in self._changed) - _CLOCKS_DIFFER_BY
            recent = ["--branches", "--remotes", "--tags", f"--since=@{since:.0f} +0000"]
            for selection in (["HEAD"], recent):
                for path, blob in self._git.history(
                    *selection, *([f"^{head}"] if head else []), "--", *self._pathspecs
                ):
                    found.setdefault((head, self._checkout.key(path)), []).append(blob)
        return found

    @cached_property
    def _blobs(self) -> dict[str, bytes]:
        watched = [each for each in self._changed if each.has_copy and self._repository]
        later = [blob for each in watched for blob in self._history.get((each.head, each.key), ()) if blob]
        return self._git.blobs([*later, *(each.base for each in watched if each.base)]) if watched else {}

    def base(self, mark: Mark) -> bytes:
        return self._blobs.get(mark.base, b"")

    def changed_since(self, old_head: str) -> set[str]:
        """Return the keys of the files that HEAD has otherwise than that commit."""
        if old_head not in self._since:
            changes = Git(self._checkout.root).changes(old_head, "HEAD")
            self._since[old_head] = {self._checkout.key(each.path) for each in changes}
        return self._since[old_head]

    def was_committed(self, mark: Mark) -> bool:
        return (mark.head, mark.key) in self._history

    def committed_versions(self, mark: Mark) -> list[bytes]:
        return [self._blobs[each] for each in self._history.get((mark.head, mark.key), ()) if each in self._blobs]

    @cached_property
    def _by_stamp(self) -> dict[Stamp, list[str]]:
        found: dict[Stamp, list[str]] = {}
        for path in dict.fromkeys([*self._status, *(path for _, path in self._history)]):
            found.setdefault(self._checkout.stamp(path), []).append(path)
        return found

    def with_stamp(self, stamp: Stamp) -> list[str]:
        """Return the changed files that have this stamp, which a move keeps."""
        return self._by_stamp.get(stamp, []) if stamp != MISSING else []
