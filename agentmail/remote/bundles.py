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


def line_of(data: bytes, message_id: str) -> bytes:
    """One message out of a file that may be a bundle. If no later line is that message, it is the first."""
    start = data.find(b'\n{"id": "%s"' % message_id.encode()) + 1
    return data[start : data.find(b"\n", start) + 1 or None]


def grouped(lines: Iterable[bytes], room: int, most: int | None = None) -> Iterator[list[bytes]]:
    """Yield groups of at most `room` bytes and `most` lines. A longer line gets a group to itself."""
    group: list[bytes] = []
    size = 0
    for line in lines:
        if group and (size + len(line) > room or len(group) == most):
            yield group
            group, size = [], 0
        group.append(line)
        size += len(line)
    if group:
        yield group


def deliver(store: Store, copies: Sequence[Copy]) -> None:
    """Like `delivery.deliver`, which takes over on a disk without hard links."""
    with ExitStack() as stack:
        sources = []
        for bundle in grouped((message.dump(copy.envelope) for copy in copies), _LARGEST):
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
