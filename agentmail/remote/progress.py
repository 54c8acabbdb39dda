"""Why mail for another host is not moving, or an answer from one will not come."""

import time

from agentmail.remote import hosts, links, outbox
from agentmail.remote.hosts import Host
from agentmail.store import mailman_lock
from agentmail.store.destination import Destination
from agentmail.store.message import Envelope
from agentmail.store.store import Store

RESTART = "agentmail mailman --stop; agentmail mailman --daemon"
_TO_CONNECT = 5
_TO_HEAR_FROM_ALL = 20  # after our link comes back, the others' may take this long


def bare(address: object, host: str) -> str:
    return str(address).removesuffix(f"@{host}")


def trouble(store: Store) -> str | None:
    """Why the outbox is not being emptied."""
    if not mailman_lock.is_taken(store):
        return "no mailman runs to relay (start one with `agentmail mailman --daemon`)"
    if not hosts.is_relaying(store):
        return f"the mailman was started with no relay set (with one set, run `{RESTART}`)"
    link = hosts.link(store)
    return f"{link.fault} (see `agentmail doctor`)" if link and link.fault else None


def trouble_of(store: Store, box: Destination) -> str | None:
    """Say why the mail of one outbox is not moving."""
    if not (isinstance(box, outbox.Outbox) and box.team == links.TEAM):
        return trouble(store)
    link = links.of_or_none(store).get(box.host)
    return link.trouble(store) if link else f"there is no link {box.host} any more"


def delays(store: Store, sent: list[Envelope]) -> list[str]:
    if why := trouble(store):
        return [why]
    if not (link := hosts.link(store)) or not link.connected:
        return []  # it is connecting
    reasons = []
    for envelope in sent:
        host = hosts.host(store, link.team, name := str(envelope["to_host"]))
        if host is None or host.until <= store.clock.time():
            reasons.append(f"the host {name} {'is away' if host else 'has not been seen'}")
        elif host.status_of(bare(envelope["to"], name)) == "offline":
            reasons.append(f"{envelope['to']} is offline")
    return list(dict.fromkeys(reasons))


class Peer:
    """The far end of an `ask`. A host that was away from the start is waited for."""

    def __init__(self, store: Store, question: Envelope) -> None:
        self._store, self._host = store, str(question["to_host"])
        self._name = bare(question["to"], self._host)
        self._last: Host | None = None

    def has_left(self) -> str | None:
        if host := hosts.connected(self._store, self._host):
            self._last = host
            return "is offline" if host.status_of(self._name) == "offline" else None
        link = hosts.link(self._store)
        if not (self._last and link and link.connected and hosts.is_relaying(self._store)):
            return None  # the silence may be our own
        final = hosts.host(self._store, link.team, self._host)
        said_so = final is not None and final.until < self._last.until
        if said_so or link.since < self._store.clock.time() - _TO_HEAR_FROM_ALL:
            return "is on a host that has gone"
        return None


def first_contact(store: Store) -> str | None:
    """Give a new mailman's relay a moment, so that the next command knows the team. Returns what went wrong."""
    deadline = time.monotonic() + _TO_CONNECT
    while hosts.is_relaying(store) and (link := hosts.link(store)) and not link.connected:
        if link.fault:
            return f"{link.fault}; the mailman keeps trying; to mend it, {link.remedy}"
        if time.monotonic() > deadline:
            return f"the server {link.server} has not answered yet; the mailman keeps trying"
        time.sleep(0.02)
    return None


def left_behind(store: Store) -> str | None:
    """What is in the outbox still."""
    if not (waiting := outbox.unsent(store)):
        return None
    listed = ", ".join(f"{len(files)} for {host}" for host, files in list(waiting.items())[:10])
    link = hosts.link(store)
    why = f", because {link.fault}" if link and link.fault else ""
    return f"{sum(map(len, waiting.values()))} message(s) are still in the outbox ({listed}){why}"
