"""What an agent says of itself: its status, its name, and that it has looked for mail."""

import os

from agentmail.errors import AgentmailError, NoName
from agentmail.identity import caller as callers
from agentmail.identity import evidence, registry, renames, resolve
from agentmail.identity.caller import NEEDS_A_PANE, Caller
from agentmail.identity.evidence import Evidence
from agentmail.identity.panes import Panes
from agentmail.identity.resolve import REMEDY
from agentmail.mail import forwarding
from agentmail.store import entries, intake, names
from agentmail.store.entries import Entry
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.wake import record
from agentmail.wake.state import Trigger

_LONGEST_DOING = 200


def join(store: Store, caller: Caller) -> Mailbox:
    """Make the store and the caller's mailbox, so that others can write to it."""
    intake.prepare(store)
    if not caller.token:  # a session's `ask` may still be waiting under a name that it has left
        renames.take_up(store, caller.key)
    forwarding.forward(store)
    mailbox = Mailbox(store, caller.key)
    mailbox.make()
    return mailbox


def status_meant(written: str) -> str:
    """Also take the word that `top` shows."""
    return "ready" if written == "idle" else written


def set_status(store: Store, caller: Caller, status: str, doing: str | None = None) -> Entry:
    """`doing` stands until the agent next gives a status itself, or its name has a new holder."""
    if caller.key == names.PERSON_KEY:
        raise AgentmailError(
            f"{names.PERSON} has no status, since nobody wakes the person; "
            "to act as an agent, run `agentmail name NAME` or set AGENTMAIL_NAME"
        )
    doing = " ".join((doing or "").split())
    if len(doing) > _LONGEST_DOING:
        raise AgentmailError(f"say what you are doing in at most {_LONGEST_DOING} characters")
    join(store, caller)
    with entries.editing(store) as known:
        entry = registry.entry_for(store, known, caller)
        record.apply(entry, record.OF_STATUS[status], store.clock.time())
        entry.pop("doing", None)
        if not caller.token and store.location.projects:
            entry["folder"] = store.location.projects[0]
        if doing:
            entry["doing"] = doing
    return entry


def _has_a_place(caller: Caller) -> bool:
    return caller.named_by == "session" or (caller.address is not None and not caller.is_guest)


def note_read(store: Store, caller: Caller, *, emptied: bool) -> None:
    """Outside a pane this writes no entry and no time, but an emptied mailbox still arms the next wake."""
    if not _has_a_place(caller):
        entry = entries.load(store).get(caller.key) if emptied else None
        if entry is None or entry.status != "ready":
            return
    now = store.clock.time()
    with entries.editing(store) as known:
        if _has_a_place(caller):
            registry.entry_for(store, known, caller)["last_read_at"] = int(now * 1000)
        if emptied and caller.key in known:
            record.apply(known[caller.key], Trigger.REARMS, now)


def introduce(store: Store, caller: Caller) -> None:
    join(store, caller)
    if caller.address and not caller.is_guest:
        with entries.editing(store) as known:
            registry.entry_for(store, known, caller)


def take_name(store: Store, written: str, panes: Panes) -> Caller:
    """Rename the session that we run under, or else bind the name to our pane."""
    name = names.for_an_agent(written)
    if own := callers.own_session(store, panes):
        caller = callers.of_session(store, registry.rename(store, own.token, name, panes))
    else:
        caller = _bind(store, name, panes)
    forwarding.forward(store)
    return caller


def _bind(store: Store, name: str, panes: Panes) -> Caller:
    fixed = evidence.named_in(os.environ)
    if fixed and names.key(fixed) != names.key(name):
        raise AgentmailError(f"AGENTMAIL_NAME is {fixed}, which would win over a bound name; unset it first")
    ours = Evidence(panes, [])
    if ours.backup and resolve.speaks_for(ours, ours.backup.session):
        home = ours.backup.location.root
        raise AgentmailError(f"this agent has its name from the store {home}; rename it there, or {REMEDY}")
    if ours.claimed_address is None:
        raise NoName(f"{NEEDS_A_PANE} to bind a name to a pane; outside one, {REMEDY}")
    if ours.address is None:
        raise callers.in_another_terminal()
    own = panes.at(ours.address)
    if own is None:
        raise callers.pane_has_closed(ours.address)
    caller = Caller(name, own.address, "binding")
    join(store, caller)
    registry.bind(store, caller, own, panes)
    return caller
