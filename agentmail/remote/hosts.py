"""What the mailman knows of the server and the other hosts, written down for commands that never touch the network."""

from typing import NamedTuple

from agentmail.remote.relay_settings import is_label
from agentmail.store import names
from agentmail.store.store import Store
from agentmail.system import files, lock, typed

FOLDER = "relay"
LINK_FILE = "mailman.link"
LOCK = "relay"


class Link(NamedTuple):
    """The relay of this store's mailman, or of the last one that had any."""

    team: str
    host: str
    server: str
    connected: bool = False
    since: float = 0.0
    fault: str = ""
    remedy: str = ""

    @property
    def line(self) -> str:
        state = self.fault or f"{'connected' if self.connected else 'connecting'} to {self.server}"
        return f"Host {self.host} of the team {self.team}: {state}"


class Host(NamedTuple):
    name: str
    until: float
    """By our clock, when it counts as gone unless it is heard from again."""
    agents: dict[str, str]
    """Each one's status, or an empty one."""
    details: dict[str, dict[str, str]] = {}  # noqa: RUF012
    """What each is doing. An earlier release tells nothing."""

    def status_of(self, name: str) -> str | None:
        """Return the agent's status. That is empty if it has none, and None if there is no such agent."""
        key = names.key(name)
        return next((status for agent, status in self.agents.items() if names.key(agent) == key), None)


def is_relaying(store: Store) -> bool:
    """Whether a mailman runs, with a relay set."""
    return lock.is_held(store.path("locks", LOCK))


def link(store: Store) -> Link | None:
    """One that came with a clone counts for nothing."""
    found = typed.load(Link, store.path(LINK_FILE))
    return found if found and is_label(found.team) and is_label(found.host) and store.is_local() else None


def save_link(store: Store, now: Link | None) -> None:
    if now:
        store.save([LINK_FILE], now)
    else:
        files.remove(store.path(LINK_FILE))


def _path(store: Store, team: str, *host: str) -> str:
    return store.path(FOLDER, names.key(team), "hosts", *map(names.key, host))


def host(store: Store, team: str, name: str) -> Host | None:
    """As last heard of. None if it has never been seen."""
    found = typed.load(Host, _path(store, team, name))
    return found if found and found.name == name else None


def known(store: Store, team: str) -> list[Host]:
    listed = sorted(filter(is_label, map(names.from_key, files.names_in(_path(store, team)))))
    return [found for name in listed if (found := host(store, team, name))]


def present(store: Store, team: str) -> list[Host]:
    now = store.clock.time()
    return [each for each in known(store, team) if each.until > now]


def connected(store: Store, name: str) -> Host | None:
    """Return the host, if both it and we are connected."""
    ours = link(store)
    if not (ours and ours.connected and is_relaying(store)):
        return None
    found = host(store, ours.team, name)
    return found if found and found.until > store.clock.time() else None


def save(store: Store, team: str, heard: Host) -> None:
    store.folder(FOLDER, names.key(team), durable=True)  # mail will rest on it
    store.save([FOLDER, names.key(team), "hosts", names.key(heard.name)], heard)


def forget(store: Store, team: str, name: str) -> None:
    files.remove(_path(store, team, name))
