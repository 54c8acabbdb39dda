"""The worktrees in which agents have work, and which files each has changed but not committed."""

from functools import cached_property

from agentmail.guard import FOLDER, marks
from agentmail.guard.checkouts import Checkout
from agentmail.guard.git import IGNORED, Git, literally
from agentmail.guard.marks import Ledger, Mark, State
from agentmail.guard.teammates import Party, Teammates
from agentmail.store import git_head
from agentmail.store.store import Store
from agentmail.system import typed


class Worktree:
    def __init__(self, store: Store, team: Teammates, checkout: Checkout, ledgers: list[Ledger]) -> None:
        self._store, self._team = store, team
        self._ledgers = ledgers
        self._record = (FOLDER, "worktrees", checkout.id)
        self._is_linked = checkout.is_linked
        self.checkout = checkout
        self.tokens = [each.owner.token for each in ledgers]
        self.head = git_head.commit(checkout.root)

    @cached_property
    def git(self) -> Git:
        return Git(self.checkout.root)

    @cached_property
    def uncommitted(self) -> set[str]:
        """The paths that git listed when it was last asked, and those that agents have edited since."""
        listed = typed.load(list[str], self._store.path(*self._record), 2**26)
        written = {mark.path for each in self._ledgers for mark in each.standing() if mark.copy != marks.NoCopy.IGNORED}
        return written.union(self.ask_git() if listed is None else listed)

    def ask_git(self) -> list[str]:
        status = self._team.statuses.get(self.checkout)
        status = self.git.status([], ignored=False) if status is None else status
        listed = sorted(path for path, letters in status.items() if letters != IGNORED and not path.endswith("/"))
        self._store.save(self._record, listed)
        return listed

    @cached_property
    def _committed_here(self) -> set[str]:
        """The paths that its commits have changed, beyond those that it has from the main worktree's branch."""
        base = self.git.answer("merge-base", "main-worktree/HEAD", self.head)
        return {each.path for each in self.git.changes(base, self.head)} if base else set()

    def owners(self, path: str, base: str) -> list[Party]:
        """Return the agents whose change of this file it is.

        What none has marked is the work of all in a linked worktree, and the person's in the main one.
        """
        found = ((each.owner, each.marks.get(self.checkout.key(path))) for each in self._ledgers)
        marked = [owner for owner, mark in found if mark and (mark.stands or self._is_unmerged(mark, base))]
        if not marked and self._is_linked and (path in self.uncommitted or path in self._committed_here):
            return [each.owner for each in self._ledgers]
        return marked

    def _is_unmerged(self, mark: Mark, base: str) -> bool:
        """Tell whether a mark's commit is later than the base that two worktrees share."""
        if mark.state is not State.COMMITTED:
            return False
        if base in ("", mark.head) or not mark.head:
            return True
        return not self.git.history("-1", base, f"^{mark.head}", "--", *literally([mark.path]))

    @property
    def has_work(self) -> bool:
        return self._is_linked or not all(each.is_empty for each in self._ledgers)


def in_use(store: Store, team: Teammates) -> list[Worktree]:
    ledgers: dict[Checkout, list[Ledger]] = {}
    for each in marks.every(store):
        if not each.has_lapsed(team):
            ledgers.setdefault(each.checkout, []).append(each)
    found = [Worktree(store, team, checkout, own) for checkout, own in ledgers.items() if checkout.is_in_git]
    return sorted((each for each in found if each.head and each.has_work), key=lambda each: each.checkout.id)
