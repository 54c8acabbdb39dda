"""Removing what is no longer needed. Unread mail is never touched."""

import os
from contextlib import suppress
from typing import NamedTuple

from agentmail import terminals
from agentmail.mail import retries, whereabouts
from agentmail.mail.whereabouts import Panes
from agentmail.store import archive, entries, intake, mailbox, names
from agentmail.store.entries import Entries, Entry
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.terminals.pane import Unreachable

_LEFTOVER_AGE = 3600
_TRANSIENT_LOCKS = ("claim-", "ask-", "key-")


class Removed(NamedTuple):
    offline: int = 0
    stale: int = 0
    messages: int = 0
    mailboxes: int = 0


def clean(store: Store, stale_after: float, read_after: float, *, dry_run: bool) -> Removed:
    if not store.exists():
        return Removed()
    intake.prepare(store)
    now, panes, known = store.clock.time(), Panes(), entries.load(store)
    # Terminals are asked before the lock is taken, so that a hung one stalls nobody's `status`.
    offline = {key for key, entry in known.items() if _pane_has_closed(store, entry, panes)}
    stale = {key for key, entry in known.items() if entry.last_active <= now - stale_after} - offline
    leaving = offline | stale
    if not dry_run:
        leaving = _remove_entries(store, {key: known[key] for key in leaving})
        _sweep(store, now)
        _settle_expired(store)
        retries.forget_old(store)
    mailboxes = 0
    for key in mailbox.keys(store):
        box, gone = Mailbox(store, key), key in offline and key in leaving
        if (key in known and key not in leaving) or _has_pane(store, key, known.get(key), panes):
            continue
        with suppress(FileNotFoundError):
            if not os.listdir(box.folder) and (gone or os.stat(box.folder).st_mtime <= now - stale_after):
                mailboxes += dry_run or files.remove_if_empty(box.folder)
    messages = archive.remove_before(store, now - read_after, dry_run=dry_run)
    return Removed(len(offline & leaving), len(stale & leaving), messages, mailboxes)


def _pane_has_closed(store: Store, entry: Entry, panes: Panes) -> bool:
    try:
        return (address := whereabouts.recorded(store, entry)) is not None and panes.at(address) is None
    except Unreachable:
        return False


def _has_pane(store: Store, key: str, entry: Entry | None, panes: Panes) -> bool:
    """In doubt, yes."""
    try:
        own = terminals.own_address()
        neighbours = panes.live_on(own.server) if own else []
        return bool(whereabouts.recorded_pane(store, entry, panes)) or any(names.key(p.name) == key for p in neighbours)
    except Unreachable:
        return True


def _remove_entries(store: Store, judged: Entries) -> set[str]:
    """Remove those that have not changed since they were judged."""
    with entries.editing(store) as known:
        unchanged = {key for key, entry in judged.items() if known.get(key) == entry}
        for key in unchanged:
            del known[key]
    return unchanged


def _settle_expired(store: Store) -> None:
    for box in [Mailbox(store, key) for key in mailbox.keys(store)]:
        for file in box.files():
            if (found := box.look(file)) and found.state == "expired" and (claim := box.claim(file)):
                with claim:
                    claim.settle("expired")


def _sweep(store: Store, now: float) -> None:
    """Remove what killed processes left: temporary files, and the files of locks that nobody holds."""
    for name in files.names_in(store.path("tmp")):
        with suppress(FileNotFoundError):
            if name.endswith(".part") and os.lstat(path := store.path("tmp", name)).st_mtime < now - _LEFTOVER_AGE:
                files.remove(path)
    for name in files.names_in(store.path("locks")):
        with suppress(FileNotFoundError):
            old = os.lstat(store.path("locks", name)).st_mtime < now - _LEFTOVER_AGE
            if old and name.startswith(_TRANSIENT_LOCKS) and (lock := store.lock(name, transient=True)).acquire():
                lock.release()
