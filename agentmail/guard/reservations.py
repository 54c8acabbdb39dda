"""The table of reservations: what it holds, who holds each, and when one ends."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from agentmail import text
from agentmail.errors import AgentmailError
from agentmail.guard import FOLDER, checkouts, globs
from agentmail.guard.checkouts import Place
from agentmail.guard.teammates import Teammates
from agentmail.store import location, message, names
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.system.clock import rfc3339

_FILE = "reservations.json"
_LARGEST = 2**25


class Damaged(AgentmailError):
    pass


class Party(NamedTuple):
    """An agent, in a form that outlasts a rename."""

    name: str
    token: str
    """It is empty for a script, which has no session."""
    named_at: float
    """A time at which it had this name."""

    def present_name(self, store: Store, team: Teammates) -> str:
        """Return what it is called now, or nothing if its session has ended."""
        return team.name(self.token) if self.token else self.last_name(store)

    def last_name(self, store: Store) -> str:
        from agentmail.identity import renames

        return renames.present_name(store, self.name, self.named_at)

    def is_same(self, other: "Party", store: Store, team: Teammates) -> bool:
        if self.token and other.token:
            return self.token == other.token
        return names.key(self.present_name(store, team)) == names.key(other.present_name(store, team))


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


def _party(fields: list[Any]) -> Party:
    name, token, named_at = fields
    return Party(str(name), str(token), float(named_at))


def _parse(fields: dict[str, Any]) -> Reservation:
    return Reservation(
        id=str(fields["id"]),
        holder=_party(fields["holder"]),
        repository=str(fields["repository"]),
        pattern=str(fields["pattern"]),
        globs=[str(each) for each in fields["globs"]],
        reason=str(fields["reason"]),
        lasts=float(fields["lasts"]),
        expires=float(fields["expires"]),
        refused=[_party(each) for each in fields["refused"]],
    )


def load(store: Store) -> list[Reservation]:
    """Return the table as it is written, ended reservations too. One that git has brought is empty."""
    path = store.path(FOLDER, _FILE)
    data = files.read_if_there(path, _LARGEST)
    if data is None:
        return []
    try:
        record = json.loads(data)
        counts = record["store"] == store.origin() or not location.is_committed(store.location)
        return [_parse(each) for each in record["reservations"]] if counts else []
    except (ValueError, TypeError, LookupError, RecursionError):
        raise Damaged(f"{path} is damaged; the next `agentmail reserve` sets it aside") from None


def _renewal_path(store: Store, holder: Party) -> str:
    return store.path(FOLDER, "renewals", holder.token or checkouts.digest(holder.name))


def _renewals(path: str) -> dict[str, float]:
    """Return a holder's latest expiries, by the reservation's id. A crash may have left the file empty."""
    with suppress(ValueError, TypeError, AttributeError):
        written = json.loads(files.read_if_there(path, _LARGEST) or b"{}")
        return {key: float(expires) for key, expires in written.items()}
    return {}


def forget_renewal(store: Store, reservation: Reservation) -> None:
    path = _renewal_path(store, reservation.holder)
    renewals = _renewals(path)
    if renewals.pop(reservation.id, None):
        store.replace(path, message.dump(renewals), durable=False)


def standing(store: Store, table: list[Reservation], team: Teammates) -> list[Reservation]:
    """Return those that have not ended, each with its latest expiry."""
    renewals: dict[str, float] = {}
    for path in {_renewal_path(store, each.holder) for each in table}:
        renewals |= _renewals(path)
    renewed = [each._replace(expires=max(each.expires, renewals.get(each.id, 0))) for each in table]
    now = store.clock.time()
    return [each for each in renewed if each.expires > now and (not each.holder.token or team.live(each.holder.token))]


def renew(store: Store, editor: Party, team: Teammates) -> None:
    """Start the time of an agent's reservations anew. This runs at every edit, so it takes no lock."""
    own = [each for each in load(store) if each.holder.is_same(editor, store, team)]
    renewals: dict[str, dict[str, float]] = {}
    for each in standing(store, own, team):
        renewals.setdefault(_renewal_path(store, each.holder), {})[each.id] = store.clock.time() + each.lasts
    for path, expiries in renewals.items():
        store.folder(FOLDER, "renewals")
        store.replace(path, message.dump(expiries), durable=False)


@contextmanager
def editing(store: Store, team: Teammates) -> Iterator[list[Reservation]]:
    """Change the standing reservations under the lock. Whoever was refused one that has ended gets mail.

    `team` must not have been asked anything yet, or it could miss a holder that started while we waited for the lock.
    """
    with store.lock("reservations"):
        before = _load_or_set_aside(store)
        table = standing(store, [each._replace(refused=list(each.refused)) for each in before], team)
        yield table
        if table == before:
            return
        kept = {each.id for each in table}
        _announce(store, [each for each in before if each.id not in kept], team)  # first, so that a crash loses none
        record = {"store": store.origin(), "reservations": [each._asdict() for each in table]}
        store.replace(os.path.join(store.folder(FOLDER), _FILE), message.dump(record))
        for path in {_renewal_path(store, each.holder) for each in before}:
            if not any(path == _renewal_path(store, each.holder) for each in table):
                files.remove(path)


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


def _ending(store: Store, reservation: Reservation, team: Teammates) -> str:
    holder = reservation.holder.present_name(store, team) or reservation.holder.last_name(store)
    return f"{holder}'s reservation of {reservation.pattern} has ended."
