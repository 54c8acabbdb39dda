"""The hook that waits beside a CLI, and wakes it by its exit."""

import os
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

from agentmail.clis.base import Adapter
from agentmail.identity import evidence, sessions
from agentmail.identity.sessions import Session
from agentmail.session import background, door
from agentmail.store import entries, location
from agentmail.store.store import Store
from agentmail.system import process
from agentmail.system.processes import Process

FOR_ENROLMENT = 30
_FOR_A_COMPANION = 5
_LOOK_EVERY = 0.05
_HAS_RETURNED = "_AGENTMAIL_WAITS_ITSELF"

T = TypeVar("T")


def runner_to_wake(adapter: Adapter) -> Process | None:
    """Return the CLI that has run this hook, unless it cannot be woken so."""
    runner = evidence.hook_runner()
    if runner is None or adapter.waker is None or not evidence.is_run_by(adapter, runner):
        return None
    works = adapter.waker.works(runner.arguments, False)
    return runner.process if works and not adapter.is_one_off(runner.process.pid, runner.arguments) else None


def wait(store: Store, adapter: Adapter, runner: Process, event: bytes) -> bool:
    """Tell whether the CLI is now to be woken. This hook may be ahead of the one that names its agent."""
    session = _within(store, FOR_ENROLMENT, lambda: _session_of(store, runner))
    if session is None:
        return False
    background.keep_companion(store, adapter, session)
    if _HAS_RETURNED not in os.environ:
        _leave_to_the_companion(store, adapter, event)
    from agentmail.session.waiter import Waiter

    location.stand_beside(store.location)
    return Waiter(store, adapter, session.token, lambda *_: None).serve("", once=True)


def _session_of(store: Store, runner: Process) -> Session | None:
    known = sessions.among(store, entries.load(store))
    return next((each.session for each in known if each.session.is_held_by(runner)), None)


def _within(store: Store, seconds: float, find: Callable[[], T]) -> T:
    deadline = store.clock.monotonic() + seconds
    while not (found := find()) and store.clock.monotonic() < deadline:
        store.clock.wait(threading.Event(), _LOOK_EVERY)
    return found


def _leave_to_the_companion(store: Store, adapter: Adapter, event: bytes) -> None:
    """Become the launcher again, which waits at the companion's door with no interpreter, for as long as that lives."""
    parsed = door.parse(adapter, event, "")
    name = door.name_of(adapter, parsed.conversation) if parsed else ""
    if sys.platform == "linux" and name:
        from agentmail.session import listener

        if _within(store, _FOR_A_COMPANION, lambda: listener.is_open(name)):
            os.dup2(os.memfd_create("event"), 0)
            os.pwrite(0, event, 0)
            command = [*process.installed_command(), "hook", adapter.name, "wait"]
            process.become(command, process.environment() | {_HAS_RETURNED: "1"})
