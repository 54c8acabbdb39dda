"""Who can be written to."""

from contextlib import suppress
from typing import NamedTuple

from agentmail.errors import RecipientNotFound
from agentmail.mail.identity import Caller
from agentmail.mail.whereabouts import Panes
from agentmail.store import entries, ignore, mailbox, names
from agentmail.store.entries import Entry
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.terminals.pane import Pane, Unreachable


class Recipient(NamedTuple):
    name: str
    key: str
    entry: Entry | None = None
    panes: tuple[Pane, ...] = ()
    """Those of the caller's session that go by this name."""


def _session(caller: Caller, panes: Panes) -> list[Pane]:
    if caller.address:
        with suppress(Unreachable):  # a sandbox: the store's own names still work
            if own := panes.at(caller.address):
                return [pane for pane in panes.on(caller.address.server) if pane.sessions & own.sessions]
    return []


class Roster:
    """The windows of the caller's session, and every name with a mailbox or an entry."""

    def __init__(self, store: Store, caller: Caller, panes: Panes) -> None:
        self._store, self._caller = store, caller
        self._entries = entries.load_or_none(store)
        self._ignored = ignore.ignored(store)
        self._windows: dict[str, list[Pane]] = {}
        for pane in _session(caller, panes):
            if pane.name.strip():
                self._windows.setdefault(names.key(pane.name), []).append(pane)

    def _recipient(self, key: str, spelled: str) -> Recipient:
        entry, panes = self._entries.get(key), tuple(self._windows.get(key, ()))
        return Recipient(panes[0].name if panes else entry.name if entry else spelled, key, entry, panes)

    def everyone(self) -> list[Recipient]:
        """Windows first, in their order. The caller is listed even if ignored."""
        own = self._caller
        keys = dict.fromkeys([*self._windows, *sorted({*self._entries, *mailbox.keys(self._store), own.key})])
        return [
            self._recipient(key, own.name if key == own.key else names.from_key(key))
            for key in keys
            if key == own.key or key not in self._ignored
        ]

    def find(self, name: str, *, create: bool = False) -> Recipient:
        key = names.key(names.checked(name))
        if key == self._caller.key:
            raise RecipientNotFound("recipient not found: cannot send message to self")
        if key in self._ignored:
            raise RecipientNotFound(f"recipient not found: {name} is listed in .agentmailignore")
        if (
            create
            or key in self._windows
            or key in self._entries
            or files.is_folder(self._store.path("mailboxes", key))
        ):
            return self._recipient(key, name)
        raise RecipientNotFound(f"recipient not found: {name}; {self._hint(name)}")

    def _hint(self, name: str) -> str:
        from difflib import get_close_matches

        others = {names.fold(each.name): each.name for each in self.everyone() if each.key != self._caller.key}
        if near := get_close_matches(names.fold(name), others, cutoff=0.5):
            return f"did you mean {' or '.join(others[each] for each in near)}?"
        return "`agentmail recipients` lists the names, and --create writes to one that has not started yet"
