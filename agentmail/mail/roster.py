"""Who can be written to."""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from agentmail.errors import AgentmailError, RecipientNotFound
from agentmail.mail.identity import Caller
from agentmail.mail.whereabouts import Panes
from agentmail.store import entries, ignore, mailbox, names
from agentmail.store.entries import Entries, Entry
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.terminals.pane import Pane, Unreachable


class Target(NamedTuple):
    """A recipient as the sender wrote it."""

    name: str
    everyone: bool = False


def targets(to: str) -> list[Target]:
    """Read `bob`, `bob,carol` or `@all`."""
    found = []
    for part in [each.strip() for each in to.split(",")] if "," in to else [to]:
        if "@" in part and part.lower() != "@all":
            raise AgentmailError(f"`@` is reserved in TO, as in @all; for a name that holds one, use -r {part!r}")
        found.append(Target(part, everyone="@" in part))
    return found


class Recipient(NamedTuple):
    name: str
    key: str
    entry: Entry | None = None


class Roster:
    """The windows of the caller's session, and every name with a mailbox or an entry. Each is read when needed."""

    def __init__(self, store: Store, caller: Caller | None, panes: Panes) -> None:
        self._store, self._caller, self._panes = store, caller, panes
        self._own = caller.key if caller else None
        self._ignored = ignore.ignored(store)

    @cached_property
    def entries(self) -> Entries:
        return entries.load_or_none(self._store)

    @cached_property
    def windows(self) -> dict[str, Pane]:
        """A pane for each name in the caller's session."""
        found: dict[str, Pane] = {}
        if self._caller and (address := self._caller.address):
            with suppress(Unreachable):  # a sandbox: the store's own names still work
                own = self._panes.at(address)
                for pane in self._panes.on(address.server):
                    if own and pane.sessions & own.sessions and pane.name.strip():
                        found.setdefault(names.key(pane.name), pane)
        return found

    def everyone(self) -> list[Recipient]:
        """Windows first, in their order. The caller is listed even if ignored."""
        spelled = {key: names.from_key(key) for key in mailbox.keys(self._store)}
        spelled |= {self._caller.key: self._caller.name} if self._caller else {}
        spelled |= {key: entry.name for key, entry in self.entries.items()}
        spelled |= {key: pane.name for key, pane in self.windows.items()}
        return [
            Recipient(spelled[key], key, self.entries.get(key))
            for key in dict.fromkeys([*self.windows, *sorted(spelled)])
            if key == self._own or key not in self._ignored
        ]

    def others(self) -> list[Recipient]:
        return [each for each in self.everyone() if each.key != self._own]

    def resolve(self, wanted: list[Target], *, create: bool = False) -> list[Recipient]:
        """Each recipient once. If one is unknown, none is returned."""
        found: dict[str, Recipient] = {}
        for target in wanted:
            for each in self.others() if target.everyone else [self.find(target.name, create=create)]:
                found.setdefault(each.key, each)
        if not found:
            raise RecipientNotFound("recipient not found: there is nobody else here; see `agentmail recipients`")
        return list(found.values())

    def find(self, name: str, *, create: bool = False) -> Recipient:
        key = names.key(names.checked(name))
        if key == self._own:
            raise RecipientNotFound("recipient not found: cannot send message to self")
        if key in self._ignored:
            raise RecipientNotFound(f"recipient not found: {name} is listed in .agentmailignore")
        if create or files.is_folder(self._store.path("mailboxes", key)) or key in self.entries or key in self.windows:
            return Recipient(name, key)
        raise RecipientNotFound(f"recipient not found: {name}; {self._hint(name)}")

    def _hint(self, name: str) -> str:
        from difflib import get_close_matches

        others = {names.fold(each.name): each.name for each in self.others()}
        if near := get_close_matches(names.fold(name), others, cutoff=0.5):
            return f"did you mean {' or '.join(others[each] for each in near)}?"
        return "`agentmail recipients` lists the names, and --create writes to one that has not started yet"
