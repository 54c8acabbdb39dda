"""Agents on other hosts, as this store's files show them."""

import os
from functools import cached_property
from typing import NamedTuple

from agentmail.errors import AgentmailError, RecipientNotFound
from agentmail.remote import hosts, links, relay_settings
from agentmail.remote.hosts import Host
from agentmail.remote.links import Link
from agentmail.remote.outbox import Outbox
from agentmail.remote.progress import RESTART, trouble
from agentmail.store.store import Store


class Membership(NamedTuple):
    team: str
    host: str


def membership(store: Store) -> Membership | None:
    """Where this store stands: as its mailman says, else as our own settings do, else as the last mailman did."""
    link = hosts.link(store)
    if not (link and hosts.is_relaying(store)) and (settings := relay_settings.load(store)):
        return Membership(settings.team, settings.host)
    return Membership(link.team, link.host) if link else None


class Directory:
    """The other hosts. What it has found, it does not read again."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._hosts: dict[str, Host | None] = {}
        self._outboxes: dict[str, Outbox] = {}

    @cached_property
    def links(self) -> dict[str, Link]:
        return links.of_or_none(self._store)

    def allow_ended_link(self, host: str) -> None:
        """Let mail wait for a store that was unlinked, so that the tasks which had crossed can still be closed."""
        relay = membership(self._store)
        is_relayed = relay is not None and hosts.host(self._store, relay.team, host) is not None
        has_had_links = os.path.isdir(self._store.path(hosts.FOLDER, links.TEAM))
        if has_had_links and not is_relayed and host not in self.links:
            self._outboxes[host] = Outbox(self._store, links.TEAM, host)

    def is_own(self, host: str) -> bool:
        """Tell whether this is what the others call this store."""
        if host in self._outboxes:
            return False
        return any(link.own_name == host for link in self.links.values()) or host == self.membership.host

    @cached_property
    def membership(self) -> Membership:
        if (found := membership(self._store)) is None:
            raise RecipientNotFound(
                "recipient not found: nothing is linked under the name after the `@`, and no relay is set; "
                "for another repository here, or after a move or an `unlink`, run `agentmail link PATH`, "
                "for another machine set AGENTMAIL_RELAY, "
                "or for a name that holds an `@` use -r NAME"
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
        if host not in self._outboxes:
            self._outboxes[host] = Outbox(self._store, links.TEAM if host in self.links else self.membership.team, host)
        return self._outboxes[host]

    def check(self, name: str, host: str, *, create: bool) -> None:
        """Raises unless the agent has been seen, however long ago."""
        if not (create or self._has_seen(name, host)):
            self._hosts[host] = hosts.host(self._store, self.membership.team, host)
            if not self._has_seen(name, host):
                raise RecipientNotFound(f"recipient not found: {name}@{host}; {self._hint(name, host)}")

    def _has_seen(self, name: str, host: str) -> bool:
        return (seen := self._hosts.get(host)) is not None and seen.status_of(name) is not None

    def _hint(self, name: str, host: str) -> str:
        from difflib import get_close_matches

        known = [
            f"{agent}@{each.name}" for each in hosts.known(self._store, self.membership.team) for agent in each.agents
        ]
        if near := get_close_matches(f"{name}@{host}", known, cutoff=0.7):
            return f"did you mean {' or '.join(near)}? --create writes to one that has not been seen yet"
        missing = "that agent" if self._hosts[host] else "that host"
        why = trouble(self._store) or "`agentmail recipients` lists the names"
        return (
            f"{missing} has not been seen in the team {self.membership.team}, and --create writes to it anyway; {why}"
        )
