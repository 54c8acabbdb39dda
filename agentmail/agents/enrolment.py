"""Giving a CLI that has started a name of its own, and taking it back when the CLI ends."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import count

from agentmail.agents import seats
from agentmail.agents.seats import Seat
from agentmail.mail import lineage, presence, sessions, whereabouts
from agentmail.mail.identity import Caller
from agentmail.mail.sessions import Session
from agentmail.mail.whereabouts import Panes
from agentmail.store import entries, ignore, location, names
from agentmail.store.entries import Entries, Entry
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.system import files, processes
from agentmail.system.clock import rfc3339
from agentmail.terminals import programs
from agentmail.terminals.pane import Pane, Unreachable


def enrol(store: Store, seat: Seat, session: Session) -> Entry | None:
    """Record the session under a name that no other live agent has. None if its window is not an agent's."""
    panes, ignored = Panes(), ignore.ignored(store)
    pane, neighbours = _surroundings(seat, panes)
    given = seat.name or _deliberate_name(pane)
    if given and names.key(given) in ignored:
        return None
    reserved = ignored | {names.key(name) for name in map(_deliberate_name, neighbours) if name}
    session = session._replace(holders=[[each.pid, each.started] for each in seat.holders], passing=seat.nested)
    with entries.editing(store) as known:
        if earlier := _same_process(store, known, seat):
            if not session.id:
                return earlier[0]
            name, session = earlier[0].name, session._replace(token=earlier[1].token)
        _forget(store, known, session)
        if not earlier:
            choices = _choices(store, known, seat, session, given, reserved)
            name = next(name for name in choices if not _holder(store, known, name, seat, panes))
        entry = known.setdefault(names.key(name), Entry(recipient=name))
        for field in ("status", "pane"):
            entry.pop(field, None)
        entry["updated_at"] = rfc3339(store.clock.time())
        entry.arm()
        sessions.keep(entry, session)
        if seat.address:
            whereabouts.record(store, known, entry, seat.address, "session")
    presence.join(store, Caller(entry.name))
    presence.lease(store, entry)
    return entry


def _surroundings(seat: Seat, panes: Panes) -> tuple[Pane | None, list[Pane]]:
    with suppress(Unreachable):
        if seat.address:
            others = [each for each in panes.live_on(seat.address.server) if each.address != seat.address]
            return panes.at(seat.address), others
    return None, []


def _deliberate_name(pane: Pane | None) -> str:
    if pane is None or pane.leased:
        return ""
    automatic = pane.automatic or pane.name in ("node", "env", *programs.SHELLS)
    return "" if automatic and not pane.bound else pane.name.strip()


def _same_process(store: Store, known: Entries, seat: Seat) -> tuple[Entry, Session] | None:
    """After a `/clear`, or for a Codex that was named before its first prompt."""
    held = sessions.among(store, known) if len(seat.holders) == 1 else []
    return next((each for each in held if each[1].is_held_by(seat.holders[0])), None)


def _forget(store: Store, known: Entries, session: Session) -> None:
    """A thread that could not be placed before has had a name for the meantime."""
    for entry, other in sessions.among(store, known):
        if session.id and other.id == session.id and len(other.holders) != 1:
            _end(store, known, entry, other._replace(passing=True))


def _holder(store: Store, known: Entries, name: str, seat: Seat, panes: Panes) -> str | None:
    entry = known.get(names.key(name))
    return "a session" if sessions.is_live(store, entry) else whereabouts.holder(store, entry, seat.address, panes)


def _choices(store: Store, known: Entries, seat: Seat, new: Session, given: str, reserved: set[str]) -> Iterator[str]:
    if given:
        yield given
    elif not seat.nested:  # the name that it had before it was resumed, or restarted in the same place
        before = [each for each in sessions.among(store, known) if each[1].cli == new.cli]
        yield from (entry.name for entry, old in before if new.id and old.id == new.id)
        for entry, old in before if seat.address else ():
            if old.folder == new.folder and whereabouts.recorded(store, entry) == seat.address:
                yield entry.name
    projects = location.of_folder(seat.folder).projects
    stem = given or (os.path.basename(projects[0]) if len(projects) > 1 and not seat.nested else new.cli)
    # One that is passing through, or that we cannot place, must not take mail that waits for somebody.
    stranger = seat.nested or len(seat.holders) > 1
    for number in count(2 if given or stranger else 1):
        key = names.key(name := stem if number == 1 else f"{stem}-{number}")
        if key in reserved or (key in known and sessions.of(store, known[key]) is None):
            continue
        if not (stranger and Mailbox(store, key).files()):
            yield name


def _end(store: Store, known: Entries, entry: Entry, session: Session) -> None:
    sessions.end(store, entry, session)
    if session.passing and files.remove_if_empty(Mailbox.of(store, entry.name).folder):
        del known[names.key(entry.name)]


def leave(store: Store, token: str) -> None:
    with entries.editing(store) as known:
        if found := sessions.with_token(store, known, token):
            _end(store, known, *found)


def sweep(store: Store) -> bool:
    """End the sessions whose CLI went without saying so. Says whether any is left."""
    left = False
    for entry, session in sessions.among(store, entries.load(store)):
        if sessions.is_live(store, entry):
            left = True
        elif not session.ended and len(session.holders) == 1:
            leave(store, session.token)
    return left


def new_session(store: Store, cli: str, session_id: str, folder: str) -> Session:
    return Session(cli, session_id, os.urandom(6).hex(), [], processes.space(), store.origin(), folder)


def enrol_silent_codexes(store: Store) -> None:
    """Codex runs no hook before its first prompt. Until then it is found among the processes, and typed to."""
    for client in lineage.codex_clients():
        seat, known = seats.of_client(client), entries.load(store)
        found = location.of_folder(seat.folder)
        if named := client.variables.get("AGENTMAIL_DIR"):
            found = location.named_store(os.path.join(seat.folder, named), found)
        if found.root != store.root or _same_process(store, known, seat):
            continue
        if len(lineage.agents([client.cli.process, *processes.ancestors(client.cli.process.pid)])) == 1:
            session = new_session(store, "codex", "", seat.folder)
            enrol(store, seat, session._replace(variable=seat.name, pane=seat.address.id if seat.address else ""))
