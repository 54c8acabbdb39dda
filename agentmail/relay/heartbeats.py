"""Who is where: this host's heartbeat for the others, and theirs written down for our commands."""

from agentmail.errors import BadMessage
from agentmail.relay import wire
from agentmail.remote import hosts
from agentmail.remote.hosts import Host
from agentmail.remote.relay_settings import is_label
from agentmail.store.store import Store
from agentmail.team.snapshot import Snapshot

SHOW_EVERY = 5.0
_HEARTBEATS_A_SECOND = 10  # in the whole team: each goes to every host
_MISSED = 3


def agents(store: Store) -> wire.Heartbeat:
    team = Snapshot(store, looks=False)
    statuses = team.roster.statuses()
    return wire.Heartbeat(statuses, 0, team.details(statuses))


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
