"""Removing what is no longer needed. Unread mail, open tasks and their holders are never touched."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from agentmail import terminals
from agentmail.identity import backups, liveness, registry, renames, sessions
from agentmail.identity.panes import Panes
from agentmail.mail import portions, retries, task_order, unread
from agentmail.store import archive, entries, intake, mailbox, marks, names, tasks
from agentmail.store.entries import Entry
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.terminals.base import Unreachable

_LEFTOVER_AGE = 3600
_TRANSIENT_LOCKS = ("claim-", "ask-", "key-", "reader-", "listening-", "waiter-", "stopping-", "session-")


class Removed(NamedTuple):
    offline: int = 0
    stale: int = 0
    messages: int = 0
    mailboxes: int = 0


def clean(store: Store, stale_after: float, read_after: float, *, dry_run: bool) -> Removed:
    if not store.exists():
        return Removed()
    intake.prepare(store)
    now, panes, known = store.clock.time(), Panes(store), entries.load(store)
    # Terminals are asked before the lock is taken, so that a hung one stalls nobody's `status`.
    still_open, void = tasks.open_and_void(store)
    holders = {names.key(renames.party(store, each, "to")) for each in still_open if each.get("task")}
    unheld = {key: each for key, each in known.items() if not (key in holders or liveness.is_held(store, key, each))}
    offline = {key for key, entry in unheld.items() if panes.has_closed(entry)}
    stale = {key for key, entry in unheld.items() if entry.last_active <= now - stale_after} - offline
    leaving = offline | stale
    if not dry_run:
        leaving = registry.evict(store, {key: known[key] for key in leaving})
        _sweep(store, now)
        for key in mailbox.keys(store):
            unread.settle_expired(Mailbox(store, key))
        task_order.follow_up(store, void)
        retries.forget_old(store)
        portions.forget_old(store)
        backups.sweep()
    mailboxes = 0
    for key in mailbox.keys(store):
        box, gone = Mailbox(store, key), key in offline and key in leaving
        if (
            key == names.PERSON_KEY
            or (key in known and key not in leaving)
            or liveness.has_reader(store, key)
            or _has_pane(key, known.get(key), panes)
        ):
            continue
        with suppress(FileNotFoundError):
            if not os.listdir(box.folder) and (gone or os.stat(box.folder).st_mtime <= now - stale_after):
                mailboxes += dry_run or files.remove_if_empty(box.folder)
    if not dry_run:
        _forget_senders(store, leaving, now, stale_after)
        marks.sweep(store, _labels(store))
    kept = {*retries.unfinished(store), *task_order.needed_ids(store)}
    kept.update(each["id"] for part in tasks.open_and_void(store) for each in part)
    if not dry_run:
        tasks.forget_closed(store, now - read_after, but=kept)
    messages = archive.remove_before(store, now - read_after, dry_run=dry_run, but=kept)
    return Removed(len(offline & leaving), len(stale & leaving), messages, mailboxes)


def _has_pane(key: str, entry: Entry | None, panes: Panes) -> bool:
    """In doubt, yes."""
    try:
        own = terminals.own_address()
        neighbours = panes.live_on(own.server) if own else []
        return bool(panes.of_entry(entry)) or any(names.key(p.name) == key for p in neighbours)
    except Unreachable:
        return True


def _forget_senders(store: Store, leaving: set[str], now: float, stale_after: float) -> None:
    """Remove the order marks and loop counts of agents that have no entry and no mailbox, and have not sent lately."""
    present = {*entries.load(store), *(key for key in mailbox.keys(store) if key not in leaving)}
    for folder in ("senders", "hops"):
        for key in set(files.names_in(store.path(folder))) - present:
            cutoff = now if key in leaving else now - stale_after
            with suppress(FileNotFoundError):
                if os.lstat(store.path(folder, key)).st_mtime <= cutoff:
                    files.remove(store.path(folder, key))


def _labels(store: Store) -> Iterator[str]:
    for key in mailbox.keys(store):
        box = Mailbox(store, key)
        yield from map(box.label_of, box.files())


def _sweep(store: Store, now: float) -> None:
    """Remove what killed processes left: temporary files, and the files of locks that nobody holds."""
    cutoff = now - _LEFTOVER_AGE
    for name in files.older_in(store.path("tmp"), cutoff):
        if name.endswith(".part"):
            files.remove(store.path("tmp", name))
    # The lock of a session that has not been released has to stay, since it is what says that the session has died.
    unreleased = [each.session for each in sessions.among(store, entries.load(store)) if not each.session.ended]
    for name in set(files.older_in(store.path("locks"), cutoff)) - {f"session-{each.token}" for each in unreleased}:
        with suppress(FileNotFoundError):
            if name.startswith(_TRANSIENT_LOCKS) and (lock := store.lock(name, transient=True)).acquire():
                lock.release()
