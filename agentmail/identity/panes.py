"""The panes of each terminal under the names that this store knows them by, and which pane a name belongs to."""

import _thread
from contextlib import suppress
from functools import cached_property

from agentmail import terminals
from agentmail.errors import AgentmailError
from agentmail.identity import liveness, sessions
from agentmail.store import entries, location, names, records
from agentmail.store.entries import Entries, Entry
from agentmail.store.store import Store
from agentmail.terminals import programs
from agentmail.terminals.base import Address, Gone, Pane, Server, Unreachable

BINDINGS = "bindings.json"
OUTSIDE = (
    f"it runs outside {terminals.USUAL} and was not started with `{terminals.WRAPPER}`, "
    "so nothing can be typed to it; its next turn hands the mail over"
)


class NoPane(AgentmailError):
    """The name has no pane that a wake could go to. The text says why."""


def spelled(address: Address) -> str:
    return "\n".join([*address.server, address.instance, address.id])


def recorded(store: Store, entry: Entry | None) -> Address | None:
    """Return the pane in an entry, if it was recorded in this very store and not in one that was copied or cloned."""
    record = entry.get("pane") if entry else None
    if not isinstance(record, dict) or record.get("store") != store.origin():
        return None
    kind, server, instance, pane = (str(record.get(field)) for field in ("kind", "server", "instance", "id"))
    return Address(Server(kind, server), instance, pane)


def is_named_by_pane(entry: Entry) -> bool:
    """Tell whether the name came from the pane or its window, and so ends when they are called something else."""
    return bool(entry["pane"].get("named_by") != "environment")


def users_of(entry: Entry | None) -> list[tuple[int, int]]:
    """Return the pid and start of each program that has run agentmail under this name, in its recorded pane."""
    with suppress(TypeError, ValueError, LookupError, OverflowError):
        if entry:
            return [(int(pid), int(started)) for pid, started in entry["pane"]["used_by"]]
    return []


def with_sessions(store: Store, known: Entries) -> dict[Address, Entry]:
    """Return the panes that a live session runs in."""
    return {
        address: entry
        for entry in known.values()
        if "session" in entry and (address := recorded(store, entry)) and liveness.is_live(store, entry)
    }


def other_store(store: Store, pane: Pane) -> str | None:
    """Return the store that the pane's folder leads to, if that is not this one."""
    if not pane.folder:
        return None
    root = location.of_folder(pane.folder).root
    return None if root == store.root else root


class Panes:
    """One look at the terminals. Threads may share it, and a hung server delays only those who ask for its panes."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._guards: dict[Server, _thread.LockType] = {}
        self._answers: dict[Server, list[Pane] | Unreachable] = {}

    @cached_property
    def _sessions(self) -> dict[Address, Entry]:
        with suppress(OSError):  # the command's own work tells of that
            return with_sessions(self._store, entries.load(self._store))
        return {}

    @cached_property
    def _bindings(self) -> dict[str, str]:
        return records.load(self._store, BINDINGS, dict[str, str])

    def _named(self, pane: Pane) -> Pane:
        """A session's name comes first, then a bound name, and then the window's."""
        if entry := self._sessions.get(pane.address):
            return pane._replace(name=entry.name, bound=True, has_session=True)
        if not pane.bound and (name := self._bindings.get(spelled(pane.address))):
            return pane._replace(name=name, bound=True)
        return pane._replace(name=pane.name.strip())

    def on(self, server: Server) -> list[Pane]:
        """Raises Unreachable if they are not known."""
        with self._guards.setdefault(server, _thread.allocate_lock()):
            if server not in self._answers:
                try:
                    self._answers[server] = [self._named(pane) for pane in terminals.connect(server).panes()]
                except Unreachable as error:
                    self._answers[server] = error
        answer = self._answers[server]
        if isinstance(answer, Unreachable):
            raise type(answer)(*answer.args)
        return answer

    def live_on(self, server: Server) -> list[Pane]:
        """Like `on`, but a server that has ended simply has none."""
        try:
            return self.on(server)
        except Gone:
            return []

    def at(self, address: Address) -> Pane | None:
        """Return None for a pane that has closed. Raises Unreachable if that is not known."""
        try:
            return next((pane for pane in self.on(address.server) if pane.address == address), None)
        except Gone as error:
            if terminals.connect(address.server).outlives_its_socket(address):
                raise Unreachable(f"{error}, though its server runs") from None
            return None

    def of_entry(self, entry: Entry | None) -> Pane | None:
        """Return the recorded pane, if it is still open and still goes by the entry's name."""
        address = recorded(self._store, entry)
        pane = self.at(address) if address else None
        if entry is None or pane is None:
            return None
        if names.key(pane.name) == names.key(entry.name) or liveness.is_live(self._store, entry):
            return pane
        return None if pane.has_session or is_named_by_pane(entry) else pane

    def has_closed(self, entry: Entry | None) -> bool:
        """Tell whether the recorded pane is known to have closed."""
        address = recorded(self._store, entry)
        with suppress(Unreachable):
            return address is not None and self.at(address) is None
        return False

    def find(self, key: str, entry: Entry | None) -> Pane:
        """Return where this name's wakes go. Raises NoPane, or Unreachable if a terminal does not answer."""
        store = self._store
        if pane := self.of_entry(entry):
            return pane
        if liveness.is_live(store, entry):
            raise NoPane(OUTSIDE)
        named = [pane for pane in self.live_on(terminals.own_server()) if names.key(pane.name) == key]
        ours = [pane for pane in named if not other_store(store, pane)]
        if not ours and store.location.chosen and terminals.own_address():
            ours = named  # a pane's AGENTMAIL_DIR cannot be seen from outside
        ours = [pane for pane in ours if pane.bound] or ours
        if len(ours) == 1:
            return ours[0]
        if ours:
            listed = ", ".join(pane.address.id for pane in ours)
            raise NoPane(f"{len(ours)} panes have that name ({listed}); run `agentmail name NAME` in the agent's own")
        if named:
            raise NoPane(f"its pane works in another repository and reads {other_store(store, named[0])}")
        raise NoPane("no pane has that name")

    def holder(self, entry: Entry | None, own: Address | None) -> str | None:
        """Say who else is using a name: a session, or another pane that has not gone back to its shell."""
        store = self._store
        session = sessions.of(store, entry)
        address = recorded(store, entry)
        if session and liveness.is_live(store, entry):
            return f"the {session.cli} in {f'pane {address.id}' if address else session.folder}"
        if session or address in (None, own):
            return None
        with suppress(Unreachable):
            pane = self.of_entry(entry)
            if pane is None or programs.plain(pane.command) in programs.SHELLS:
                return None
            if store.location.chosen or not other_store(store, pane):
                is_elsewhere = own and own[:2] != pane.address[:2]
                return f"pane {pane.address.id}" + (f" of another {pane.address.server.kind}" if is_elsewhere else "")
        return None

    def why_gone(self, key: str, entry: Entry | None) -> str | None:
        """Say how an agent has left, in words that follow its name. None means that it may be there."""
        store = self._store
        if liveness.has_ended(store, entry):
            return None if liveness.has_reader(store, key) else "is offline"
        if entry and entry.status == "offline":
            return "is offline"
        if not self.has_closed(entry) or liveness.is_held(store, key, entry):
            return None
        try:
            self.find(key, entry)  # it may have started again in a new window
        except NoPane:
            return "has closed its pane"
        except Unreachable:
            pass
        return None
