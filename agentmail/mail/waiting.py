"""Blocking until something happens in a mailbox."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from agentmail.errors import TimedOut
from agentmail.mail.receiving import Reader, Show
from agentmail.store import abort
from agentmail.system.watch import Watch

LOOK_EVERY = 0.1


@contextmanager
def _bell(folder: str) -> Iterator[threading.Event]:
    """An event that a change in the folder sets. If no watch can be had, the regular looks have to do."""
    bell = threading.Event()
    with ExitStack() as stack:
        with suppress(Exception):
            stack.enter_context(Watch({folder: False}, lambda _: bell.set()))
        yield bell


def until(reader: Reader, done: Callable[[], object], timeout: float | None) -> None:
    """Call `done` now, at each change and every 100 ms, until it says so. Raises Aborted or TimedOut."""
    store, clock = reader.store, reader.store.clock
    deadline = None if timeout is None else clock.monotonic() + timeout
    abort.check(store)
    if done():
        return
    with _bell(reader.mailbox.folder) as bell:
        while True:
            bell.clear()
            abort.check(store)
            if done():
                return
            left = LOOK_EVERY if deadline is None else deadline - clock.monotonic()
            if left <= 0:
                raise TimedOut(f"timed out after {timeout:g} s; try again, or give a longer timeout")
            if not clock.wait(bell, min(left, LOOK_EVERY)):
                reader.refresh()


def follow(reader: Reader, show: Show, timeout: float | None) -> None:
    """Hand mail over as it comes. Ends only by raising."""

    def never_done() -> bool:
        reader.take(show)
        return False

    until(reader, never_done, timeout)
