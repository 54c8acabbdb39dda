"""Blocking until something happens in a mailbox."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from agentmail.errors import TimedOut
from agentmail.identity import liveness
from agentmail.mail.receiving import Reader, Show
from agentmail.store import abort
from agentmail.store.folder import MessageFolder
from agentmail.store.message import Envelope
from agentmail.system.watch import Watch

LOOK_EVERY = 0.1
_HEAD_START = 0.002


@contextmanager
def watched(folder: str, bell: threading.Event) -> Iterator[bool]:
    """Ring the bell at each change in the folder, and yield whether a watch could be had.

    Closing a watch takes longer than delivering a message, so a wait that succeeds returns first.
    """
    watch, over = None, threading.Event()
    with suppress(Exception):  # if no watch can be had, the regular looks have to do
        watch = Watch({folder: False}, lambda _: bell.set())
    if watch is None:
        yield False
        return

    def close_afterwards() -> None:
        over.wait()
        time.sleep(_HEAD_START)
        watch.close()

    (closer := threading.Thread(target=close_afterwards, name="ending a wait", daemon=True)).start()
    try:
        yield True
    except BaseException:
        over.set()
        closer.join()
        raise
    over.set()


def watching(
    mailbox: MessageFolder,
    done: Callable[[], object],
    timeout: float | None,
    when_quiet: Callable[[], None] = lambda: None,
    bell: threading.Event | None = None,
) -> None:
    """Call `done` now, at each change or ring of the bell, and every 100 ms, until it says so.

    Raises Aborted or TimedOut.
    """
    store, clock, ring = mailbox.store, mailbox.store.clock, bell or threading.Event()
    deadline = None if timeout is None else clock.monotonic() + timeout
    abort.check(store)
    if done():
        return
    with watched(mailbox.folder, ring):
        while True:
            ring.clear()
            abort.check(store)
            if done():
                return
            left = LOOK_EVERY if deadline is None else deadline - clock.monotonic()
            if left <= 0:
                raise TimedOut(f"timed out after {timeout:g} s; try again, or give a longer timeout")
            if not clock.wait(ring, min(left, LOOK_EVERY)):
                when_quiet()


def until(
    reader: Reader,
    done: Callable[[], object],
    timeout: float | None,
    bell: threading.Event | None = None,
    *,
    takes_any_mail: bool = True,
) -> None:
    """The same, for a reader's own mailbox. One that takes any mail says so by a lock, once it has had to wait."""
    listening = liveness.listener_lock(reader.store, reader.caller.key)

    def look() -> object:
        reader.check_turn()
        result = done()
        if not result and takes_any_mail and listening.descriptor < 0:
            with suppress(OSError):  # reading works without it
                listening.acquire()
        return result

    reader.hold_name()
    try:
        watching(reader.mailbox, look, timeout, reader.refresh, bell)
    finally:
        listening.release()


def follow(reader: Reader, show: Show, timeout: float | None) -> None:
    """Hand mail over as it comes. Ends only by raising."""

    def unless_aborted(envelope: Envelope) -> None:
        abort.check(reader.store)
        show(envelope)

    def never_done() -> bool:
        reader.take(unless_aborted)
        return False

    until(reader, never_done, timeout)
