"""File operations that follow no link, wait on no FIFO, and say when they are durable."""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from agentmail.system import ownership

T = TypeVar("T")

_CAREFUL = sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_NOCTTY", "O_BINARY"))
_NO_HARD_LINKS = {errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS, errno.EINVAL}
_SHARING_VIOLATION = 32
# Many short pauses, since a file that others keep reading is free only now and then.
_SHARING_RETRIES = (0.001, 0.002, *[0.005] * 100, *[0.02] * 75) if sys.platform == "win32" else ()


class Unfit(OSError):
    """The path holds something that we will not use: a link, a FIFO, or a file over its limit."""

    def __init__(self, path: str, why: str) -> None:
        super().__init__(errno.EINVAL, f"{why}; move it away", path)


def _patiently(operation: Callable[[], T]) -> T:
    """Windows refuses to touch a file that another process has open, and usually not for long."""
    for pause in _SHARING_RETRIES:
        with suppress(PermissionError):
            return operation()
        time.sleep(pause)
    return operation()


def open_regular(path: str, flags: int) -> int:
    if sys.platform == "win32" and os.path.islink(path):
        raise Unfit(path, "is a symbolic link")
    if sys.platform == "win32" and os.path.isdir(path):  # opening one looks like a sharing violation
        raise Unfit(path, "is not a regular file")
    try:
        descriptor = _patiently(lambda: os.open(path, flags | _CAREFUL, 0o600))
    except OSError as error:
        if error.errno in (errno.ELOOP, errno.ENXIO, errno.EISDIR):
            raise Unfit(path, "is not a regular file") from None
        raise
    try:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise Unfit(path, "is not a regular file")
        if flags & os.O_CREAT:
            ownership.inherit(path, descriptor)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def read(path: str, limit: int) -> bytes:
    with open(open_regular(path, os.O_RDONLY), "rb", buffering=0) as file:
        if os.fstat(file.fileno()).st_size > limit:
            raise Unfit(path, f"is larger than {limit} bytes")
        return file.readall()


def start_of(path: str, size: int) -> bytes:
    """Return a file's first bytes, or none if it cannot be read. This is the quick way through very many files."""
    try:
        descriptor = os.open(path, os.O_RDONLY | _CAREFUL) if os.name != "nt" else open_regular(path, os.O_RDONLY)
        try:
            return os.read(descriptor, size)
        finally:
            os.close(descriptor)
    except OSError:
        return b""


def read_if_there(path: str, limit: int) -> bytes | None:
    try:
        return read(path, limit)
    except (FileNotFoundError, NotADirectoryError):
        return None


def read_or_empty(path: str, limit: int) -> bytes:
    """Return no bytes for a file that is missing or cannot be read."""
    try:
        return read(path, limit)
    except OSError:
        return b""


def write(path: str, data: bytes, *, how: int = os.O_EXCL, durable: bool = True) -> None:
    """Write a new file, or with `how` append to one or truncate it."""
    descriptor = open_regular(path, os.O_WRONLY | os.O_CREAT | how)
    try:
        fill(path, descriptor, data, durable=durable)
    finally:
        os.close(descriptor)


def fill(path: str, descriptor: int, data: bytes, *, durable: bool) -> None:
    """Write all of `data` to an open file. An error names `path`."""
    try:
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(descriptor, rest) :]
        if durable:
            sync(descriptor)
    except OSError as error:
        error.filename = path
        raise


def sync(descriptor: int) -> None:
    os.fsync(descriptor)


def _sync_through_the_drive(descriptor: int) -> None:
    """macOS's fsync stops at the drive's cache. Emptying that is slow and covers all earlier writes, so it is done
    once, for the folder, and not for each file as well.
    """
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # not every file system can
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    sync(descriptor)


def sync_folder(path: str) -> None:
    """Make a folder's entries durable. Windows has no such call; NTFS journals them."""
    if sys.platform != "win32":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            _sync_through_the_drive(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # a file system that cannot
                error.filename = path
                raise
        finally:
            os.close(descriptor)


def link(source: str, target: str) -> None:
    """Give a file a second name, replacing nothing. On a disk without hard links it is moved."""
    try:
        _patiently(lambda: os.link(source, target))
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), target) from None
        _patiently(lambda: os.rename(source, target))


def link_as_new(source: str, target: str) -> str:
    """Like `link`, but if another file has that name, take a numbered one. Returns the name used."""
    stem, ending = os.path.splitext(target)
    number = 1
    while True:
        try:
            link(source, target)
        except FileExistsError:
            if not os.path.samestat(os.lstat(source), os.lstat(target)):
                number += 1
                target = f"{stem}~{number}{ending}"
                continue
        return target


def replace(source: str, target: str) -> None:
    _patiently(lambda: os.replace(source, target))


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        _patiently(lambda: os.unlink(path))


def discard(*paths: str) -> None:
    """Remove temporary files if that can be done. In a store, `cleanup` sweeps what is left."""
    with suppress(OSError):
        for path in paths:
            remove(path)


def wait_until_gone(path: str) -> None:
    """Windows can keep a removed name while another process looks at it, and Wine even lets it be opened."""
    for pause in _SHARING_RETRIES:
        if not os.path.lexists(path):
            return
        time.sleep(pause)


def is_folder(path: str) -> bool:
    """Whether a folder is there. Anything else under its name, a link above all, is an error."""
    try:
        found = os.lstat(path)
    except FileNotFoundError:
        return False
    if not stat.S_ISDIR(found.st_mode) or getattr(found, "st_reparse_tag", 0) == 0xA0000003:  # a junction
        raise Unfit(path, "is a link or a file, where a folder belongs")
    return True


# On Windows 0o700 sets an ACL that inherits nothing, which would shut a sandboxed agent out of the store.
_PRIVATE_FOLDER = 0o777 if os.name == "nt" else 0o700


def make_folder(path: str, *, durable: bool = True) -> None:
    while not is_folder(path):
        with suppress(FileExistsError):
            _patiently(lambda: os.mkdir(path, _PRIVATE_FOLDER))
            with suppress(FileNotFoundError):  # `cleanup` has taken it already
                ownership.inherit_folder(path)
        if durable:
            sync_folder(os.path.dirname(path))


def make_folders(path: str, mode: int = 0o777) -> None:
    """Make a folder outside the store, and those above it. Links are followed."""
    if os.path.isdir(path):
        return
    if (parent := os.path.dirname(path)) not in ("", path):
        make_folders(parent)
    try:
        os.mkdir(path, mode)
    except FileExistsError:
        if not os.path.isdir(path):
            raise
    else:
        ownership.inherit_folder(path)


def remove_if_empty(path: str) -> bool:
    """The kernel decides, so a file that arrives at the last moment keeps its folder.

    Windows also keeps a folder that another program goes on holding open, as Explorer does.
    """
    try:
        _patiently(lambda: os.rmdir(path))
    except OSError as error:
        held_open = getattr(error, "winerror", None) == _SHARING_VIOLATION
        if held_open or error.errno in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOENT):
            return False
        raise
    return True


def names_in(path: str) -> list[str]:
    try:
        return os.listdir(path) if is_folder(path) else []
    except FileNotFoundError:
        return []


def identity(path: str) -> tuple[int, int] | None:
    """What tells a file from another that later takes its name."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_dev, found.st_ino


def version(path: str) -> tuple[int, int, int] | None:
    """Return a value that changes when the file does."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns, found.st_size


def is_older(path: str, moment: float) -> bool:
    """Tell whether a file is there, and was last changed before that moment."""
    try:
        return os.lstat(path).st_mtime < moment
    except FileNotFoundError:
        return False


def older_in(folder: str, moment: float) -> list[str]:
    return [name for name in names_in(folder) if is_older(os.path.join(folder, name), moment)]


def write_whole(path: str, data: bytes, *, durable: bool = True, staged: str = "", keeps_access: bool = False) -> None:
    """Change a file so that a reader sees the old content or the new. It is written as `staged`, or else beside it.

    With `keeps_access` it has the mode and the owner of the file that it replaces.
    """
    staged = staged or f"{path}.{os.urandom(4).hex()}.part"
    try:
        write(staged, data, durable=durable)
        if keeps_access and os.path.exists(path):
            os.chmod(staged, stat.S_IMODE(os.stat(path).st_mode))
            ownership.copy(path, staged)
        replace(staged, path)
    except BaseException:
        discard(staged)
        raise
