"""The conversation, read and unread, in the order it was sent. Nothing here marks anything read."""

import os
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from itertools import islice, takewhile
from typing import NamedTuple

from agentmail.errors import AgentmailError
from agentmail.mail import display, tracking
from agentmail.remote import outbox
from agentmail.store import archive, intake, mailbox, message, names
from agentmail.store.destination import Destination, Tracked
from agentmail.store.mailbox import Mailbox
from agentmail.store.message import Envelope
from agentmail.store.store import Store

LOOK_EVERY = 0.2
_OVERLAP = 5  # seconds by which a message's name may be older than its arrival


class Filter(NamedTuple):
    agent: str | None = None
    thread: str | None = None
    words: str | None = None

    def __call__(self, envelope: Envelope) -> bool:
        parties = (names.key(str(envelope[side])) for side in ("from", "to"))
        return (
            (self.agent is None or names.key(self.agent) in parties)
            and (self.thread is None or self.thread in (envelope["id"], envelope.get("thread")))
            and (self.words is None or self.words.casefold() in display.body(envelope).casefold())
        )


def thread_of(store: Store, written: str) -> str:
    """The thread that any of its messages belongs to. Its first may have been cleaned up."""
    try:
        envelope = tracking.find(store, written).envelope
    except AgentmailError:
        if not message.is_id(message_id := written.strip().removeprefix("#")):
            raise
        return message_id
    return str(envelope.get("thread") or envelope["id"])


def _unread_files(store: Store) -> list[tuple[str, Destination]]:
    if not store.exists():
        return []
    with suppress(OSError):
        intake.take_in(store)
    boxes: list[Destination] = [Mailbox(store, key) for key in mailbox.keys(store)]
    boxes += outbox.boxes(store)
    return sorted(((file, box) for box in boxes for file in box.files()), key=lambda pair: pair[0], reverse=True)


def _merged(*sources: Iterator[tuple[str, Tracked | None]], wanted: Filter, limit: int | None) -> list[Tracked]:
    """Mailboxes come first among the sources: a message that is read meanwhile is then found in the archive."""
    found: dict[str, tuple[str, Tracked]] = {}
    for source in sources:
        for name, each in islice(((name, each) for name, each in source if each and wanted(each.envelope)), limit):
            found.setdefault(each.envelope["id"], (name, each))
    ordered = [each for _, each in sorted(found.values(), key=lambda pair: pair[0])]
    return ordered if limit is None else ordered[max(0, len(ordered) - limit) :]


def latest(store: Store, wanted: Filter, limit: int | None) -> list[Tracked]:
    """Oldest first."""
    waiting = ((file, box.look(file)) for file, box in _unread_files(store))
    settled = ((os.path.basename(path), tracking.in_archive(store, path)) for path in archive.newest_first(store))
    return _merged(waiting, settled, wanted=wanted, limit=limit)


def _recent(store: Store, since: float, known: Container[str | None]) -> tuple[list[Tracked], set[str | None]]:
    """What is unread or was sent since, less the known; and the ids of all of it."""
    waiting = _unread_files(store)
    fresh = [(file, box.look(file)) for file, box in waiting if message.id_in_name(file) not in known]
    paths = list(
        takewhile(lambda p: (message.stamp(os.path.basename(p)) or 0) >= since * 1000, archive.newest_first(store))
    )
    fresh += [(os.path.basename(p), tracking.in_archive(store, p)) for p in paths if archive.id_of(p) not in known]
    new = _merged(iter(fresh), wanted=Filter(), limit=None)
    ids = {*(message.id_in_name(file) for file, _ in waiting), *map(archive.id_of, paths)} - {None}
    return [each for each in new if each.envelope["id"] not in known], ids | {each.envelope["id"] for each in new}


def follow(store: Store, wanted: Filter, limit: int | None, show: Callable[[Tracked], None]) -> None:
    """Show the latest, then each message as it comes. Ends only by raising."""
    from threading import Event

    since = store.clock.time() - _OVERLAP
    _, known = _recent(store, since, ())
    for each in latest(store, wanted, limit):
        known.add(each.envelope["id"])
        show(each)
    while True:
        store.clock.wait(Event(), LOOK_EVERY)
        began = store.clock.time()
        new, known = _recent(store, since, known)
        since = max(since, began - _OVERLAP)
        for each in new:
            if wanted(each.envelope):
                show(each)
