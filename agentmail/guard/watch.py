"""Looking after an agent's own edits at each of its hooks, and telling it of those that have vanished."""

import os
from functools import cached_property

from agentmail import text
from agentmail.guard import FOLDER, copies, faults, marks, notices, review
from agentmail.guard.calls import Call, Journal
from agentmail.guard.checkouts import MISSING, Checkout
from agentmail.guard.copies import Copies, Origin
from agentmail.guard.git import Git
from agentmail.guard.intent import Intent
from agentmail.guard.marks import Ledger, Mark, NoCopy, State
from agentmail.guard.teammates import Party, Teammates, listed
from agentmail.guard.verdict import Actor
from agentmail.store import git_head, location, names
from agentmail.store.store import Store
from agentmail.system import files

_MOST_COMMITTED_AT_ONCE = 1000
_ROOM_FOR_PATHS = 600  # a notice is cut at its end, where the command stands


class Watch:
    def __init__(self, store: Store, actor: Actor, team: Teammates) -> None:
        self._store, self._actor, self._team = store, actor, team
        self._party = Party(actor.name, actor.token, store.clock.time())
        self._journal = Journal(store, actor.token)
        self._ended: Call | None = None
        self._intent = Intent("")
        self._heads: dict[Checkout, str] = {}
        """Each checkout's commit at the look before this one."""
        self._commits: dict[Checkout, dict[str, str]] = {}
        self._culprits: dict[float, tuple[float, str]] = {}

    def begin_command(self, line: str) -> None:
        self._journal.begin(line)

    def end_command(self, line: str, took: float) -> Call:
        self._ended, self._intent = self._journal.end(line, took), Intent(line)
        self.look()
        self._look_after_the_ended(self._ended)
        return self._ended

    def _look_after_the_ended(self, call: Call) -> None:
        """An owner that has ended cannot be told what this command has taken, so its runner and the person are."""
        store, team = self._store, self._team
        left = [each for each in marks.of_the_ended(store, team) if each.heading.is_watched]
        for ledger in review.update(store, team, left, is_thorough=False):
            vanished = [each for each in ledger.marks.values() if each.state is State.VANISHED]
            if lost := [each for each in vanished if call.spans(each.vanished_at, call.ended)]:
                whose = f"The uncommitted edits of {team.described(ledger.owner)}"
                news = _of_loss(store, ledger, lost, whose, f"during a command of {self._actor.name}")
                notices.leave(store, self._actor.token, news)
                faults.mail_the_person(store, news, about=news)

    def forget_unfinished_commands(self) -> None:
        self._journal.give_up_the_unfinished()

    def look(self) -> None:
        """Leave a notice of each loss, and of a branch that was switched under the agent's edits."""
        for ledger in marks.of_agent(self._store, self._actor.token):
            self._look_at(ledger)

    def _look_at(self, stale: Ledger) -> None:
        store, checkout, before = self._store, stale.checkout, stale.heading
        self._heads[checkout] = before.head
        for ledger in review.update(store, self._team, [stale], is_thorough=False, is_own_change=self._is_own_change):
            head = ledger.heading.head
            branch = git_head.branch(checkout.root) if checkout.is_in_git else before.branch
            has_losses = any(each.state is State.VANISHED for each in ledger.marks.values())
            if has_losses or (head, branch) != (before.head, before.branch):
                with marks.editing_own(store, self._party, checkout) as present:
                    self._tell_of_losses(present)
                    self._follow_the_branch(present, branch)
                    self._note_commits(present, before.head, head)

    def _is_own_change(self, checkout: Checkout, path: str, moment: float) -> bool:
        """Tell whether the command that has just ended made the change which this file had at that moment."""
        call, now = self._ended, self._store.clock.time()
        if call is None or not call.spans(moment, now):
            return False
        if self._intent.names(path):
            return True
        if not self._is_likeliest([call], moment):
            return False
        return call.is_brief(now) or self._intent.discards(path) or path in self._committed(checkout)

    def _is_likeliest(self, calls: list[Call], moment: float) -> bool:
        """Where a teammate's command explains a change too, it is that of the one which began later."""
        own = [each.began for each in calls if each.explains(moment, self._store.clock.time())]
        return bool(own) and max(own) >= self._culprit(moment)[0]

    def _committed(self, checkout: Checkout) -> dict[str, str]:
        """Return the files of the commits that were made during the command which has just ended."""
        if self._ended and checkout not in self._commits:
            old, new = self._heads.get(checkout, ""), git_head.commit(checkout.root)
            selection = ("--no-merges", f"--since=@{int(self._ended.began)} +0000", new, f"^{old}", "--")
            self._commits[checkout] = dict(Git(checkout.root).history(*selection) if old and new and old != new else ())
        return self._commits.get(checkout, {})

    @cached_property
    def _running(self) -> list[Call]:
        return self._journal.running()

    @cached_property
    def _calls_of_others(self) -> list[tuple[str, Call]]:
        tokens = set(files.names_in(self._store.path(FOLDER, "calls"))) - {self._actor.token}
        named = {token: self._team.name(token) or "an agent that has ended" for token in tokens}
        return [(name, call) for token, name in named.items() for call in Journal(self._store, token).calls()]

    def _culprit(self, moment: float) -> tuple[float, str]:
        """Return the start and the agent of the latest command of a teammate that explains a change at this moment."""
        if moment not in self._culprits:
            now = self._store.clock.time()
            found = [(call.began, name) for name, call in self._calls_of_others if call.explains(moment, now)]
            self._culprits[moment] = max(found, default=(0, ""))
        return self._culprits[moment]

    def _tell_of_losses(self, ledger: Ledger) -> None:
        """A loss that a running command of its own may explain waits for that command's end, which has its text."""
        vanished = [each for each in ledger.marks.values() if each.state is State.VANISHED]
        vanished = [each for each in vanished if not self._is_likeliest(self._running, each.vanished_at)]
        lost: dict[str, list[Mark]] = {}
        for mark in vanished:
            ledger.marks[mark.key] = mark._replace(state=State.AWAY)
            if not self._is_own_change(ledger.checkout, mark.path, mark.vanished_at):
                lost.setdefault(self._culprit(mark.vanished_at)[1], []).append(mark)
        for culprit, marked in lost.items():
            cause = f"during a command of {culprit}" if culprit else ""
            tell_of_loss(self._store, ledger, marked, cause)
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
        moment = review.changed_at(checkout._replace(root=folders.private), "HEAD") if folders else 0
        return self._is_likeliest(list(filter(None, [self._ended, *self._running])), moment)

    def _note_commits(self, ledger: Ledger, old: str, new: str) -> None:
        """Count as the agent's the files of commits that were made during its command, however it changed them."""
        ledger.heading = ledger.heading._replace(head=new)
        for path in list(self._committed(ledger.checkout))[:_MOST_COMMITTED_AT_ONCE]:
            key, now = ledger.checkout.key(path), self._store.clock.time()
            if key not in ledger.marks or not (ledger.marks[key].stands or ledger.marks[key].has_copy):
                ledger.marks[key] = Mark(key, path, old, MISSING, now, State.COMMITTED, NoCopy.NOT_NEEDED)


def tell_of_loss(store: Store, ledger: Ledger, lost: list[Mark], cause: str) -> None:
    notices.leave(store, ledger.owner.token, _of_loss(store, ledger, lost, "Your uncommitted edits", cause))


def _of_loss(store: Store, ledger: Ledger, lost: list[Mark], whose: str, cause: str) -> str:
    """Set the copies of lost edits aside, and return the news. With no cause, the person may have meant it."""
    kept = Copies(store)
    contents = {each.path: each for each in lost if kept.has(each)}
    paths = listed(sorted(each.path for each in lost))[:_ROOM_FOR_PATHS]
    news = [f"{whose} in {paths} have vanished from {ledger.checkout.root}{cause and ' '}{cause}."]
    if not cause:
        news.append(f"No agent's command is known to have done it, and the person ({names.PERSON}) may have meant it.")
        news += ["Ask before you restore them."] if contents else ["Ask before you redo them."]
    if contents:
        origin = Origin(ledger.checkout.root, {each.path: each.base for each in lost}, ledger.heading.branch)
        folder = kept.set_aside(origin, contents)
        news.append(f"This brings them back: {how_to_recover(folder)}.")
    if uncopied := sorted(each.path for each in lost if each.path not in contents):
        news.append(f"There is no copy of {listed(uncopied)}.")
    return text.one_line(" ".join(news))


def how_to_recover(folder: str) -> str:
    """Single quotes and forward slashes suit both of the shells that agents have on Windows."""
    import shlex

    return f"`agentmail recover {shlex.quote(folder.replace(os.sep, '/'))}`"
