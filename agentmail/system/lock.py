"""Locks that die with their process: flock on Unix and msvcrt on Windows, both through portalocker."""

import errno
import os
import sys
import time
from contextlib import suppress
from typing import Self

from agentmail.system import files


def skip_package_import() -> None:
    """Let portalocker's locking module load without the package around it, which costs 50 ms, and without
    its type aliases, which serve only annotations and cost another 5.

    This leaves a hollow `portalocker` in `sys.modules`, so it is only for a process that is wholly ours.
    """
    specs = (finder.find_spec("portalocker", None) for finder in sys.meta_path)
    if "portalocker" not in sys.modules and (spec := next(filter(None, specs), None)):
        package = sys.modules["portalocker"] = type(sys)("portalocker")
        package.__spec__, package.__path__ = spec, list(spec.submodule_search_locations or ())
        aliases = sys.modules["portalocker.types"] = type(sys)("portalocker.types")
        vars(aliases).update(dict.fromkeys(("FileArgument", "HasFileno", "IO"), object))


def _try_lock(descriptor: int, path: str, *, shared: bool = False) -> bool:
    from portalocker.constants import LockFlags
    from portalocker.exceptions import AlreadyLocked, LockException
    from portalocker.portalocker import lock

    try:
        lock(descriptor, (LockFlags.SHARED if shared else LockFlags.EXCLUSIVE) | LockFlags.NON_BLOCKING)
    except AlreadyLocked:
        return False
    except LockException as error:
        raise OSError(errno.ENOLCK, f"cannot lock ({error.strerror}); keep the store on a local disk", path) from error
    return True


def _unlock_and_close(descriptor: int) -> None:
    from portalocker.exceptions import LockException
    from portalocker.portalocker import unlock

    # Closing alone is not enough: a child between fork and exec shares the lock, and Windows lets go late.
    with suppress(OSError, LockException):
        unlock(descriptor)
    os.close(descriptor)


class Lock:
    """An exclusive lock on a file. It excludes other threads as well as other processes."""

    def __init__(self, path: str, *, transient: bool = False, patience: float = 10) -> None:
        """A transient lock removes its file on release. `with` waits for `patience` seconds."""
        self.path, self._transient, self._patience = path, transient, patience
        self.descriptor = -1

    def acquire(self, patience: float = 0) -> bool:
        deadline, pause = time.monotonic() + patience, 0.0005
        while not self._attempt():
            if time.monotonic() >= deadline:
                return False
            time.sleep(pause)
            pause = min(pause * 2, 0.01)
        return True

    def _attempt(self) -> bool:
        # Load this before the file is made: until it is locked, it tells others that its holder has died.
        import portalocker.portalocker  # noqa: F401

        while True:
            descriptor = files.open_regular(self.path, os.O_RDWR | os.O_CREAT)
            locked = False
            try:
                locked = _try_lock(descriptor, self.path)
            finally:
                if not locked:
                    os.close(descriptor)
            if not locked:
                return False
            self.descriptor = descriptor
            if self.stands():
                return True
            self.abandon()  # its last holder removed the file while we were opening it

    def stands(self) -> bool:
        """Whether we hold the file that the path names now."""
        if self.descriptor < 0:
            return False
        held = os.fstat(self.descriptor)
        return files.identity(self.path) == (held.st_dev, held.st_ino)

    def release(self) -> None:
        if self.descriptor < 0:
            return
        # Unix must remove the file while it is locked. Windows cannot, and refuses later if it is in use again.
        if sys.platform == "win32":
            self.abandon()
        if self._transient:
            with suppress(OSError):
                os.unlink(self.path)
        self.abandon()

    def abandon(self) -> None:
        """Let go, and leave the path alone: it may name another's file by now."""
        if self.descriptor >= 0:
            descriptor, self.descriptor = self.descriptor, -1
            _unlock_and_close(descriptor)

    def __enter__(self) -> Self:
        if not self.acquire(self._patience):
            why = f"locked for over {self._patience:g} s; resume or end the process that holds it"
            raise OSError(errno.EBUSY, why, self.path)
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def is_held(path: str) -> bool:
    """Look at a lock without waiting. Looking holds it for an instant, so whoever wants it must be patient."""
    try:
        descriptor = files.open_regular(path, os.O_RDONLY)
    except FileNotFoundError:
        return False
    free = False
    try:
        free = _try_lock(descriptor, path, shared=sys.platform != "win32")
        if sys.platform == "win32" and not free:  # with no shared locks, the holder may be another who looks
            time.sleep(0.002)
            free = _try_lock(descriptor, path)
    finally:
        (_unlock_and_close if free else os.close)(descriptor)
    return not free
