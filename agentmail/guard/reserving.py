"""Taking, releasing and listing reservations, for the commands, MCP and Python alike."""

import os
import threading
import time
from collections.abc import Sequence
from itertools import product
from typing import Any

from agentmail.errors import AgentmailError, Reserved, TimedOut
from agentmail.guard import checkouts, globs, notices, patterns, reservations
from agentmail.guard.patterns import Pattern
from agentmail.guard.reservations import Reservation
from agentmail.guard.teammates import Party, Teammates, how_to_ask
from agentmail.identity.caller import Caller
from agentmail.mail.waits import Wait, WaitForFiles
from agentmail.store import abort, intake, message, names, settings
from agentmail.store.store import Store

AN_HOUR = 3600.0
MOST = 100
LONGEST_REASON = 500
_LOOK_EVERY = 0.2
_COMPARED_WITHIN = 3

Listing = list[dict[str, Any]]


def anchor(store: Store) -> str:
    """Return the folder that a program's patterns start at: the current one, unless that is outside the project."""
    here = os.getcwd()
    return here if checkouts.project_of(store, here) or not store.location.projects else store.location.projects[0]


def _parse_all(store: Store, written: Sequence[str], folder: str) -> list[Pattern]:
    if len(written) > MOST:
        raise AgentmailError(f"{len(written)} patterns were given, and the limit is {MOST}; use a folder or a glob")
    parsed = [patterns.parse(store, each, folder) for each in written]
    return list({each.text: each for each in parsed}.values())


def _is_of(reservation: Reservation, pattern: Pattern) -> bool:
    key = pattern.checkout.key
    return reservation.repository == pattern.checkout.repository and key(reservation.pattern) == key(pattern.text)


def _overlaps(reservation: Reservation, pattern: Pattern) -> bool:
    key = pattern.checkout.key
    pairs = ((key(held), key(wanted)) for held in reservation.globs for wanted in pattern.globs)
    return reservation.repository == pattern.checkout.repository and any(globs.overlap(*pair) for pair in pairs)


def _clashes(table: list[Reservation], wanted: list[Pattern]) -> list[tuple[Reservation, Pattern]]:
    """Return each pair that overlaps. The table is locked meanwhile, so this gives up on very intricate patterns."""
    found, deadline = [], time.thread_time() + _COMPARED_WITHIN
    for held, pattern in product(table, wanted):
        if time.thread_time() > deadline:
            raise AgentmailError(
                "these patterns take too long to compare with the reserved ones; give fewer or simpler"
            )
        if _overlaps(held, pattern):
            found.append((held, pattern))
    return found


class Request:
    """A wish to reserve some patterns: all of them, or none."""

    def __init__(
        self, store: Store, caller: Caller, written: Sequence[str], folder: str, lasts: float | None, reason: str
    ) -> None:
        if not written:
            raise AgentmailError("give a path or a glob to reserve, such as 'src/auth/**'")
        self._lasts = AN_HOUR if lasts is None else lasts
        if not 0 < self._lasts < 4e9:
            raise AgentmailError("a reservation must last some time; give a duration such as 30m")
        if len(reason) > LONGEST_REASON:
            raise AgentmailError(f"the reason has {len(reason)} characters, and the limit is {LONGEST_REASON}")
        self._store = store
        self._caller = caller
        self._reason = reason
        self._patterns = _parse_all(store, written, folder)
        self._waits: list[Wait] = []
        self.new_ids: list[str] = []
        """The reservations that the caller did not hold before."""

    def take(self, *, wait: bool = False, timeout: float | None = None) -> Listing:
        """Raises Reserved, or with `wait` TimedOut, Aborted or the error of a deadlock."""
        store = self._store
        mode = settings.guard(store)
        intake.prepare(store)
        if mode != "on":
            store.warn(f'guard is "{mode}", so no edit of a reserved file is refused')
        if not wait:
            return self._attempt(wants_mail=True)
        with WaitForFiles(store) as record:
            return self._wait(record, timeout)

    def _wait(self, record: WaitForFiles, timeout: float | None) -> Listing:
        store = self._store
        declared: list[Wait] = []
        deadline = float("inf") if timeout is None else store.clock.monotonic() + timeout
        while True:
            try:
                return self._attempt(wants_mail=False)
            except Reserved as refusal:
                if declared != self._waits:
                    record.declare(declared := self._waits)
                abort.check(store)
                if store.clock.monotonic() >= deadline:
                    raise TimedOut(f"timed out after {timeout:g} s: {refusal}") from None
            store.clock.wait(threading.Event(), _LOOK_EVERY)

    def _attempt(self, *, wants_mail: bool) -> Listing:
        store, team = self._store, Teammates(self._store)
        party = Party(self._caller.name, self._caller.token, store.clock.time())
        with reservations.editing(store, team) as table:
            own = [each for each in table if each.holder.is_same(party, store, team)]
            own_ids = {each.id for each in own}
            others = [each for each in table if each.id not in own_ids]
            clashes = _clashes(others, self._patterns)
            if not clashes:
                return [each.as_object(party.name) for each in self._grant(table, own, party)]
            for held, _ in clashes if wants_mail else ():
                reservations.note_refusal(store, held, party, team)
        in_the_way = {(each.holder.present_name(store, team), each.pattern) for each, _ in clashes}
        self._waits = [Wait(party.name, holder, reserved=pattern) for holder, pattern in sorted(in_the_way)]
        held, wanted = clashes[0]
        holder = held.holder.present_name(store, team)
        more = len({each.id for each, _ in clashes}) - 1
        raise Reserved(
            f"cannot reserve {wanted.text}: {held.described(holder)}"
            + (f", and {more} more of `agentmail reservations` overlap" if more else "")
            + f"; ask with {how_to_ask(holder)}"
            + (", or wait for the mail that says it has ended" if wants_mail else "")
        )

    def _grant(self, table: list[Reservation], own: list[Reservation], party: Party) -> list[Reservation]:
        earlier = [next((each for each in own if _is_of(each, pattern)), None) for pattern in self._patterns]
        if len(own) + earlier.count(None) > MOST:
            raise AgentmailError(f"an agent can hold {MOST} reservations at most; release some, or use a glob")
        granted = []
        for pattern, old in zip(self._patterns, earlier, strict=True):
            new = Reservation(
                id=message.new_id(),
                holder=party,
                repository=pattern.checkout.repository,
                pattern=pattern.text,
                globs=pattern.globs,
                reason=self._reason,
                lasts=self._lasts,
                expires=party.named_at + self._lasts,
                refused=[],
            )
            if old:
                table.remove(old)
                new = new._replace(id=old.id, reason=self._reason or old.reason, refused=old.refused)
                reservations.forget_renewal(self._store, old)
            else:
                self.new_ids.append(new.id)
            granted.append(new)
        table.extend(granted)
        return granted

    def give_back(self) -> None:
        """Release what this request added, and leave what the caller held before."""
        with reservations.editing(self._store, Teammates(self._store)) as table:
            table[:] = [each for each in table if each.id not in self.new_ids]


def release(store: Store, caller: Caller, written: Sequence[str], folder: str) -> Listing:
    """Release the caller's reservations of these patterns, or with none all of them."""
    return _release(store, caller.name, _parse_all(store, written, folder), by_the_person=False)


def release_for_the_person(store: Store, holder: str | None, written: Sequence[str], folder: str) -> Listing:
    """Release these patterns whoever holds them, or all of one holder's. The holder is told."""
    if holder is None and not written:
        raise AgentmailError("say what to release: a pattern from `agentmail reservations`, or --agent NAME")
    return _release(store, holder, _parse_all(store, written, folder), by_the_person=True)


def _release(store: Store, holder: str | None, wanted: list[Pattern], *, by_the_person: bool) -> Listing:
    intake.prepare(store)
    team = Teammates(store)
    with reservations.editing(store, team) as table:
        holders = {each.id: each.holder.present_name(store, team) for each in table}
        chosen = [each for each in table if holder is None or names.key(holders[each.id]) == names.key(holder)]
        for pattern in wanted:
            if any(_is_of(each, pattern) for each in chosen):
                continue
            if other := next((each for each in table if _is_of(each, pattern)), None):
                raise AgentmailError(
                    f"{other.described(holders[other.id])}; only they can release it, or the person with --agent"
                )
            raise AgentmailError(f"there is no reservation of {pattern.text}; `agentmail reservations` lists them")
        released = [each for each in chosen if not wanted or any(_is_of(each, pattern) for pattern in wanted)]
        table[:] = [each for each in table if each not in released]
    for each in released:
        if by_the_person and each.holder.token:
            notices.leave(store, each.holder.token, f"The person has released your reservation of {each.pattern}.")
    return [each.as_object(holders[each.id]) for each in released]


def listing(store: Store) -> Listing:
    team = Teammates(store)
    table = reservations.standing(store, reservations.load(store), team) if store.exists() else []
    return [each.as_object(each.holder.present_name(store, team)) for each in table]
