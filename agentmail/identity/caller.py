"""The name that a command acts under."""

from contextlib import suppress
from typing import NamedTuple

from agentmail import terminals
from agentmail.errors import NoName
from agentmail.identity import backups, liveness, person, resolve, sessions
from agentmail.identity.evidence import Evidence
from agentmail.identity.panes import Panes, is_named_by_pane, recorded
from agentmail.identity.resolve import REMEDY
from agentmail.store import entries, names
from agentmail.store.entries import Entries, Entry
from agentmail.store.store import Store
from agentmail.terminals.base import Address, Unreachable

NEEDS_A_PANE = f"agentmail must run inside a {terminals.USUAL} session"


class Caller(NamedTuple):
    name: str
    address: Address | None = None
    named_by: str = "environment"
    """`environment`, `session`, `binding`, `window`, or for the person `shell`."""
    is_guest: bool = False
    """Whether its pane is another agent's, so that no wake for this name may go there."""
    token: str = ""
    """The owner id of the session that it speaks for."""
    cli: str = ""
    """The agent CLI whose model reads its output."""

    @property
    def key(self) -> str:
        return names.key(self.name)


def of_session(store: Store, entry: Entry) -> Caller:
    session = sessions.of(store, entry)
    caller = Caller(entry.name, recorded(store, entry), "session")
    return caller._replace(token=session.token, cli=session.cli) if session else caller


def as_person() -> Caller:
    """The person can write to the windows beside their own, and no wake goes to their pane."""
    return Caller(names.PERSON, terminals.own_address(), is_guest=True)


def pane_has_closed(address: Address) -> NoName:
    variable = (terminals.backend(address.server.kind).variables or ["its environment"])[-1]
    return NoName(f"{NEEDS_A_PANE}, and {variable} names a pane that has closed; {REMEDY}")


def in_another_terminal() -> NoName:
    return NoName(f"{NEEDS_A_PANE}, and this terminal was only started from one of its panes; {REMEDY}")


def identify(store: Store, panes: Panes, conversation: str | None = None, *, is_a_command: bool = True) -> Caller:
    """Return our session's name; else AGENTMAIL_NAME, our pane's bound name, or its window's. Raises NoName.

    A command that the person has typed, where nobody has chosen a name, is theirs. A program that they start is not.
    """
    known, evidence = _gather(store, panes, conversation)
    if caller := _of_own_session(store, known, evidence):
        return caller
    if is_a_command and person.has_typed(evidence, panes):
        return as_person()._replace(named_by="shell")
    caller = _without_a_session(store, known, evidence, panes)
    return caller._replace(cli=resolve.shown_by(evidence))


def _without_a_session(store: Store, known: Entries, evidence: Evidence, panes: Panes) -> Caller:
    above = evidence.backup.session if evidence.backup else None
    if names.key(evidence.name) == names.PERSON_KEY and not (above and resolve.speaks_for(evidence, above)):
        if person.shows_an_agent(evidence):
            raise person.refusal()
        person.check_agent_programs()
        return as_person()
    if evidence.backup and above and resolve.speaks_for(evidence, above):
        return _as_guest(known, evidence.backup.entry.name, evidence.claimed_address, panes)
    origin = resolve.origin(evidence)
    if origin.doubt:
        raise NoName(origin.doubt)
    if names.is_reserved(origin.name):
        raise NoName(f"the name {origin.name} is reserved; {REMEDY}")
    if origin.name:
        is_guest = bool(above and resolve.inherits_pane(evidence, above))
        return Caller(names.checked(origin.name), origin.address, is_guest=is_guest)
    if origin.address:
        return _as_pane(store, known, origin.address, panes)
    if evidence.claimed_address and not evidence.address:
        raise in_another_terminal()
    if evidence.cli and not store.exists():
        raise NoName(f"{NEEDS_A_PANE} or a repository that has a store; ask your user to run `agentmail setup` here")
    raise NoName(f"{NEEDS_A_PANE}; outside one, {REMEDY}")


def own_session(store: Store, panes: Panes) -> Caller | None:
    """Return the caller if it speaks for a session of this store."""
    return _of_own_session(store, *_gather(store, panes, None))


def _gather(store: Store, panes: Panes, conversation: str | None) -> tuple[Entries, Evidence]:
    known: Entries = {}
    with suppress(OSError):  # the command's own work tells of that
        known = entries.load(store)
    held = sessions.among(store, known)
    return known, Evidence(panes, [each.session for each in held], conversation)


def _of_own_session(store: Store, known: Entries, evidence: Evidence) -> Caller | None:
    session = resolve.session_above(evidence)
    if session is None and evidence.backup and backups.is_of(store, evidence.backup):  # the store has lost it
        from agentmail.identity import recovery

        session = evidence.backup.session
        with suppress(OSError):
            recovery.restore(store)
            known = entries.load(store)
    held = sessions.with_token(store, known, session.token) if session else None
    return of_session(store, held.entry) if held and resolve.speaks_for(evidence, held.session) else None


def _as_guest(known: Entries, name: str, address: Address | None, panes: Panes) -> Caller:
    """In another store, an agent goes by the name that it has at home."""
    if holder := panes.holder(known.get(names.key(name)), address):
        raise NoName(f"in this repository the name {name} belongs to {holder}; {REMEDY}")
    return Caller(name, address, is_guest=True)


def _as_pane(store: Store, known: Entries, address: Address, panes: Panes) -> Caller:
    try:
        pane = next((pane for pane in panes.on(address.server) if pane.address == address), None)
    except Unreachable as error:
        if caller := _as_last_recorded(store, known, address):
            return caller
        raise NoName(f"{NEEDS_A_PANE} that it can reach ({error}); {REMEDY}") from None
    if pane is None:
        raise pane_has_closed(address)
    if not pane.name or names.is_reserved(pane.name):
        raise NoName("this window has no name that an agent may use; run `agentmail name NAME`")
    entry = known.get(names.key(pane.name))
    if entry and pane.has_session:
        return of_session(store, entry)
    if resolve.is_a_bare_shell(pane):
        raise NoName(f"this window is only called after its shell; run `agentmail name NAME`, or {REMEDY}")
    if holder := panes.holder(entry, address):
        raise NoName(f"the name {pane.name} belongs to {holder}; run `agentmail name NAME` to take one of your own")
    return Caller(pane.name, address, "binding" if pane.bound else "window")


def _as_last_recorded(store: Store, known: Entries, address: Address) -> Caller | None:
    """A sandbox may block the terminal's socket. The store remembers what this pane was called."""
    for entry in known.values():
        if recorded(store, entry) != address or not is_named_by_pane(entry):
            continue
        named_by = str(entry["pane"].get("named_by"))
        if named_by != "session":
            return Caller(entry.name, address, named_by)
        if liveness.is_live(store, entry):
            return of_session(store, entry)
    return None
