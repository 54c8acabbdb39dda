"""Who can be written to."""

import os
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from agentmail import terminals
from agentmail.errors import AgentmailError, RecipientNotFound
from agentmail.identity import liveness, renames, resolve
from agentmail.identity.caller import Caller
from agentmail.identity.panes import Panes, other_store
from agentmail.store import entries, ignore, mailbox, names, user_config
from agentmail.store.entries import Entries, Entry
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.terminals.base import Pane, Unreachable

if TYPE_CHECKING:
    from agentmail.remote.directory import Directory


class Target(NamedTuple):
    """A recipient as the sender wrote it."""

    name: str
    everyone: bool = False
    host: str | None = None


def targets(to: str) -> list[Target]:
    """Read `bob`, `bob@host`, `bob,carol` or `@all`."""
    return [one_target(part.strip()) for part in to.split(",")]


def one_target(written: str) -> Target:
    if names.key(written) in names.RESERVED_KEYS:
        return Target(written)
    if "@" not in written or written.lower() == "@all":
        return Target(written, everyone="@" in written)
    from agentmail.remote.relay_settings import is_label

    name, _, host = written.rpartition("@")
    if not (name and is_label(host.lower())):
        raise AgentmailError(
            f"`@` is reserved in TO, as in @all, @user and NAME@HOST; for a name that holds one, use -r {written!r}"
        )
    return Target(name, host=host.lower())


class Recipient(NamedTuple):
    name: str
    """On another host, NAME@HOST."""
    key: str
    entry: Entry | None = None
    host: str | None = None
    is_linked: bool = False
    """Whether it is of a linked store, and so of another team."""


class OtherHost(NamedTuple):
    """One of the relay's hosts, as last heard, or a linked store, as it is."""

    name: str
    own_name: str
    """What it calls this store."""
    agents: dict[str, str]
    """Each one's status, or an empty one."""
    details: dict[str, dict[str, str]]
    """What a relay's host has told of each."""
    linked: Store | None = None

    def address(self, name: str) -> str:
        """Return what we call an agent that has this name there."""
        return name.removesuffix(f"@{self.own_name}") if not name or "@" in name[1:] else f"{name}@{self.name}"


def other_hosts(store: Store) -> list[OtherHost]:
    """Return those that have not gone. A link hides a host of the same name."""
    if not (os.path.lexists(store.path("mailman.link")) or os.path.lexists(user_config.links_file())):
        return []
    from agentmail.remote import hosts, links

    found = {}
    if relay := hosts.link(store):
        present = hosts.present(store, relay.team)
        found = {each.name: OtherHost(each.name, relay.host, each.agents, each.details) for each in present}
    for link in links.of_or_none(store).values():
        found.pop(link.name, None)
        with suppress(AgentmailError, OSError):  # `links` and `doctor` tell of that
            there = link.open(store)
            found[link.name] = OtherHost(link.name, link.own_name, Roster(there).statuses(), {}, there)
    return list(found.values())


def _on_host(name: str, host: str, status: str = "", *, is_linked: bool = False) -> Recipient:
    address = f"{name}@{host}"
    entry = Entry(recipient=address, status=status) if status else None
    return Recipient(address, names.key(address), entry, host, is_linked)


class Roster:
    """The windows of the caller's session, every name with a mailbox or an entry, and other hosts' agents.

    Each is read when needed.
    """

    def __init__(self, store: Store, caller: Caller | None = None, panes: Panes | None = None) -> None:
        self._store, self._caller, self.panes = store, caller, panes or Panes(store)
        self._own = caller.key if caller else None

    @cached_property
    def ignored(self) -> set[str]:
        return ignore.ignored(self._store)

    @cached_property
    def entries(self) -> Entries:
        return entries.load_or_none(self._store)

    @cached_property
    def left_names(self) -> dict[str, str]:
        return renames.forwards(self._store)

    @cached_property
    def windows(self) -> dict[str, Pane]:
        """A pane for each name in the caller's session."""
        found: dict[str, Pane] = {}
        if self._caller and (address := self._caller.address):
            with suppress(Unreachable):  # a sandbox: the store's own names still work
                own = self.panes.at(address)
                for pane in self.panes.on(address.server):
                    is_the_persons = (pane == own and self._own == names.PERSON_KEY) or resolve.is_a_bare_shell(pane)
                    if own and pane.groups & own.groups and pane.name and not is_the_persons:
                        found.setdefault(names.key(pane.name), pane)
        return found

    @cached_property
    def directory(self) -> "Directory":
        from agentmail.remote.directory import Directory

        return Directory(self._store)

    @cached_property
    def other_hosts(self) -> list[OtherHost]:
        return other_hosts(self._store)

    def everyone(self) -> list[Recipient]:
        return self.local() + self.remote()

    def remote(self) -> list[Recipient]:
        """The agents of the hosts and the linked stores that have not gone."""
        return [
            _on_host(name, host.name, status, is_linked=host.linked is not None)
            for host in self.other_hosts
            for name, status in host.agents.items()
        ]

    def local(self) -> list[Recipient]:
        """Windows first, in their order. The caller is listed even if ignored, and the person never is."""
        spelled = {key: names.from_key(key) for key in mailbox.keys(self._store) if key not in self.left_names}
        spelled |= {self._caller.key: self._caller.name} if self._caller else {}
        spelled |= {key: entry.name for key, entry in self.entries.items()}
        spelled |= {key: pane.name for key, pane in self.windows.items()}
        return [
            Recipient(spelled[key], key, self.entries.get(key))
            for key in dict.fromkeys([*self.windows, *sorted(spelled)])
            if key not in names.RESERVED_KEYS and (key == self._own or key not in self.ignored)
        ]

    def statuses(self) -> dict[str, str]:
        """Return what other hosts see: every name here with its status, and the windows that work in this project."""
        found = {}
        with suppress(Unreachable):
            for pane in self.panes.live_on(terminals.own_server()):
                if pane.name and pane.folder and not other_store(self._store, pane):
                    found[names.key(pane.name)] = pane.name, ""
        for each in self.local():
            status = (each.entry and each.entry.status) or ""
            found[each.key] = each.name, "offline" if self.panes.why_gone(each.key, each.entry) else status
        return dict(agent for key, agent in sorted(found.items()) if key not in self.ignored)

    def others(self) -> list[Recipient]:
        return [each for each in self.everyone() if each.key != self._own]

    def agents(self) -> list[Recipient]:
        """Return the others, less each window that has never used agentmail and shows a shell, an editor or a REPL."""
        return [each for each in self.others() if each.entry or not self._is_a_persons(each.key)]

    def _team(self) -> list[Recipient]:
        return [each for each in self.agents() if not each.is_linked]

    def _is_a_persons(self, key: str) -> bool:
        from agentmail.wake import screen

        pane = self.windows.get(key)
        with suppress(Unreachable):
            if pane and not liveness.has_reader(self._store, key):
                return screen.read(terminals.connect(pane.address.server).look(pane.address)).is_a_persons
        return False

    def resolve(self, wanted: list[Target], *, create: bool = False) -> list[Recipient]:
        """Each recipient once. If one is unknown, none is returned."""
        found: dict[tuple[str, str | None], Recipient] = {}
        for target in wanted:
            for each in self._team() if target.everyone else [self.find(target.name, target.host, create=create)]:
                found.setdefault((each.key, each.host), each)
        if not found:
            raise RecipientNotFound("recipient not found: there is nobody else here; see `agentmail recipients`")
        return list(found.values())

    def find(self, name: str, host: str | None = None, *, create: bool = False) -> Recipient:
        name = names.checked(name)
        key = names.key(name)
        if host and host in self.directory.links:
            if not (create or key == names.PERSON_KEY):
                self._check_linked(name, host)
            return _on_host(name, host)
        if host and not self.directory.is_own(host):
            self.directory.check(name, host, create=create or key == names.PERSON_KEY)
            return _on_host(name, host)
        if key == self._own:
            raise RecipientNotFound("recipient not found: cannot send message to self")
        if key == names.PERSON_KEY:
            return Recipient(names.PERSON, key)
        if key in names.RESERVED_KEYS:
            raise RecipientNotFound(f"recipient not found: {names.MAILMAN} only sends news, and needs no answer")
        if key in self.ignored:
            raise RecipientNotFound(f"recipient not found: {name} is listed in .agentmailignore; take it off that list")
        if create:
            return Recipient(names.for_an_agent(name), key)
        if (present := self.left_names.get(key)) and key not in self.entries and key not in self.windows:
            raise RecipientNotFound(f"recipient not found: {name}; it is now called {present}")
        if files.is_folder(self._store.path("mailboxes", key)) or key in self.entries or key in self.windows:
            return Recipient(name, key)
        if self._was_lost(key):
            return Recipient(name, key)
        if "@" in name and (listed := next((each for each in self.remote() if each.key == key), None)):
            return listed
        raise RecipientNotFound(f"recipient not found: {name}; {self._hint(name)}")

    def _check_linked(self, name: str, host: str) -> None:
        """Raise unless the linked store has this agent. Mail for one that is away waits, whoever it is for."""
        try:
            there = self.directory.links[host].open(self._store)
        except (AgentmailError, OSError):
            return
        key = names.key(name)
        if key in ignore.ignored(there):
            raise RecipientNotFound(f"recipient not found: {name} is listed in the .agentmailignore of {host}")
        if not files.is_folder(there.path("mailboxes", key)) and key not in map(names.key, Roster(there).statuses()):
            raise RecipientNotFound(f"recipient not found: {name}@{host}; {self._hint(f'{name}@{host}')}")

    def _was_lost(self, key: str) -> bool:
        """Tell whether a running agent has this name, though the store was deleted a moment ago."""
        from agentmail.identity import recovery

        with suppress(OSError):
            recovery.restore(self._store)
            return key in entries.load(self._store)
        return False

    def _hint(self, name: str) -> str:
        from difflib import get_close_matches

        others = {names.fold(each.name): each.name for each in self.others()}
        if near := get_close_matches(names.fold(name), others, cutoff=0.5):
            return f"did you mean {' or '.join(others[each] for each in near)}?"
        return "`agentmail recipients` lists the names, and --create writes to one that has not started yet"
