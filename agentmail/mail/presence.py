"""What an agent says of itself: its status, its name, and that it has looked for mail."""

from agentmail import terminals
from agentmail.errors import AgentmailError, NoName
from agentmail.mail import whereabouts
from agentmail.mail.identity import NO_TMUX, REMEDY, Caller
from agentmail.mail.whereabouts import Panes
from agentmail.store import entries, intake, names
from agentmail.store.entries import Entries, Entry
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.system.clock import rfc3339
from agentmail.terminals.pane import Pane


def join(store: Store, caller: Caller) -> Mailbox:
    """Make the store and the caller's mailbox, so that others can write to it."""
    intake.prepare(store)
    mailbox = Mailbox(store, caller.key)
    mailbox.make()
    return mailbox


def _own_entry(store: Store, known: Entries, caller: Caller) -> Entry:
    entry = known.setdefault(caller.key, Entry(recipient=caller.name, updated_at=rfc3339(store.clock.time())))
    if caller.address:
        if whereabouts.recorded(store, entry) not in (None, caller.address):
            entry.arm()  # the wake on record went to another pane
        whereabouts.record(store, known, entry, caller.address, caller.named_by)
    return entry


def set_status(store: Store, caller: Caller, status: str) -> Entry:
    join(store, caller)
    with entries.editing(store) as known:
        entry = _own_entry(store, known, caller)
        entry.update(status=status, updated_at=rfc3339(store.clock.time()))
        entry.arm()
    return entry


def note_read(store: Store, caller: Caller, *, emptied: bool) -> None:
    """Outside a pane this writes no entry and no time, but an emptied mailbox still arms the next wake."""
    if caller.address is None:
        entry = entries.load(store).get(caller.key) if emptied else None
        if entry is None or entry.status != "ready":
            return
    with entries.editing(store) as known:
        if caller.address:
            _own_entry(store, known, caller)["last_read_at"] = int(store.clock.time() * 1000)
        if emptied and caller.key in known:
            known[caller.key].arm()


def introduce(store: Store, caller: Caller) -> None:
    join(store, caller)
    if caller.address:
        with entries.editing(store) as known:
            _own_entry(store, known, caller)


def bind(store: Store, name: str, panes: Panes) -> Caller:
    """Give our pane a name that outlasts its window's."""
    if (address := terminals.own_address()) is None:
        raise NoName(f"{NO_TMUX} to bind a name to a pane; outside one, {REMEDY}")
    caller = Caller(names.checked(name).strip(), address, "binding")
    if (own := panes.at(address)) is None:
        raise NoName(f"{NO_TMUX}, and TMUX_PANE names a pane that has closed; {REMEDY}")
    join(store, caller)
    with entries.editing(store) as known:
        if rival := _rival(store, known.get(caller.key), caller.key, own, panes):
            raise AgentmailError(f"the name {caller.name} is taken by pane {rival.address.id}; choose another")
        terminals.connect(address.server).bind(address, caller.name)
        _own_entry(store, known, caller)["recipient"] = caller.name
    if names.key(own.name) != caller.key and (left := len(Mailbox.of(store, own.name).files())):
        store.warn(f"{left} unread message(s) stay with the name {own.name}; AGENTMAIL_NAME can read them")
    return caller


def _rival(store: Store, entry: Entry | None, key: str, own: Pane, panes: Panes) -> Pane | None:
    """Another pane with this name. One that only shares our window, and so its name, is none."""
    named = [
        p for p in panes.on(own.address.server) if names.key(p.name) == key and not whereabouts.other_store(store, p)
    ]
    for pane in filter(None, [whereabouts.recorded_pane(store, entry, panes), *named]):
        sibling = (pane.address.server, pane.window) == (own.address.server, own.window) and not pane.bound
        if pane.address != own.address and not sibling:
            return pane
    return None
