"""Who is calling."""

import os
from typing import NamedTuple

from agentmail import terminals, text
from agentmail.errors import NoName
from agentmail.mail import whereabouts
from agentmail.mail.whereabouts import Panes
from agentmail.store import entries, names
from agentmail.store.store import Store
from agentmail.terminals.pane import Address, Unreachable

NO_TMUX = "agentmail must run inside a tmux session"
REMEDY = "set AGENTMAIL_NAME to act under a name"


class Caller(NamedTuple):
    name: str
    address: Address | None = None
    named_by: str = "environment"
    """`environment`, `binding` or `window`."""

    @property
    def key(self) -> str:
        return names.key(self.name)


def identify(store: Store, panes: Panes) -> Caller:
    """AGENTMAIL_NAME, else the name bound to our pane, else its window's. Raises NoName."""
    address = terminals.own_address()
    if name := text.from_system(os.environ.get("AGENTMAIL_NAME", "")).strip():
        return Caller(names.checked(name), address)
    if address is None:
        raise NoName(f"{NO_TMUX}; outside one, {REMEDY}")
    try:
        pane = next((pane for pane in panes.on(address.server) if pane.address == address), None)
    except Unreachable as error:
        if caller := _as_last_recorded(store, address):
            return caller
        raise NoName(f"{NO_TMUX} that it can reach ({error}); {REMEDY}") from None
    if pane is None:
        raise NoName(f"{NO_TMUX}, and TMUX_PANE names a pane that has closed; {REMEDY}")
    if not pane.name.strip():
        raise NoName("this tmux window has no name; run `agentmail name NAME`")
    return Caller(pane.name, address, "binding" if pane.bound else "window")


def _as_last_recorded(store: Store, address: Address) -> Caller | None:
    """A sandbox may block tmux's socket. The store remembers what this pane was called."""
    for entry in entries.load_or_none(store).values() if store.exists() else ():
        if whereabouts.recorded(store, entry) == address and whereabouts.is_named_by_pane(entry):
            return Caller(entry.name, address, str(entry["pane"].get("named_by")))
    return None
