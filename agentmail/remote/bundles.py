"""Putting a batch into the outbox for the price of one message.

Its messages are the lines of one file, synced once, which has a hard link under each one's name. Only the outbox can
do this: a mailbox is read by other programs, and holds a whole file for each message.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack

from agentmail.store import delivery, message
from agentmail.store.delivery import Copy
from agentmail.store.store import Store
from agentmail.system import files

_LARGEST = 16 * 1024  # it is read whole for each of its messages


def _start_of(data: bytes, message_id: str) -> int:
    """Where that message's line starts, or 0 if it is the first or is not there."""
    return data.find(b'\n{"id": "%s"' % message_id.encode()) + 1


def holds(data: bytes, message_id: str) -> bool:
    """Whether this is a bundle with that message after its first."""
    return _start_of(data, message_id) > 0


def line_of(data: bytes, message_id: str) -> bytes:
    """One message out of a file that may be a bundle."""
    start = _start_of(data, message_id)
    return data[start : data.find(b"\n", start) + 1 or None]


def _bundled(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    bundle: list[bytes] = []
    size = 0
    for line in lines:
        if bundle and size + len(line) > _LARGEST:
            yield bundle
            bundle, size = [], 0
        bundle.append(line)
        size += len(line)
    yield bundle


def deliver(store: Store, copies: Sequence[Copy]) -> None:
    """Like `delivery.deliver`, which takes over on a disk without hard links."""
    with ExitStack() as stack:
        sources = []
        for bundle in _bundled(message.dump(copy.envelope) for copy in copies):
            path = store.temporary()
            stack.callback(files.discard, path)
            files.write(path, b"".join(bundle))
            sources += [path] * len(bundle)
        if _can_link(store, sources[0]):
            delivery.place(store, copies, sources)
        else:
            delivery.deliver(store, copies)


def _can_link(store: Store, path: str) -> bool:
    try:
        os.link(path, trial := store.temporary())
    except OSError:
        return False
    files.remove(trial)
    return True
