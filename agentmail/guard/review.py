"""Finding out what has become of edits: whether each is still there, is committed, or has vanished.

Git is asked only about a file whose stamp has changed, or after the commit or the rules for ignoring have.
"""

from collections.abc import Callable, Iterator, Sequence

from agentmail.guard import checkouts, copies, faults, marks, traces
from agentmail.guard.checkouts import MISSING, Stamp
from agentmail.guard.copies import Copies
from agentmail.guard.git import IGNORED
from agentmail.guard.git_facts import GitFacts
from agentmail.guard.marks import Ledger, Mark, NoCopy, Owned, State
from agentmail.guard.teammates import Teammates
from agentmail.store import git_head, location
from agentmail.store.store import Store

IsOwnChange = Callable[[str, float], bool]
"""Tells from a path, and the time of its change, whether the ledger's own agent made that change."""


def _ignore_rules(ledger: Ledger) -> str:
    """Return a value that changes with the repository's rules for ignoring the marked files."""
    checkout, folders = ledger.checkout, location.git_folders(ledger.checkout.root)
    parents = {each.path.rpartition("/")[0] + "/" for each in ledger.standing()}
    above = sorted({folder + "/" for each in parents for folder in checkouts.folders_above(each) if folder})
    stamps = [checkout.stamp(f"{each}.gitignore") for each in ["", *above]]
    stamps += [checkout._replace(root=folders.common).stamp("info/exclude")] if folders else []
    return checkouts.digest(*(str(each) for each in stamps if each != MISSING))


def _due(ledger: Ledger, team: Teammates, *, is_thorough: bool) -> Iterator[tuple[Mark, Stamp]]:
    """Yield the marks that need a look, each with its file's present stamp. The heading is brought up to date."""
    checkout, before = ledger.checkout, ledger.heading
    ledger.heading = before._replace(head=git_head.commit(checkout.root), ignore_rules=_ignore_rules(ledger))
    has_moved = ledger.heading != before

    def is_in_doubt(mark: Mark) -> bool:
        lacks_a_copy = mark.copy == NoCopy.NO_TEAMMATE and _deserves_copies(ledger, team)
        return has_moved or lacks_a_copy or (is_thorough and mark.state is State.WRITTEN)

    for mark in ledger.marks.values():
        if mark.state is not State.COMMITTED:
            stamp = checkout.stamp(mark.path)
            if stamp != mark.stamp or (mark.stands and is_in_doubt(mark)):
                yield mark, stamp
        elif ledger.heading.head != before.head and MISSING != mark.stamp == checkout.stamp(mark.path):
            yield mark, mark.stamp  # a `git reset` may have taken its commit back


def _deserves_copies(ledger: Ledger, team: Teammates) -> bool:
    return team.has_company(ledger.owner.token)


def update(
    store: Store,
    team: Teammates,
    ledgers: Sequence[Ledger],
    *,
    is_thorough: bool = True,
    is_own_change: IsOwnChange = lambda *_: False,
) -> list[Ledger]:
    """Bring ledgers up to date, and return them. Unless it is thorough, an edit that was just written is trusted."""
    result = []
    for checkout in dict.fromkeys(each.checkout for each in ledgers):
        group = [each for each in ledgers if each.checkout == checkout]
        # Each is asked, since that brings its heading up to date.
        if sum(any(_due(each, team, is_thorough=is_thorough)) for each in group):
            with marks.editing(store, group) as group:
                old_heads = {each: each.heading.head for each in group}
                due = {each: dict(_due(each, team, is_thorough=is_thorough)) for each in group}
                every = {mark: stamp for each in due.values() for mark, stamp in each.items()}
                facts = GitFacts(store, team, checkout, every)
                for ledger, stamps in due.items():
                    _Review(store, team, ledger, facts, is_own_change).settle(stamps, old_heads[ledger])
        result += group
    return result


def standing(store: Store, team: Teammates, ledgers: Sequence[Ledger]) -> list[Owned]:
    """Return the marks of these ledgers whose edits are uncommitted and still there."""
    return [Owned(each.owner, each.checkout, mark) for each in update(store, team, ledgers) for mark in each.standing()]


class _Review:
    def __init__(
        self, store: Store, team: Teammates, ledger: Ledger, facts: GitFacts, is_own_change: IsOwnChange
    ) -> None:
        self._team, self._ledger, self._checkout, self._facts = team, ledger, ledger.checkout, facts
        self._store, self._is_own_change = store, is_own_change
        self._copies = Copies(store)
        self._room = copies.MOST_OF_A_LEDGER - sum(each.stamp[1] for each in ledger.marks.values() if each.has_copy)

    def settle(self, stamps: dict[Mark, Stamp], old_head: str) -> None:
        for mark, stamp in stamps.items():
            letters = self._facts.letters(mark, stamp)
            if self._checkout.stamp(mark.path) != stamp:
                continue  # it has changed again while git was looking, so the next look will tell
            if mark.state is State.COMMITTED:
                is_taken_back = letters and mark.key in self._facts.changed_since(old_head)
                settled = self._uncommitted(mark, letters) if is_taken_back else mark
            elif stamp != mark.stamp and letters and self._equals_its_copy(mark):
                settled = self._as_it_was(mark._replace(stamp=stamp, has_drifted=False), letters)
            elif not mark.stands:
                settled = self._after_an_absence(mark, stamp, letters)
            elif stamp == mark.stamp or (letters == IGNORED and stamp != MISSING):
                settled = self._as_it_was(mark, letters)._replace(stamp=stamp)
            else:
                settled = self._after_a_change(mark, stamp, letters)
            del self._ledger.marks[mark.key]
            self._ledger.marks[settled.key] = settled

    def _equals_its_copy(self, mark: Mark) -> bool:
        copy = self._copies.read(mark)
        return copy is not None and copy == self._checkout.read(mark.path)

    def _as_it_was(self, mark: Mark, letters: str) -> Mark:
        if not letters:
            return self._committed(mark)
        mark = mark if mark.state is State.UNCOMMITTED else mark._replace(state=State.UNCOMMITTED)
        if letters == IGNORED:
            return self._copies.drop(mark, NoCopy.IGNORED)
        lacks_a_copy = mark.copy in (NoCopy.NO_TEAMMATE, NoCopy.IGNORED)
        return self._copied(mark) if lacks_a_copy and _deserves_copies(self._ledger, self._team) else mark

    def _copied(self, mark: Mark) -> Mark:
        if mark.stamp == MISSING:
            return self._copies.drop(mark, NoCopy.NOT_NEEDED)
        fits = mark.has_copy or mark.stamp[1] <= self._room
        content = copies.of_file(self._checkout, mark.path) if fits else None
        if content is None:
            return self._copies.drop(mark, NoCopy.IMPOSSIBLE)
        self._room -= mark.stamp[1]
        try:
            return self._copies.keep(mark, content)
        except OSError as error:  # refusing and telling work without a copy
            cause = f"it cannot write to {copies.folder(self._store)} ({error.strerror})"
            faults.report(self._store, self._ledger.owner.token, cause)
            return mark._replace(copy=NoCopy.IMPOSSIBLE)

    def _committed(self, mark: Mark) -> Mark:
        return self._copies.drop(mark, NoCopy.NOT_NEEDED)._replace(state=State.COMMITTED)

    def _uncommitted(self, mark: Mark, letters: str) -> Mark:
        afresh = Mark(mark.key, mark.path, self._ledger.heading.head, mark.stamp, self._store.clock.time())
        return self._as_it_was(afresh, letters)

    def _has_edit(self, mark: Mark, versions: Sequence[bytes | None], enough: float = 1) -> bool:
        """Tell whether one of these versions has the edit. An earlier stage of it is not enough."""
        present = [each for each in versions if each is not None]
        copy = self._copies.read(mark) if present else None
        if copy is None or copy in present:
            return copy is not None
        later = [each for each in present if copies.checksum(each) not in mark.earlier.split()]
        return any(traces.has_edit(self._facts.base(mark), copy, each, enough) for each in later)

    def _after_a_change(self, mark: Mark, stamp: Stamp, letters: str) -> Mark:
        if stamp == MISSING and (moved := self._moved(mark)):
            return self._as_it_was(moved, self._facts.letters(moved, moved.stamp))
        changed = mark._replace(stamp=stamp, has_drifted=True)
        if self._facts.was_committed(mark) and (
            not mark.has_copy or self._has_edit(mark, self._facts.committed_versions(mark), traces.MOST)
        ):
            return self._committed(changed)
        moment = self._checkout.changed_at(mark.path)
        if letters and stamp != MISSING and mark.has_copy and self._is_own_change(mark.path, moment):
            return self._as_it_was(self._copied(changed), letters)
        if not self._is_still_there(mark, stamp, letters):
            return self._gone(changed, letters)._replace(vanished_at=moment)
        is_as_left = stamp[0] / 1e9 <= self._ledger.heading.rested_at
        if not (is_as_left or self._team.live(self._ledger.owner.token)):
            return changed._replace(state=State.AWAY)
        return self._as_it_was(changed, letters)

    def _gone(self, mark: Mark, letters: str) -> Mark:
        is_told = mark.is_watched or (mark.copy == NoCopy.IGNORED and _deserves_copies(self._ledger, self._team))
        copy = self._copies.read(mark) if letters else None
        present = self._checkout.read(mark.path) if copy else None
        has_a_remnant = bool(copy and present and traces.has_part(self._facts.base(mark), copy, present))
        return mark._replace(state=State.VANISHED if is_told else State.AWAY, has_a_remnant=has_a_remnant)

    def _is_still_there(self, mark: Mark, stamp: Stamp, letters: str) -> bool:
        is_back_at_its_base = mark.state is State.UNCOMMITTED and not (letters or self._facts.was_committed(mark))
        if stamp == MISSING or is_back_at_its_base or not mark.has_copy:
            return stamp != MISSING and bool(letters)
        # With no second letter the file is as the index has it, so git may have put an earlier stage there.
        is_from_git = letters[1:] in ("", " ")
        return self._has_edit(mark, [self._checkout.read(mark.path)], 1 if is_from_git else traces.HALF)

    def _moved(self, mark: Mark) -> Mark | None:
        for path in self._facts.with_stamp(mark.stamp):
            known = self._ledger.marks.get(self._checkout.key(path))
            has_it = not mark.has_copy or self._has_edit(mark, [self._checkout.read(path)], traces.HALF)
            if not (known and known.stands) and has_it:
                return mark._replace(key=self._checkout.key(path), path=path, moved_from=mark.moved_from or mark.path)
        return None

    def _after_an_absence(self, mark: Mark, stamp: Stamp, letters: str) -> Mark:
        changed = mark._replace(stamp=stamp, has_drifted=True)
        if stamp != MISSING and self._has_edit(mark, [self._checkout.read(mark.path)]):
            return self._as_it_was(changed, letters)
        return changed
