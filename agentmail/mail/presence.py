"""What an agent says of itself: its status, its name, and that it has looked for mail."""

from contextlib import suppress

from agentmail import terminals
from agentmail.errors import AgentmailError, NoName
from agentmail.mail import identity, sessions, whereabouts
from agentmail.mail.identity import NO_TMUX, REMEDY, Caller
from agentmail.mail.whereabouts import Panes
from agentmail.store import entries, intake, names
from agentmail.store.entries import Entries, Entry
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.system.clock import rfc3339
from agentmail.terminals.pane import Pane, Unreachable
from agentmail.terminals.tmux import Tmux


def join(store: Store, caller: Caller) -> Mailbox:
    """Make the store and the caller's mailbox, so that others can write to it."""
    intake.prepare(store)
    mailbox = Mailbox(store, caller.key)
    mailbox.make()
    return mailbox


def _own_entry(store: Store, known: Entries, caller: Caller) -> Entry:
    entry = known.setdefault(caller.key, Entry(recipient=caller.name, updated_at=rfc3339(store.clock.time())))
    if caller.named_by == "session" or sessions.is_live(store, entry):
        return entry  # a script that reads under a running agent's name does not move its wakes
    if entry.pop("session", None):  # the status was that of a CLI which has ended
        entry.pop("status", None)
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
    if not (seated := caller.address or caller.named_by == "session"):
        entry = entries.load(store).get(caller.key) if emptied else None
        if entry is None or entry.status != "ready":
            return
    with entries.editing(store) as known:
        if seated:
            _own_entry(store, known, caller)["last_read_at"] = int(store.clock.time() * 1000)
        if emptied and caller.key in known:
            known[caller.key].arm()


def introduce(store: Store, caller: Caller) -> None:
    join(store, caller)
    if caller.address:
        with entries.editing(store) as known:
            _own_entry(store, known, caller)


def bind(store: Store, name: str, panes: Panes) -> Caller:
    """Give our pane a name that outlasts its window's, or the CLI that we run under another than it has."""
    if own_entry := identity.own_session(store, entries.load_or_none(store)):
        return _rename(store, own_entry, names.checked(name).strip(), panes)
    if (address := terminals.own_address()) is None:
        raise NoName(f"{NO_TMUX} to bind a name to a pane; outside one, {REMEDY}")
    caller = Caller(names.checked(name).strip(), address, "binding")
    if (own := panes.at(address)) is None:
        raise NoName(f"{NO_TMUX}, and TMUX_PANE names a pane that has closed; {REMEDY}")
    join(store, caller)
    with entries.editing(store) as known:
        if rival := _rival(store, known.get(caller.key), caller.key, own, panes):
            raise AgentmailError(f"the name {caller.name} is taken by pane {rival.address.id}; choose another")
        if sessions.is_live(store, entry := known.get(caller.key)):
            holder = whereabouts.holder(store, entry, address, panes)
            raise AgentmailError(f"the name {caller.name} is taken by {holder}; choose another")
        terminals.connect(address.server).bind(address, caller.name)
        _own_entry(store, known, caller)["recipient"] = caller.name
    _tell_of_mail_left(store, own.name, caller)
    return caller


def _tell_of_mail_left(store: Store, old: str, caller: Caller) -> None:
    if names.key(old) != caller.key and (left := len(Mailbox.of(store, old).files())):
        store.warn(f"{left} unread message(s) stay with the name {old}; AGENTMAIL_NAME can read them")


def _rename(store: Store, seen: Entry, name: str, panes: Panes) -> Caller:
    old_key, key, address = names.key(seen.name), names.key(name), whereabouts.recorded(store, seen)
    with entries.editing(store) as known:
        if key != old_key and (holder := whereabouts.holder(store, known.get(key), address, panes)):
            raise AgentmailError(f"the name {name} is taken by {holder}; choose another")
        entry = known[key] = Entry(known.pop(old_key, seen), recipient=name)
        entry.arm()
    join(store, caller := identity.of_session(store, entry))
    lease(store, entry)
    if key != old_key:  # so that whoever writes to the old name is told that it has gone
        files.remove_if_empty(Mailbox(store, old_key).folder)
    _tell_of_mail_left(store, seen.name, caller)
    return caller


def lease(store: Store, entry: Entry) -> None:
    """Have a CLI's pane go by its name for as long as it runs, whatever the window is called."""
    address, session = whereabouts.recorded(store, entry), sessions.of(store, entry)
    with suppress(Unreachable):  # the store alone is enough for mail and wakes
        if address and session and len(session.holders) == 1:
            terminal = terminals.connect(address.server)
            if isinstance(terminal, Tmux):
                terminal.lease(address, entry.name, *session.holders[0])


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
