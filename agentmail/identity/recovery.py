"""Putting back the live sessions that a store has lost, from their backups."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from agentmail.identity import backups, liveness, sessions
from agentmail.store import entries, names
from agentmail.store.entries import Entries
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.system import processes
from agentmail.wake import record, turn


@contextmanager
def editing(store: Store) -> Iterator[Entries]:
    """Edit the entries, after putting back any live session that the store has lost."""
    with entries.editing(store) as known:
        for backup in backups.missing_from(store, [each.session for each in sessions.among(store, known)]):
            _put_back(store, known, backup)
        yield known


def _put_back(store: Store, known: Entries, backup: backups.Backup) -> None:
    key = names.key(backup.entry.name)
    if liveness.is_live(store, known.get(key)):
        backups.remove(backup.session)  # its next hook gets it another name
        return
    entry = known[key] = backup.entry
    for field in ("pane", "session"):
        if isinstance(entry.get(field), dict):
            entry[field]["store"] = store.origin()
    at_rest = turn.after(record.turn_of(entry), turn.Signal.ENDS)  # if it is at work, its next hook says so
    record.follow_turn(entry, at_rest, store.clock.time())
    Mailbox(store, key).make()


def restore(store: Store) -> None:
    """Put back the live sessions that the store has lost, and the store itself if need be."""
    present = [each.session for each in sessions.among(store, entries.load(store))]
    if any(backups.missing_from(store, present)):
        store.make()
        with editing(store):
            pass


def refresh_backups(store: Store) -> None:
    """Bring the live sessions' backups up to date, as after the store has moved."""
    with suppress(OSError):
        for entry, session in sessions.among(store, entries.load(store)):
            if session.space == processes.space() and liveness.is_live(store, entry):
                backups.save(store, entry, session)
