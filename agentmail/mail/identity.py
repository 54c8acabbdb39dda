"""Who is calling."""

import os
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from agentmail import terminals, text
from agentmail.errors import NoName
from agentmail.mail import lineage, sessions, whereabouts
from agentmail.mail.lineage import Cli
from agentmail.mail.whereabouts import Panes
from agentmail.store import entries, names
from agentmail.store.entries import Entries, Entry
from agentmail.store.store import Store
from agentmail.system import processes
from agentmail.system.processes import Process
from agentmail.terminals import tmux
from agentmail.terminals.pane import Address, Pane, Unreachable

NO_TMUX = "agentmail must run inside a tmux session"
REMEDY = "set AGENTMAIL_NAME to act under a name"
SHARED_DAEMON = (
    "Codex's shared daemon hides which agent this is; run `agentmail setup codex` and trust its hooks, "
    "or start it with `codex --no-daemon`"
)
_SESSION_IDS = ("CODEX_THREAD_ID", "CODEX_SESSION_ID", "CLAUDE_CODE_SESSION_ID")


class Caller(NamedTuple):
    name: str
    address: Address | None = None
    named_by: str = "environment"
    """`environment`, `session`, `binding` or `window`."""

    @property
    def key(self) -> str:
        return names.key(self.name)


def named_in(variables: "os._Environ[str] | dict[str, str]") -> str:
    return text.from_system(variables.get("AGENTMAIL_NAME", "")).strip()


def of_session(store: Store, entry: Entry) -> Caller:
    return Caller(entry.name, whereabouts.recorded(store, entry), "session")


def identify(store: Store, panes: Panes, thread: str | None = None) -> Caller:
    """The name of the CLI that we run under; else AGENTMAIL_NAME, our pane's bound name, or its window's.

    `thread` is Codex's id for the conversation, where it comes with a request. Raises NoName.
    """
    address, name, known = terminals.own_address(), named_in(os.environ), _known(store)
    if entry := own_session(store, known, thread):
        return of_session(store, entry)
    if thread or any(mark in os.environ for mark in lineage.MARKS):
        name, address = _unless_inherited(name, address)
    if name:
        return Caller(names.checked(name), address)
    if address is None:
        raise NoName(f"{NO_TMUX}; outside one, {REMEDY}")
    try:
        pane = next((pane for pane in panes.on(address.server) if pane.address == address), None)
    except Unreachable as error:
        if caller := _as_last_recorded(store, known, address):
            return caller
        raise NoName(f"{NO_TMUX} that it can reach ({error}); {REMEDY}") from None
    if pane is None:
        raise NoName(f"{NO_TMUX}, and TMUX_PANE names a pane that has closed; {REMEDY}")
    if not pane.name.strip():
        raise NoName("this window has no name; run `agentmail name NAME`")
    return _as_pane(store, known, pane, panes)


def _known(store: Store) -> Entries:
    with suppress(OSError):  # the command's own work tells of that
        return entries.load(store)
    return {}


@lru_cache(maxsize=1)
def _line(_pid: int) -> tuple[list[Process], list[Cli]]:
    ancestors = list(processes.ancestors())
    return ancestors, lineage.agents(ancestors)


def own_session(store: Store, known: Entries, thread: str | None = None) -> Entry | None:
    """The entry of the CLI that we run under, unless this command was given a name or a pane of its own."""
    if not (held := [each for each in sessions.among(store, known) if not each[1].ended]):
        return None
    ancestors, clis = _line(os.getpid())
    nearer = ancestors[: ancestors.index(clis[0].process) + 1] if clis else ancestors
    found = next((each for process in nearer for each in held if each[1].is_held_by(process)), None)
    if found is None and (not clis or clis[0].is_shared):  # a sandbox hides our ancestors, and a daemon is everyone's
        ids = filter(None, [thread, *map(os.environ.get, _SESSION_IDS[: 2 if clis else 3])])
        found = next((each for wanted in ids for each in held if each[1].id == wanted), None)
    if found is None:
        return None
    address = terminals.own_address()
    inherited = named_in(os.environ) in ("", found[1].variable) and (address is None or address.id == found[1].pane)
    return found[0] if inherited else None


def _unless_inherited(name: str, address: Address | None) -> tuple[str, Address | None]:
    """For a CLI without our hooks: its name and pane, unless there is evidence that they are another agent's."""
    clis = _line(os.getpid())[1]
    if not clis:
        if not name and address and "CODEX_THREAD_ID" in os.environ and lineage.codex_has_a_daemon():
            raise NoName(SHARED_DAEMON)
    elif clis[0].is_shared or len(clis) > 1:
        theirs = processes.variables(clis[0 if clis[0].is_shared else 1].process.pid)
        if name and name != named_in(theirs):
            return name, None
        if clis[0].is_shared:
            return _of_only_codex_here()
        if name or (address and lineage.is_shared_with(address, theirs)):
            raise NoName(f"this {clis[0].name} was started by another agent, whose name it may not use; {REMEDY}")
    return name, address


def _of_only_codex_here() -> tuple[str, Address | None]:
    here = os.path.join(os.path.realpath(os.getcwd()), "")
    clients = [each for each in lineage.codex_clients() if here.startswith(os.path.join(each.folder, ""))]
    if len(clients) != 1:
        raise NoName(SHARED_DAEMON)
    return named_in(clients[0].variables), tmux.own_address(clients[0].variables)


def _as_pane(store: Store, known: Entries, pane: Pane, panes: Panes) -> Caller:
    caller = Caller(pane.name, pane.address, "binding" if pane.bound else "window")
    entry = known.get(caller.key)
    if entry and sessions.is_live(store, entry) and whereabouts.recorded(store, entry) == pane.address:
        return of_session(store, entry)
    if holder := whereabouts.holder(store, entry, pane.address, panes):
        raise NoName(f"the name {pane.name} belongs to {holder}; run `agentmail name NAME` to take one of your own")
    return caller


def _as_last_recorded(store: Store, known: Entries, address: Address) -> Caller | None:
    """A sandbox may block tmux's socket. The store remembers what this pane was called."""
    for entry in known.values():
        if whereabouts.recorded(store, entry) == address and whereabouts.is_named_by_pane(entry):
            named_by = str(entry["pane"].get("named_by"))
            if named_by != "session" or sessions.is_live(store, entry):
                return Caller(entry.name, address, named_by)
    return None
