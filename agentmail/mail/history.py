"""The conversation, read and unread, in the order it was sent. Nothing here marks anything read."""

import heapq
import os
import re
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from itertools import groupby, islice, takewhile
from operator import attrgetter
from typing import NamedTuple

from agentmail.errors import AgentmailError, explain
from agentmail.mail import display, tracking
from agentmail.remote import outbox
from agentmail.store import archive, intake, mailbox, message, names, order
from agentmail.store.destination import Destination, Tracked
from agentmail.store.mailbox import Mailbox
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system.clock import parse_time

LOOK_EVERY = 0.2
_OVERLAP = 5  # seconds by which a message's name may be older than its arrival
_NAME = attrgetter("name")


class Filter(NamedTuple):
    agent: str | None = None
    thread: str | None = None
    words: str | None = None
    since: float | None = None
    """The earliest time of sending."""

    def __call__(self, envelope: Envelope) -> bool:
        parties = (names.key(str(envelope[side])) for side in ("from", "to"))
        return (
            (self.agent is None or names.key(self.agent) in parties)
            and (self.thread is None or self.thread in (envelope["id"], envelope.get("thread")))
            and (self.words is None or self.words.casefold() in display.body(envelope).casefold())
            and (self.since is None or (parse_time(envelope["timestamp"]) or 0) >= self.since)
        )

    def glance(self) -> archive.Holding | None:
        """Return a quick test that rules most files out unparsed. It goes by the parts that JSON spells one way."""
        parts = re.split(r'[\x00-\x20"\\/,:\[\]{}]', (self.words or "").casefold())
        longest = max(parts, key=len)

        def may_hold(data: bytes) -> bool:
            is_plain = data.startswith(b'{"') and b"\\u" not in data and b"\0" not in data[:4]
            return not is_plain or longest in data.decode(errors="replace").casefold()

        return may_hold if longest else None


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
    boxes += [mailbox.held_tasks(store), *outbox.boxes(store)]
    return sorted(((file, box) for box in boxes for file in box.files()), key=lambda pair: pair[0], reverse=True)


class _Place(NamedTuple):
    """Where a message was seen. It stands in for the message, which may be large."""

    name: str
    id: str
    box: Destination | None = None
    archived_as: str | None = None

    def load(self, store: Store) -> Tracked | None:
        """Read the message, from the archive if it has left its mailbox since."""
        if self.box and (found := self.box.look(self.name)):
            return found
        path = self.archived_as or archive.path_of(store, self.id)
        return tracking.in_archive(store, path) if path else None


def _waiting(files: Iterable[tuple[str, Destination]], wanted: Filter) -> Iterator[_Place]:
    for file, box in files:
        if (found := box.look(file)) and wanted(found.envelope):
            yield _Place(file, found.envelope["id"], box)


def _archived(paths: Iterable[str], but: Container[str | None]) -> Iterator[_Place]:
    """A crash can leave a message in its mailbox too, or in the archive under two neighbouring names."""
    for message_id, same in groupby(paths, archive.id_of):
        if message_id and message_id not in but:
            path = next(same)
            yield _Place(os.path.basename(path), message_id, archived_as=path)


def _load(store: Store, places: Iterable[_Place], wanted: Filter) -> Iterator[Tracked]:
    for place in places:
        if (found := place.load(store)) and wanted(found.envelope):
            yield found


def _archived_since(store: Store, since: float, holding: archive.Holding | None = None) -> Iterator[str]:
    paths = archive.newest_first(store, holding)
    return takewhile(lambda path: (message.stamp(os.path.basename(path)) or 0) >= since * 1000, paths)


def note_event(store: Store, by: str, event: str, words: str) -> None:
    """Put a pause, a resume or an abort into the conversation, as a message to all that is in no mailbox."""
    now = store.clock.time()
    envelope = message.compose(by, "@all", words, now) | {"event": event}
    try:
        (file,) = order.file_names(store, [envelope])
        with store.staged(message.dump(envelope), durable=False) as staged:
            archive.keep(store, staged, "", file, envelope["id"], "read", now)
    except OSError as error:
        store.warn(f"the log will not show this {event}: {explain(error)}")


def latest(store: Store, wanted: Filter, limit: int | None, *, searched: int | None = None) -> Iterator[Tracked]:
    """Yield the last messages, oldest first, with one in memory at a time.

    Mailboxes are listed before the archive, so that a message which is read meanwhile is found there.
    `searched` is the most archived messages to look through for the last ones.
    """
    waiting = {place.id: place for place in islice(_waiting(_unread_files(store), wanted), limit)}
    unread = sorted(waiting.values(), key=_NAME)
    if limit is None and wanted.since is None:
        settled = _archived(archive.oldest_first(store, wanted.glance()), but=waiting)
        return _load(store, heapq.merge(unread, settled, key=_NAME), wanted)
    glance = wanted.glance() if wanted.since is None else None  # it would look on past that time for a match
    paths = islice(_archived_since(store, (wanted.since or 0) - _OVERLAP, glance), searched)
    settled = _archived(paths, but=waiting)
    matching = (place for place in settled if any(_load(store, [place], wanted)))
    places = sorted([*unread, *islice(matching, limit)], key=_NAME)
    return _load(store, places if limit is None else places[max(0, len(places) - limit) :], wanted)


def _recent(store: Store, since: float, known: Container[str | None]) -> tuple[list[_Place], set[str | None]]:
    """What is unread or was sent since, less the known; and the ids of all of it."""
    waiting = _unread_files(store)
    fresh = [(file, box) for file, box in waiting if message.id_in_name(file) not in known]
    found = {place.id: place for place in _waiting(fresh, Filter())}
    paths = list(_archived_since(store, since))
    places = [*found.values(), *_archived(paths, but=found)]
    ids = {*(message.id_in_name(file) for file, _ in waiting), *(place.id for place in places)} - {None}
    return sorted((place for place in places if place.id not in known), key=_NAME), ids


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
        for each in _load(store, new, wanted):
            show(each)
