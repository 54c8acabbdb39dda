"""File names that keep one sender's messages in order."""

import _thread
import os
import stat
from contextlib import suppress
from itertools import groupby

from agentmail.store import message, names
from agentmail.store.store import Store
from agentmail.system import files

_guard = _thread.allocate_lock()
_last: dict[str, tuple[int, int, int]] = {}  # a sender's mark: the pid, milliseconds and sequence that we used last


def file_names(store: Store, envelopes: list[message.Envelope]) -> list[str]:
    """For each, a name that sorts after every earlier one from its sender."""
    found = []
    for sender, run in groupby(envelopes, lambda envelope: str(envelope["from"])):
        own = list(run)
        pid, milliseconds, first = _reserve(store, sender, len(own))
        found += [message.file_name(milliseconds, pid, number, each) for number, each in enumerate(own, first)]
    return found


def _reserve(store: Store, sender: str, count: int) -> tuple[int, int, int]:
    """Within a process a counter keeps the order. Across processes, and across a clock that steps back, the
    modification time of the sender's mark does: it holds the latest milliseconds that the sender has used.
    """
    mark = store.folder("senders") + os.sep + names.key(sender)
    now, pid = int(store.clock.time() * 1000), os.getpid()
    with _guard:
        try:
            found = os.lstat(mark)
            latest, plain = found.st_mtime_ns // 10**6, stat.S_ISREG(found.st_mode)
        except FileNotFoundError:
            latest, plain = 0, True
            files.write(mark, b"", how=os.O_APPEND, durable=False)
        owner, milliseconds, first = _last.get(mark, (0, 0, 0))
        if not (owner == pid and max(now, latest) <= milliseconds and first + count < 10**6):
            milliseconds, first = max(now, latest + 1, milliseconds + 1), 0
        if milliseconds != latest and plain:
            with suppress(FileNotFoundError):
                os.utime(mark, ns=(milliseconds * 10**6,) * 2)
        _last[mark] = pid, milliseconds, first + count
    return pid, milliseconds, first
