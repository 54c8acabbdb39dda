"""What happens before and after an agent edits files. Git is asked only about a file that a teammate has marked."""

from collections.abc import Sequence

from agentmail import text
from agentmail.guard import checkouts, conflicts, marks, notices, reservations
from agentmail.guard.checkouts import Place
from agentmail.guard.marks import Mark
from agentmail.guard.reservations import Party, Reservation
from agentmail.guard.teammates import Teammates, how_to_ask
from agentmail.guard.tries import Try
from agentmail.guard.verdict import Actor, Verdict
from agentmail.store.store import Store

_LINES = 10


class Edit:
    def __init__(self, store: Store, actor: Actor, files: Sequence[str]) -> None:
        self._store = store
        self._actor = actor
        self._files = files
        self._team = Teammates(store)
        self._party = Party(actor.name, actor.token, store.clock.time())

    def _places(self) -> list[Place]:
        return list(dict.fromkeys(filter(None, (checkouts.place_of(self._store, each) for each in self._files))))

    def before(self) -> Verdict:
        refuses = self._actor.may_be_refused
        if lines := self._reserved():
            closing = "This edit is refused. You will get mail when the reservation ends, so do other work until then."
        elif lines := [line for place in self._places() for line in self._marked(place)]:
            closing = "This edit is refused once. If it is needed now, read the file again and repeat the edit."
        else:
            return Verdict()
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

    def _is_a_teammates(self, mark: Mark) -> bool:
        return mark.token != self._actor.token and self._team.live(mark.token) is not None

    def _standing(self, marked: list[Mark]) -> list[Mark]:
        """Return the marks that stand, and remove the others."""
        standing = marks.standing(marked)
        for mark in set(marked) - set(standing):
            marks.remove(self._store, mark)
        return standing

    def _try(self, mark: Mark) -> Try:
        return Try(self._store, self._actor.token, self._actor.call, mark.token, mark.checkout.id, mark.path, mark.head)

    def _marked(self, place: Place) -> list[str]:
        here = [each for each in marks.on_file(self._store, place) if each.checkout.id == place.checkout.id]
        if not any(map(self._is_a_teammates, here)):
            return []
        standing = self._standing(here)
        for ended in set(here) - set(standing):
            self._try(ended).forget()
        if any(each.token == self._actor.token for each in standing):
            return []  # they share the file already, and both know it
        return [
            f"{self._team.described(each.token)} has uncommitted edits in {text.one_line(place.path)}. "
            f"Ask before you change it: {how_to_ask(self._team.name(each.token))}."
            for each in standing
            if self._is_a_teammates(each) and not self._try(each).is_repeated()
        ]

    def after(self) -> Verdict:
        lines = []
        for place in self._places():
            earlier = marks.on_file(self._store, place)
            own = marks.put(self._store, self._actor.token, place)
            is_first = not any(each.token == own.token and each.checkout.id == own.checkout.id for each in earlier)
            for other in filter(self._is_a_teammates, earlier):
                if other.checkout.id != own.checkout.id:
                    lines += self._compare(own, other)
                elif is_first:
                    lines += self._tell_of_sharing(other)
        reservations.renew(self._store, self._party, self._team)
        return Verdict(" ".join(lines[:_LINES]))

    def _tell_of_sharing(self, other: Mark) -> list[str]:
        was_warned = self._try(other).was_made()  # if not, the two edits were made at the same moment
        self._try(other).forget()
        if not (was_warned or self._standing([other])):
            return []
        news = "{} has also edited {}, which holds your uncommitted edits. Read it again before you change it."
        path = text.one_line(other.path)
        notices.leave(self._store, other.token, news.format(self._actor.name, path))
        return [] if was_warned else [news.format(self._team.name(other.token), path)]

    def _compare(self, own: Mark, other: Mark) -> list[str]:
        if not self._standing([other]) or conflicts.can_merge(self._store, own, other):
            conflicts.forget(self._store, own, other)
            return []
        if not conflicts.note(self._store, own, other):
            return []
        notices.leave(self._store, other.token, _conflict(self._actor.name, self._actor.name, own))
        return [_conflict(self._team.name(other.token), self._team.described(other.token), other)]


def _conflict(name: str, described: str, theirs: Mark) -> str:
    return text.one_line(
        f"{described} has also changed {theirs.path}, in the worktree {theirs.checkout.root}, and git could not "
        f"merge your two versions. Agree on who changes it: {how_to_ask(name)}."
    )
