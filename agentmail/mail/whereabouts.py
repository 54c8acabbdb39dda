"""Which pane a name belongs to."""

import _thread
from contextlib import suppress

from agentmail import terminals
from agentmail.errors import AgentmailError
from agentmail.mail import sessions
from agentmail.store import location, names
from agentmail.store.entries import Entries, Entry
from agentmail.store.store import Store
from agentmail.terminals import programs
from agentmail.terminals.pane import Address, Gone, Pane, Server, Unreachable


class NoPane(AgentmailError):
    """The name has no pane that a wake could go to. The text says why."""


class Panes:
    """The panes of each server, asked for once. Threads may share it, and a hung server delays only its own."""

    def __init__(self) -> None:
        self._guards: dict[Server, _thread.LockType] = {}
        self._answers: dict[Server, list[Pane] | Unreachable] = {}

    def on(self, server: Server) -> list[Pane]:
        """Raises Unreachable if that is not known."""
        with self._guards.setdefault(server, _thread.allocate_lock()):
            if server not in self._answers:
                try:
                    self._answers[server] = terminals.connect(server).panes()
                except Unreachable as error:
                    self._answers[server] = error
        if isinstance(answer := self._answers[server], Unreachable):
            raise type(answer)(*answer.args)
        return answer

    def live_on(self, server: Server) -> list[Pane]:
        """Like `on`, but a server that has ended simply has none."""
        try:
            return self.on(server)
        except Gone:
            return []

    def at(self, address: Address) -> Pane | None:
        return next((pane for pane in self.live_on(address.server) if pane.address == address), None)


def recorded(store: Store, entry: Entry | None) -> Address | None:
    """The pane in an entry, if it was recorded in this very store and not in one that was copied or cloned."""
    record = entry.get("pane") if entry else None
    if not isinstance(record, dict) or record.get("store") != store.origin():
        return None
    kind, server, instance, pane = (str(record.get(field)) for field in ("kind", "server", "instance", "id"))
    return Address(Server(kind, server), instance, pane)


def is_named_by_pane(entry: Entry) -> bool:
    """Whether the name came from the pane or its window, and so ends when they are called something else."""
    return bool(entry["pane"].get("named_by") != "environment")


def record(store: Store, entries: Entries, entry: Entry, address: Address, named_by: str) -> None:
    entry["pane"] = {
        "kind": address.server.kind,
        "server": address.server.path,
        "instance": address.instance,
        "id": address.id,
        "named_by": named_by,
        "store": store.origin(),
    }
    if is_named_by_pane(entry):  # a pane has one such name at a time
        for other in entries.values():
            if other is not entry and recorded(store, other) == address and is_named_by_pane(other):
                del other["pane"]


def recorded_pane(store: Store, entry: Entry | None, panes: Panes) -> Pane | None:
    """The recorded pane, if it is still open and still goes by the entry's name."""
    if entry is None or (address := recorded(store, entry)) is None or (pane := panes.at(address)) is None:
        return None
    lasting = not is_named_by_pane(entry) or sessions.is_live(store, entry)
    return pane if lasting or names.key(pane.name) == names.key(entry.name) else None


def holder(store: Store, entry: Entry | None, own: Address | None, panes: Panes) -> str | None:
    """Who else is using this name: a running CLI, or another pane that has not gone back to its shell."""
    if (session := sessions.of(store, entry)) and sessions.is_live(store, entry):
        address = recorded(store, entry)
        return f"the {session.cli} in {f'pane {address.id}' if address else session.folder}"
    with suppress(Unreachable):
        if recorded(store, entry) not in (None, own) and (pane := recorded_pane(store, entry, panes)):
            elsewhere = not store.location.chosen and other_store(store, pane)
            if not (session or elsewhere or programs.plain(pane.command) in programs.SHELLS):
                return f"pane {pane.address.id}" + (" of another tmux" if own and own[:2] != pane.address[:2] else "")
    return None


def other_store(store: Store, pane: Pane) -> str | None:
    """The store that the pane's folder leads to, if that is not this one."""
    if not pane.folder:
        return None
    root = location.of_folder(pane.folder).root
    return None if root == store.root else root


def find(store: Store, key: str, entry: Entry | None, panes: Panes) -> Pane:
    """Where this name's wakes go. Raises NoPane, or Unreachable if a terminal does not answer."""
    if pane := recorded_pane(store, entry, panes):
        return pane
    if sessions.is_live(store, entry):
        raise NoPane("it runs outside tmux, so nothing can be typed to it; its next turn hands the mail over")
    named = [pane for pane in panes.live_on(terminals.own_server()) if names.key(pane.name) == key]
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
