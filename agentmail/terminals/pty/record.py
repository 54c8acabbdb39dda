"""The files that stand for one run. Listing a pane reads only these, so it works from a sandbox and never waits."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from agentmail.errors import explain
from agentmail.system import files, lock, typed, user_folders
from agentmail.terminals.base import Gone, Unreachable

NO_SCREEN = "the screen model of its `agentmail run` has ended; start the agent again to have it typed to"
_LOCK = ".lock"
_SCREEN_LOCK = ".screen"
_LARGEST = 64 * 1024


class Record(NamedTuple):
    name: str
    automatic: bool
    """Whether the name is only that of the program."""
    program: str
    folder: str
    tty: str
    suspended: bool = False


def socket_of(path: str) -> str:
    """Return the run's socket. That is not beside the record, since its whole path is limited to about 100 bytes."""
    return f"/tmp/agentmail-{os.path.basename(path)}/socket"


def load(path: str) -> Record:
    try:
        if lock.is_held(path + _LOCK):
            if record := typed.decode(Record, files.read(path, _LARGEST)):
                return record
            raise Unreachable("the record of its `agentmail run` is damaged")
    except FileNotFoundError:
        pass
    except OSError as error:
        raise Unreachable(f"cannot read the record of its `agentmail run`: {explain(error)}") from None
    raise Gone("its `agentmail run` has ended")


def screen_lock(path: str) -> lock.Lock:
    """The screen model holds this for as long as it runs."""
    return lock.Lock(path + _SCREEN_LOCK)


def has_lost_its_screen(path: str) -> bool:
    with suppress(OSError):
        return os.path.lexists(path + _SCREEN_LOCK) and not lock.is_held(path + _SCREEN_LOCK)
    return False


def save(path: str, record: Record) -> None:
    files.write_whole(path, typed.dump(record), durable=False)


@contextmanager
def kept(record: Record) -> Iterator[str]:
    """Yield the path of a new record, which counts for as long as this process holds its lock."""
    folder = user_folders.state("panes")
    files.make_folders(folder)
    _sweep(folder)
    path = os.path.join(folder, f"{os.getpid()}-{os.urandom(6).hex()}")
    with lock.Lock(path + _LOCK, transient=True):
        try:
            save(path, record)
            os.mkdir(os.path.dirname(socket_of(path)), 0o700)
            yield path
        finally:
            _remove(path)


def _sweep(folder: str) -> None:
    """Remove what killed runs have left."""
    for name in files.names_in(folder):
        path = os.path.join(folder, name)
        with suppress(OSError):
            if "." not in name and not lock.is_held(path + _LOCK):
                _remove(path)
                files.remove(path + _LOCK)


def _remove(path: str) -> None:
    with suppress(OSError):
        files.remove(path)
        files.remove(path + _SCREEN_LOCK)
        files.remove(socket_of(path))
        os.rmdir(os.path.dirname(socket_of(path)))
