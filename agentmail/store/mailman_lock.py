"""Which mailman serves the store. The lock decides; the pid file only informs."""

import os
import time

from agentmail.errors import AlreadyRunning
from agentmail.store.store import Store
from agentmail.system import files, lock
from agentmail.version import __version__

PID_FILE = "mailman.pid"
STOP_FILE = "mailman.stop"
VERSION_FILE = "mailman.version"
_FOR_AGENTS_FILE = "mailman.auto"
_LOCK = "mailman"


def is_taken(store: Store) -> bool:
    return lock.is_held(store.path("locks", _LOCK))


def pid(store: Store) -> int | None:
    """The pid on file, which means something only while the lock is taken."""
    try:
        return int(files.read(store.path(PID_FILE), 32))
    except (OSError, ValueError):
        return None


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdecimal()]


def is_outdated(store: Store) -> bool:
    """Tell whether the mailman that runs is of an earlier release. The first release wrote no version."""
    running = pid(store)
    if running is None:
        return False
    written = (files.read_if_there(store.path(VERSION_FILE), 100) or b"").decode(errors="replace")
    its_pid, _, version = written.partition(" ")
    return its_pid != str(running) or _numbers(version) < _numbers(__version__)


def was_started_for_agents(store: Store) -> bool:
    """Tell whether a mailman runs that a hook or `run` started, and no person."""
    return is_taken(store) and files.read_if_there(store.path(_FOR_AGENTS_FILE), 32) == b"%d" % (pid(store) or 0)


class MailmanLock:
    def __init__(self, store: Store, *, for_agents: bool = False) -> None:
        self._store, self._lock = store, store.lock(_LOCK)
        self._for_agents = for_agents

    def take(self) -> None:
        self._lock.release()
        if not self._lock.acquire(patience=0.5):  # a sender may be looking at the lock
            deadline = time.monotonic() + 1
            while pid(self._store) is None and time.monotonic() < deadline:
                time.sleep(0.02)
            raise AlreadyRunning(f"mailman daemon already running (PID: {pid(self._store) or 'unknown'})")
        files.remove(self._store.path(STOP_FILE))
        files.remove(self._store.path(PID_FILE))  # so that an earlier pid is never read beside our version
        self._write_pid()

    def _write_pid(self) -> None:
        if self._for_agents:
            self._store.replace(self._store.path(_FOR_AGENTS_FILE), b"%d" % os.getpid(), durable=False)
        self._store.replace(self._store.path(VERSION_FILE), f"{os.getpid()} {__version__}".encode(), durable=False)
        self._store.replace(self._store.path(PID_FILE), b"%d" % os.getpid(), durable=False)

    def stands(self) -> bool:
        return self._lock.stands() and all(os.path.lexists(self._store.path(each)) for each in (PID_FILE, VERSION_FILE))

    def renew(self) -> None:
        """Put back what was deleted."""
        if self._lock.stands():
            self._write_pid()
        else:
            self.take()

    def is_asked_to_stop(self) -> bool:
        return os.path.lexists(self._store.path(STOP_FILE))

    def leave(self) -> None:
        try:
            if self._lock.stands():
                files.remove(self._store.path(PID_FILE))
                files.remove(self._store.path(VERSION_FILE))
                files.remove(self._store.path(_FOR_AGENTS_FILE))
                files.remove(self._store.path(STOP_FILE))
        finally:
            self._lock.release()
