"""Agents on other hosts, as this store's files show them. Nothing here touches the network."""

import os
import time
from functools import cached_property
from typing import NamedTuple

from agentmail.errors import AgentmailError, RecipientNotFound
from agentmail.store import duty, hosts, names, outbox, relay_settings
from agentmail.store.hosts import Host
from agentmail.store.message import Envelope
from agentmail.store.outbox import Outbox
from agentmail.store.store import Store

RESTART = "agentmail mailman --stop; agentmail mailman --daemon"
_TO_CONNECT = 5
_TO_HEAR_FROM_ALL = 20  # after our link comes back, the others' may take this long


class Place(NamedTuple):
    team: str
    host: str


def place(store: Store) -> Place | None:
    """Where this store stands: as its mailman says, else as our own settings do, else as the last mailman did."""
    link = hosts.link(store)
    if not (link and hosts.is_relaying(store)) and (settings := relay_settings.load(store)):
        return Place(settings.team, settings.host)
    return Place(link.team, link.host) if link else None


def bare(address: object, host: str) -> str:
    return str(address).removesuffix(f"@{host}")


def _status(host: Host, name: str) -> str | None:
    """Empty for an agent with no status, and None for no such agent."""
    key = names.key(name)
    return next((str(status) for agent, status in host.agents.items() if names.key(agent) == key), None)


class Directory:
    """The other hosts. What it has found, it does not read again."""

    def __init__(self, store: Store) -> None:
        self._store, self._made_at = store, store.clock.monotonic()
        self._hosts: dict[str, Host | None] = {}
        self._outboxes: dict[str, Outbox] = {}

    @property
    def is_fresh(self) -> bool:
        """Whether it may serve the next of a stream of sends."""
        return self._store.clock.monotonic() - self._made_at < 0.1

    @cached_property
    def place(self) -> Place:
        if (found := place(self._store)) is None:
            raise RecipientNotFound(
                "recipient not found: NAME@HOST is an agent on another machine, and no relay is set; "
                "set AGENTMAIL_RELAY, or for a name that holds an `@` use -r NAME"
            )
        if (wanted := os.environ.get("AGENTMAIL_TEAM", "").strip().lower()) not in ("", found.team):
            raise AgentmailError(
                f"AGENTMAIL_TEAM is {wanted[:63]}, but this store's mailman joined the team {found.team}; "
                f"unset it, or run `{RESTART}`"
            )
        if self._store.exists() and not self._store.is_local():
            raise AgentmailError(f"{self._store.root} is committed to git, so nothing in it is relayed; delete it")
        return found

    def outbox(self, host: str) -> Outbox:
        return self._outboxes.get(host) or self._outboxes.setdefault(host, Outbox(self._store, self.place.team, host))

    def check(self, name: str, host: str, *, create: bool) -> None:
        """Raises unless the agent has been seen, however long ago."""
        if not (create or self._has_seen(name, host)):
            self._hosts[host] = hosts.host(self._store, self.place.team, host)
            if not self._has_seen(name, host):
                raise RecipientNotFound(f"recipient not found: {name}@{host}; {self._hint(name, host)}")

    def _has_seen(self, name: str, host: str) -> bool:
        return (seen := self._hosts.get(host)) is not None and _status(seen, name) is not None

    def _hint(self, name: str, host: str) -> str:
        from difflib import get_close_matches

        known = [f"{agent}@{each.name}" for each in hosts.known(self._store, self.place.team) for agent in each.agents]
        if near := get_close_matches(f"{name}@{host}", known, cutoff=0.7):
            return f"did you mean {' or '.join(near)}? --create writes to one that has not been seen yet"
        missing = "that agent" if self._hosts[host] else "that host"
        why = trouble(self._store) or "`agentmail recipients` lists the names"
        return f"{missing} has not been seen in the team {self.place.team}, and --create writes to it anyway; {why}"


def trouble(store: Store) -> str | None:
    """Why the outbox is not being emptied."""
    if not duty.is_taken(store):
        return "no mailman runs to relay (start one with `agentmail mailman --daemon`)"
    if not hosts.is_relaying(store):
        return f"the mailman was started with no relay set (with one set, run `{RESTART}`)"
    link = hosts.link(store)
    return f"{link.fault} (see `agentmail doctor`)" if link and link.fault else None


def delays(store: Store, sent: list[Envelope]) -> list[str]:
    if why := trouble(store):
        return [why]
    if not (link := hosts.link(store)) or not link.connected:
        return []  # it is connecting
    reasons = []
    for envelope in sent:
        host = hosts.host(store, link.team, name := envelope["to_host"])
        if host is None or host.until <= store.clock.time():
            reasons.append(f"the host {name} {'is away' if host else 'has not been seen'}")
        elif _status(host, bare(envelope["to"], name)) == "offline":
            reasons.append(f"{envelope['to']} is offline")
    return list(dict.fromkeys(reasons))


def present(store: Store, name: str) -> Host | None:
    """The host, if both it and we are connected."""
    link = hosts.link(store)
    host = hosts.host(store, link.team, name) if link and link.connected and hosts.is_relaying(store) else None
    return host if host and host.until > store.clock.time() else None


class Peer:
    """The far end of an `ask`. A host that was away from the start is waited for."""

    def __init__(self, store: Store, question: Envelope) -> None:
        self._store, self._host = store, str(question["to_host"])
        self._name = bare(question["to"], self._host)
        self._last: Host | None = None

    def has_left(self) -> str | None:
        if host := present(self._store, self._host):
            self._last = host
            return "is offline" if _status(host, self._name) == "offline" else None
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
