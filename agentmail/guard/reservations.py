"""The table of reservations: what it holds, who holds each, and when one ends."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from agentmail import text
from agentmail.errors import AgentmailError
from agentmail.guard import FOLDER, globs, notices
from agentmail.guard.checkouts import Place
from agentmail.guard.teammates import Party, Teammates
from agentmail.store import location, message, names
from agentmail.store.store import Store
from agentmail.system import files, typed
from agentmail.system.clock import rfc3339

_FILE = "reservations.json"
_RENEWALS = (FOLDER, "renewals")
_LARGEST = 2**25


class Damaged(AgentmailError):
    pass


class Reservation(NamedTuple):
    id: str
    holder: Party
    repository: str
    pattern: str
    globs: list[str]
    reason: str
    lasts: float
    expires: float
    refused: list[Party]
    """Those who get mail when it ends."""

    def covers(self, place: Place) -> bool:
        key = place.checkout.key
        in_repository = self.repository == place.checkout.repository
        return in_repository and any(globs.matches(key(each), key(place.path)) for each in self.globs)

    def described(self, holder: str) -> str:
        reason = f" ({text.one_line(self.reason)})" if self.reason else ""
        return f"{holder} has reserved {self.pattern} until {rfc3339(self.expires)[:19]}Z{reason}"

    def as_object(self, holder: str) -> dict[str, Any]:
        return {
            "pattern": self.pattern,
            "holder": holder,
            "reason": self.reason,
            "reserved_at": rfc3339(self.holder.named_at),
            "expires_at": rfc3339(self.expires),
        }


class _Table(NamedTuple):
    store: str
    reservations: list[Reservation]


def load(store: Store) -> list[Reservation]:
    """Return the table as it is written, ended reservations too. One that git has brought is empty."""
    path = store.path(FOLDER, _FILE)
    data = files.read_if_there(path, _LARGEST)
    if data is None:
        return []
    table = typed.decode(_Table, data)
    is_ours = (table and table.store == store.origin()) or not location.is_committed(store.location)
    if table is None and is_ours:
        raise Damaged(f"{path} is damaged; the next `agentmail reserve` sets it aside")
    return table.reservations if table and is_ours else []


def _renewals(store: Store, file: str) -> dict[str, float]:
    """Return a holder's latest expiries, by the reservation's id. A crash may have left the file empty."""
    return typed.decode(dict[str, float], files.read_if_there(store.path(*_RENEWALS, file), _LARGEST)) or {}


def forget_renewal(store: Store, reservation: Reservation) -> None:
    renewals = _renewals(store, reservation.holder.file)
    if renewals.pop(reservation.id, None):
        store.save([*_RENEWALS, reservation.holder.file], renewals)


def standing(store: Store, table: list[Reservation], team: Teammates) -> list[Reservation]:
    """Return those that have not ended, each with its latest expiry."""
    renewals: dict[str, float] = {}
    for file in {each.holder.file for each in table}:
        renewals |= _renewals(store, file)
    renewed = [each._replace(expires=max(each.expires, renewals.get(each.id, 0))) for each in table]
    now = store.clock.time()
    return [each for each in renewed if each.expires > now and (not each.holder.token or team.live(each.holder.token))]


def renew(store: Store, editor: Party, team: Teammates) -> None:
    """Start the time of an agent's reservations anew. This runs at every edit, so it takes no lock."""
    own = [each for each in load(store) if each.holder.is_same(editor, store, team)]
    renewals: dict[str, dict[str, float]] = {}
    for each in standing(store, own, team):
        renewals.setdefault(each.holder.file, {})[each.id] = store.clock.time() + each.lasts
    for file, expiries in renewals.items():
        store.save([*_RENEWALS, file], expiries)


@contextmanager
def editing(store: Store, team: Teammates) -> Iterator[list[Reservation]]:
    """Change the standing reservations under the lock. Whoever was refused one that has ended gets mail.

    `team` must not have been asked anything yet, or it could miss a holder that started while we waited for the lock.
    """
    with store.lock("reservations"):
        before = _load_or_set_aside(store)
        table = standing(store, [each._replace(refused=list(each.refused)) for each in before], team)
        stood = {each.id for each in table}
        yield table
        if table == before:
            return
        kept = {each.id for each in table}
        _announce(store, [each for each in before if each.id not in kept], team)  # first, so that a crash loses none
        _tell_holders(store, [each for each in before if each.id not in stood], team)
        record = {"store": store.origin(), "reservations": [each._asdict() for each in table]}
        store.save([FOLDER, _FILE], record, durable=True)
        for file in {each.holder.file for each in before} - {each.holder.file for each in table}:
            files.remove(store.path(*_RENEWALS, file))


def _load_or_set_aside(store: Store) -> list[Reservation]:
    try:
        return load(store)
    except Damaged:
        kept = os.path.join(store.folder("quarantine"), _FILE)
        files.replace(store.path(FOLDER, _FILE), kept)
        store.warn(f"the table of reservations was damaged, and has been moved to {kept}")
        return []


def note_refusal(store: Store, reservation: Reservation, party: Party, team: Teammates) -> None:
    """The reservation is one of a table that is being edited."""
    if not any(each.is_same(party, store, team) for each in reservation.refused):
        reservation.refused.append(party)


def _announce(store: Store, ended: list[Reservation], team: Teammates) -> None:
    """Each message's id comes from its reservation, so that one who repeats this after a kill adds none."""
    refusals = [(each, party.present_name(store, team)) for each in ended for party in each.refused]
    if not refusals:
        return
    from agentmail.store import delivery
    from agentmail.store.mailbox import Mailbox

    news: dict[str, list[Reservation]] = {}
    for reservation, name in refusals:
        news.setdefault(name, []).append(reservation)
    news.pop("", None)
    copies = []
    for name, reservations in news.items():
        lines = [_ending(store, each, team) for each in reservations]
        payload = " ".join([*lines, "You were refused because of it, and can try again. This needs no reply."])
        envelope = message.compose(names.MAILMAN, name, payload, store.clock.time())
        envelope["id"] = message.derived_id(" ".join([name, *(each.id for each in reservations)]))
        copies.append(delivery.Copy(Mailbox.of(store, name), envelope))
    delivery.deliver_once(store, copies)


def _tell_holders(store: Store, expired: list[Reservation], team: Teammates) -> None:
    """Tell a session at its next hook, and an agent with no hooks by mail that wakes nobody."""
    from agentmail.store import delivery
    from agentmail.store.mailbox import Mailbox

    for each in expired:
        name = each.holder.present_name(store, team)
        news = f"Your reservation of {each.pattern} has run out. Reserve it again if you still need it."
        if name and each.holder.token:
            notices.leave(store, each.holder.token, news)
        elif name and "pane" in team.entry_of(name):
            envelope = message.compose(names.MAILMAN, name, news, store.clock.time())
            envelope["id"], envelope["quiet"] = message.derived_id(f"expired {each.id}"), True
            delivery.deliver_once(store, [delivery.Copy(Mailbox.of(store, name), envelope)])


def _ending(store: Store, reservation: Reservation, team: Teammates) -> str:
    holder = reservation.holder.present_name(store, team) or reservation.holder.last_name(store)
    return f"{holder}'s reservation of {reservation.pattern} has ended."
