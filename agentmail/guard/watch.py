"""Looking after an agent's own edits at each of its hooks, and telling it of those that have vanished."""

from functools import partial

from agentmail import text
from agentmail.guard import copies, faults, loss_news, marks, notices, review, stashes
from agentmail.guard.blame import Blame
from agentmail.guard.calls import Call, Journal
from agentmail.guard.checkouts import Checkout
from agentmail.guard.copies import Copies
from agentmail.guard.marks import Ledger, Mark, NoCopy, State
from agentmail.guard.teammates import Party, Teammates, listed
from agentmail.guard.verdict import Actor
from agentmail.store import git_head, location
from agentmail.store.store import Store

_MOST_COMMITTED_AT_ONCE = 1000
_FEW = 100
"""Of more losses at once, the stash is not searched only to word their notice."""


class Watch:
    def __init__(self, store: Store, actor: Actor, team: Teammates) -> None:
        self._store, self._actor, self._team = store, actor, team
        self._party = Party(actor.name, actor.token, store.clock.time())
        self._journal = Journal(store, actor.token)
        self._blame = Blame(store, team, actor.token)

    def begin_command(self, line: str) -> None:
        self._journal.begin(line)

    def end_command(self, line: str, took: float) -> Call:
        call = self._journal.end(line, took)
        self._blame = Blame(self._store, self._team, self._actor.token, call, line)
        self.look()
        self._look_after_the_ended(call)
        return call

    def _look_after_the_ended(self, call: Call) -> None:
        """An owner that has ended cannot be told what this command has taken, so its runner and the person are."""
        store, team, cause = self._store, self._team, f"during a command of {self._actor.name}"
        left = marks.of_the_ended(store, team)
        for news in loss_news.tell_person(store, team, left, cause, (call.began, call.ended)):
            notices.leave(store, self._actor.token, news)

    def forget_unfinished_commands(self) -> None:
        self._journal.give_up_the_unfinished()

    def look(self) -> None:
        """Leave a notice of each loss, and of a branch that was switched under the agent's edits."""
        for ledger in marks.of_agent(self._store, self._actor.token):
            self._look_at(ledger)
        for entry in stashes.gone(self._store):
            self._tell_of_stash(entry)

    def _tell_of_stash(self, entry: stashes.Gone) -> None:
        """Of an entry whose owner has ended, the person and whoever took it are told."""
        store, team, blame, moment = self._store, self._team, self._blame, entry.moment
        if team.is_own(entry.owner, self._actor.token):
            if blame.may_be_of_a_running_command(moment):
                return
            if not blame.has_used_the_stash(moment):
                notices.leave(store, self._actor.token, loss_news.of_stash(entry.commit, "you", blame.culprit(moment)))
        elif not team.live(entry.owner.token) and blame.has_used_the_stash(moment):
            news = loss_news.of_stash(entry.commit, team.described(entry.owner), self._actor.name)
            notices.leave(store, self._actor.token, news)
            faults.mail_the_person(store, news, about=news)
        else:
            return
        stashes.forget(store, entry.commit)

    def _look_at(self, stale: Ledger) -> None:
        store, checkout, before = self._store, stale.checkout, stale.heading
        is_own = partial(self._blame.is_own, checkout, before.head)
        for ledger in review.update(store, self._team, [stale], is_thorough=False, is_own_change=is_own):
            head = ledger.heading.head
            branch = git_head.branch(checkout.root) if checkout.is_in_git else before.branch
            has_losses = any(each.state is State.VANISHED for each in ledger.marks.values())
            if has_losses or (head, branch) != (before.head, before.branch):
                with marks.editing_own(store, self._party, checkout) as present:
                    self._tell_of_losses(present, is_own)
                    self._follow_the_branch(present, branch)
                    self._note_commits(present, before.head, head)

    def _tell_of_losses(self, ledger: Ledger, is_own: review.IsOwnChange) -> None:
        """A loss that a running command of its own may explain waits for that command's end, which has its text."""
        blame = self._blame
        vanished = [each for each in ledger.marks.values() if each.state is State.VANISHED]
        vanished = [each for each in vanished if not blame.may_be_of_a_running_command(each.vanished_at)]
        in_doubt = [each for each in vanished if len(vanished) <= _FEW or blame.may_be_own(each.vanished_at)]
        stashed = stashes.holding(self._store, ledger, in_doubt)
        lost: dict[str, list[Mark]] = {}
        own_entries = set()
        for mark in vanished:
            ledger.marks[mark.key] = mark._replace(state=State.AWAY)
            if mark.key in stashed and blame.may_be_own(mark.vanished_at):
                own_entries.add(stashed[mark.key])
            elif not is_own(mark.path, mark.vanished_at):
                lost.setdefault(blame.culprit(mark.vanished_at), []).append(mark)
        for commit in own_entries:
            stashes.record(self._store, self._party, ledger.checkout, commit)
        for culprit, marked in lost.items():
            cause = f"during a command of {culprit}" if culprit else ""
            is_stashed = all(each.key in stashed for each in marked)
            loss_news.tell_owner(self._store, ledger, marked, cause, is_stashed=is_stashed)
        for mark in vanished:
            if mark.has_a_remnant and (content := copies.of_file(ledger.checkout, mark.path)):
                remnant = mark._replace(state=State.WRITTEN, has_a_remnant=False)
                ledger.marks[mark.key] = Copies(self._store).keep(remnant, content)._replace(earlier="")

    def _follow_the_branch(self, ledger: Ledger, branch: str) -> None:
        """A commit or a rebase moves a detached head, whose name is the start of its id, and that is no switch."""
        old, ledger.heading = ledger.heading.branch, ledger.heading._replace(branch=branch)
        is_detached = git_head.commit(ledger.checkout.root).startswith(branch)
        if old in ("", branch) or is_detached or not ledger.standing() or self._has_moved_head(ledger.checkout):
            return
        news = (
            f"The branch of {ledger.checkout.root} has changed from {old} to {branch}, under your edits in "
            f"{listed([each.path for each in ledger.standing()])}. A commit would now go to {branch}."
        )
        notices.leave(self._store, self._actor.token, text.one_line(news))

    def _has_moved_head(self, checkout: Checkout) -> bool:
        """Tell whether the agent's own command has switched the branch."""
        folders = location.git_folders(checkout.root)
        moment = checkout._replace(root=folders.private).changed_at("HEAD") if folders else 0
        return self._blame.may_be_own(moment) or self._blame.may_be_of_a_running_command(moment)

    def _note_commits(self, ledger: Ledger, old: str, new: str) -> None:
        """Count as the agent's the files of commits that were made during its command, however it changed them."""
        ledger.heading = ledger.heading._replace(head=new)
        for path in list(self._blame.committed(ledger.checkout, old))[:_MOST_COMMITTED_AT_ONCE]:
            key, now = ledger.checkout.key(path), self._store.clock.time()
            if key not in ledger.marks or not (ledger.marks[key].stands or ledger.marks[key].has_copy):
                stamp = ledger.checkout.stamp(path)
                ledger.marks[key] = Mark(key, path, old, stamp, now, State.COMMITTED, NoCopy.NOT_NEEDED)
