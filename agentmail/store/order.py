"""File names that keep one sender's messages in order."""

import _thread
import os
from contextlib import suppress

from agentmail.store import message, names
from agentmail.store.store import Store
from agentmail.system import files

_guard = _thread.allocate_lock()
_last: dict[str, tuple[int, int, int]] = {}  # a sender's mark: the pid, milliseconds and sequence that we used last


def next_file_name(store: Store, envelope: message.Envelope) -> str:
    """A name that sorts after every earlier one from this sender.

    Within a process a counter does that. Across processes, and across a clock that steps back, the modification
    time of the sender's mark does: it holds the latest milliseconds that the sender has used.
    """
    mark = os.path.join(store.folder("senders"), names.key(envelope["from"]))
    now, pid = int(store.clock.time() * 1000), os.getpid()
    with _guard:
        try:
            latest = os.lstat(mark).st_mtime_ns // 10**6
        except FileNotFoundError:
            latest = 0
            files.write(mark, b"", how=os.O_APPEND, durable=False)
        owner, milliseconds, sequence = _last.get(mark, (0, 0, 0))
        if owner == pid and max(now, latest) <= milliseconds and sequence < 999_999:
            sequence += 1
        else:
            milliseconds, sequence = max(now, latest + 1, milliseconds + 1), 0
        if milliseconds != latest and not os.path.islink(mark):
            with suppress(FileNotFoundError):  # `cleanup` took it for an old one
                os.utime(mark, ns=(milliseconds * 10**6,) * 2)
        _last[mark] = pid, milliseconds, sequence
    return message.file_name(milliseconds, pid, sequence, envelope)
