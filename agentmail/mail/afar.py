"""The agents outside this store: those of the relay's hosts, as last heard, and those of linked stores, as they are."""

import os
from contextlib import suppress
from typing import NamedTuple

from agentmail import terminals
from agentmail.errors import AgentmailError
from agentmail.identity.panes import Panes, other_store
from agentmail.mail.roster import Roster
from agentmail.remote import hosts, links, outbox, progress
from agentmail.remote.hosts import Host
from agentmail.remote.links import Link
from agentmail.store import entries, ignore, names
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.team.activities import Team
from agentmail.terminals.base import Unreachable


class Place(NamedTuple):
    host: Host
    own_name: str
    """What it calls this store."""
    is_linked: bool


def places(store: Store) -> list[Place]:
    """A link hides a host of the same name."""
    linked = links.of_or_none(store)
    found = []
    if os.path.lexists(store.path(hosts.LINK_FILE)) and (relay := hosts.link(store)):
        found = [Place(each, relay.host, False) for each in hosts.present(store, relay.team) if each.name not in linked]
    for link in linked.values():
        with suppress(AgentmailError, OSError):  # `links` and `doctor` tell of that
            found.append(Place(as_host(link.open(store), link.name), link.own_name, True))
    return found


def as_host(store: Store, name: str) -> Host:
    """List every name in the store with its status and activity, and the windows that work in its project."""
    panes, found, details = Panes(store), {}, {}
    team = Team(store, panes, looks=False)
    with suppress(Unreachable):
        for pane in panes.live_on(terminals.own_server()):
            if pane.name and pane.folder and not other_store(store, pane):
                found[names.key(pane.name)] = pane.name, ""
    for each in Roster(store, None, panes).local():
        status = (each.entry and each.entry.status) or ""
        found[each.key] = each.name, "offline" if panes.why_gone(each.key, each.entry) else status
        told = team.describe(each) | {"waits_for": team.of(each.name).waits_for}
        if found[each.key][1] == "offline":
            told["state"] = "gone"
        details[each.name] = {field: value for field, value in told.items() if value}
    ignored = ignore.ignored(store)
    listed = dict(agent for key, agent in sorted(found.items()) if key not in ignored)
    return Host(name, float("inf"), listed, details)


class LinkedPeer:
    """The far end of an `ask`. A store that was away from the start is waited for."""

    def __init__(self, store: Store, link: Link, name: str) -> None:
        self._store, self._link, self._key = store, link, names.key(name)
        self._was_there = False

    def has_left(self) -> str | None:
        try:
            there = self._link.open(self._store)
        except (AgentmailError, OSError):
            return "is in a store that has moved or gone" if self._was_there else None
        self._was_there = True
        gone = Panes(there).why_gone(self._key, entries.load_or_none(there).get(self._key))
        may_have_answered = gone and self._link.own_name in outbox.unsent(there, links.TEAM)
        return None if may_have_answered else gone


def peer(store: Store, question: Envelope) -> LinkedPeer | progress.Peer:
    link = links.of_or_none(store).get(question["to_host"])
    return LinkedPeer(store, link, progress.bare(question["to"], link.name)) if link else progress.Peer(store, question)
