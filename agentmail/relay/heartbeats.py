"""Who is where: this host's heartbeat for the others, and theirs written down for our commands."""

from contextlib import suppress

from agentmail import terminals
from agentmail.errors import BadMessage
from agentmail.identity.panes import Panes, other_store
from agentmail.mail.activities import Team
from agentmail.mail.roster import Roster
from agentmail.relay import wire
from agentmail.remote import hosts
from agentmail.remote.hosts import Host
from agentmail.remote.relay_settings import is_label
from agentmail.store import ignore, names
from agentmail.store.store import Store
from agentmail.terminals.base import Unreachable

SHOW_EVERY = 5.0
_HEARTBEATS_A_SECOND = 10  # in the whole team: each goes to every host
_MISSED = 3


def agents(store: Store) -> wire.Heartbeat:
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
    return wire.Heartbeat(listed, 0, details)


class Heartbeats:
    def __init__(self, store: Store, team: str, own: str) -> None:
        self._store, self._team, self._own = store, team, own
        self._until: dict[str, float] = {}

    def interval(self) -> float:
        """Between two heartbeats that say the same. It grows with the team."""
        now = self._store.clock.time()
        return max(SHOW_EVERY, sum(until > now for until in self._until.values()) / _HEARTBEATS_A_SECOND)

    def heartbeat(self, listed: wire.Heartbeat, room: int, *, leaving: bool = False) -> wire.Heartbeat:
        heartbeat = listed._replace(good_for=0 if leaving else _MISSED * self.interval())
        if len(wire.heartbeat_parcel(heartbeat)) > room:
            heartbeat = heartbeat._replace(details={})
        while len(wire.heartbeat_parcel(heartbeat)) > room and heartbeat.agents:
            self._store.warn("this host has too many agents to list them all for the others; --create reaches the rest")
            heartbeat = heartbeat._replace(agents=dict(list(heartbeat.agents.items())[: len(heartbeat.agents) // 2]))
        return heartbeat

    def hear(self, host: str, data: bytes, at: float) -> None:
        """`at` is by our own clock."""
        if host == self._own or not is_label(host):
            return
        try:
            heartbeat = wire.heartbeat(data)
        except BadMessage as error:
            self._store.warn(f"the host {host} cannot be listed: {error}")
            return
        self._until[host] = until = float(at + heartbeat.good_for)
        hosts.save(self._store, self._team, Host(host, until, heartbeat.agents, heartbeat.details))

    def forget_before(self, cutoff: float) -> None:
        for host in hosts.known(self._store, self._team):
            if host.until < cutoff:
                hosts.forget(self._store, self._team, host.name)
                self._until.pop(host.name, None)
