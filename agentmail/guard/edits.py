"""What happens before and after an agent edits files."""

from collections.abc import Sequence
from functools import cached_property

from agentmail import text
from agentmail.guard import checkouts, copies, loss_news, marks, notices, reservations, review, traces
from agentmail.guard.checkouts import Checkout, Place
from agentmail.guard.copies import Copies
from agentmail.guard.git import Git
from agentmail.guard.marks import Ledger, Mark, NoCopy, Owned, State
from agentmail.guard.reservations import Reservation
from agentmail.guard.teammates import Party, Teammates, how_to_ask
from agentmail.guard.tries import Try
from agentmail.guard.verdict import Actor, Verdict
from agentmail.store import git_head
from agentmail.store.store import Store

_LINES = 10


class Edit:
    def __init__(self, store: Store, actor: Actor, files: Sequence[str], team: Teammates | None = None) -> None:
        self._store = store
        self._actor = actor
        self._files = files
        self._team = team or Teammates(store)
        self._party = Party(actor.name, actor.token, store.clock.time())
        self.lacks_copies = False
        """Whether a file that `after` has marked is still without a copy."""

    @cached_property
    def paths(self) -> dict[Checkout, list[str]]:
        found: dict[Checkout, list[str]] = {}
        for place in dict.fromkeys(filter(None, (checkouts.place_of(self._store, each) for each in self._files))):
            found.setdefault(place.checkout, []).append(place.path)
        return found

    def before(self) -> Verdict:
        if (reserved := self.against_reservations()).text:
            return reserved
        lines = [line for checkout, paths in self.paths.items() for line in self._marked(checkout, paths)]
        return self._verdict(
            lines, "This edit is refused once. If it is needed now, read the file again and repeat the edit."
        )

    def against_reservations(self) -> Verdict:
        closing = "This edit is refused. You will get mail when the reservation ends, so do other work until then."
        return self._verdict(self._reserved(), closing)

    def _verdict(self, lines: list[str], closing: str) -> Verdict:
        refuses = bool(lines) and self._actor.may_be_refused
        return Verdict(" ".join([*lines[:_LINES], closing] if refuses else lines[:_LINES]), refuses)

    def _reserved(self) -> list[str]:
        store, team = self._store, self._team
        table = reservations.load(store)
        places = [place for file in self._files for place in checkouts.names_of(store, file)] if table else []
        covered = {each.id: place for each in table for place in places if each.covers(place)}
        theirs = [each for each in table if each.id in covered and not each.holder.is_same(self._party, store, team)]
        held = reservations.standing(store, theirs, team)
        if held and self._actor.may_be_refused:
            held = self._await_end(held)
        lines = []
        for each in held:
            holder = each.holder.present_name(store, team)
            path = text.one_line(covered[each.id].path)
            lines.append(f"{path} is not yours to edit: {each.described(holder)}. Ask with {how_to_ask(holder)}.")
        return lines

    def _await_end(self, held: list[Reservation]) -> list[Reservation]:
        """Ask for mail at the end of these reservations. Return those that have not ended meanwhile."""
        ids, team = {each.id for each in held}, Teammates(self._store)
        with reservations.editing(self._store, team) as table:
            held = [each for each in table if each.id in ids]
            for each in held:
                reservations.note_refusal(self._store, each, self._party, team)
        return held

    def _theirs(self, checkout: Checkout, paths: list[str]) -> list[Ledger]:
        return marks.of_teammates(self._store, self._team, self._actor.token, checkout, paths)

    def _try(self, theirs: Owned) -> Try:
        owner, checkout, mark = theirs
        return Try(self._store, self._actor.token, self._actor.call, owner.token, checkout.id, mark.key, mark.head)

    def _marked(self, checkout: Checkout, paths: list[str]) -> list[str]:
        store, team, keys = self._store, self._team, set(map(checkout.key, paths))
        ledgers = [each for each in self._theirs(checkout, paths) if not keys.isdisjoint(each.marks)]
        if not ledgers:
            return []
        own = [each for each in marks.of_agent(store, self._actor.token) if each.checkout == checkout]
        standing = [each for each in review.standing(store, team, ledgers + own) if each.mark.key in keys]
        shared = {each.mark.key for each in standing if each.owner.token == self._actor.token}  # and both know it
        return [
            f"{team.described(each.owner)} has uncommitted edits in {text.one_line(each.mark.path)}. "
            f"Ask before you change it: {team.how_to_ask_about(each.owner)}."
            for each in standing
            if each.mark.key not in shared and not self._try(each).is_repeated()
        ]

    def after(self) -> Verdict:
        lines = []
        for checkout, paths in self.paths.items():
            first = self._mark(checkout, paths)
            keys = set(map(checkout.key, paths))
            theirs = [each for each in self._theirs(checkout, paths) if keys & {m.key for m in each.standing()}]
            for ledger in theirs:
                lines += self._share(ledger, keys, first)
        reservations.renew(self._store, self._party, self._team)
        return Verdict(" ".join(lines[:_LINES]))

    def _mark(self, checkout: Checkout, paths: list[str]) -> set[str]:
        """Mark the files, and renew their copies. Return the keys of those that had no mark.

        A file's first copy is made by the next review, since git has to say that the file is not ignored.
        """
        head, now, first = git_head.commit(checkout.root), self._store.clock.time(), set()
        with marks.editing_own(self._store, self._party, checkout) as ledger:
            if not any(each.stands for each in ledger.marks.values()):
                ledger.heading = ledger.heading._replace(branch=git_head.branch(checkout.root))
            for path in paths:
                mark = Mark(checkout.key(path), path, head, checkout.stamp(path), now)
                earlier = ledger.marks.get(mark.key)
                if not (earlier and earlier.stands):
                    first.add(mark.key)
                if earlier and earlier.has_copy:
                    mark = self._copied_again(
                        Place(checkout, path), mark._replace(copy=earlier.copy, earlier=earlier.earlier)
                    )
                if earlier and earlier.stands and earlier.head == head:
                    mark = mark._replace(moved_from=earlier.moved_from)
                ledger.marks[mark.key] = mark
                self.lacks_copies = self.lacks_copies or not mark.has_copy
        return first

    def _copied_again(self, place: Place, mark: Mark) -> Mark:
        kept, content = Copies(self._store), copies.of_file(*place)
        return kept.keep(mark, content) if content else kept.drop(mark, NoCopy.NO_TEAMMATE)

    def _share(self, theirs: Ledger, keys: set[str], first: set[str]) -> list[str]:
        """Tell a teammate that files of its own have been edited. Return what this agent is to hear."""
        store, team, lines = self._store, self._team, []
        news = "{} has also edited {}, which holds your uncommitted edits. Read it again before you change it."
        with marks.editing(store, [theirs]) as present:
            for ledger in present:
                shared = [each for each in ledger.standing() if each.key in keys]
                for mark in (each for each in shared if each.key in first):
                    attempt, path = self._try(Owned(ledger.owner, ledger.checkout, mark)), text.one_line(mark.path)
                    if not attempt.was_made():  # the two edits were made at the same moment
                        lines.append(news.format(team.name_of(ledger.owner), path))
                    attempt.forget()
                    notices.leave(store, ledger.owner.token, news.format(self._actor.name, path))
                self._save_what_is_overwritten(ledger, shared)
        return lines

    def _save_what_is_overwritten(self, ledger: Ledger, shared: list[Mark]) -> None:
        checkout, kept = ledger.checkout, Copies(self._store)
        edited = {each: copy for each in shared if (copy := kept.read(each)) is not None}
        bases = Git(checkout.root).blobs(each.base for each in edited) if edited and checkout.is_in_git else {}
        lost = [
            each
            for each, data in edited.items()
            if not traces.has_edit(bases.get(each.base, b""), data, checkout.read(each.path) or b"")
        ]
        if not self._team.live(ledger.owner.token):  # the next agent of its name is told
            for mark in lost:
                moment = checkout.changed_at(mark.path)
                ledger.marks[mark.key] = mark._replace(state=State.VANISHED, vanished_at=moment)
        elif lost:
            loss_news.tell_owner(self._store, ledger, lost, f"under an edit of {self._actor.name}")
            for mark in lost:
                ledger.marks[mark.key] = kept.drop(mark, NoCopy.NOT_NEEDED)
