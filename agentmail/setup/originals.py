"""Each settings file as it was before `setup`, so that `--remove` can put it back to the byte."""

import os
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

from agentmail.system import files, typed, user_folders


class Original(NamedTuple):
    content: bytes | None
    """None if there was no file."""


class _Record(NamedTuple):
    path: str = ""
    before: str | None = None
    """The file's bytes, as Latin-1."""
    after: str | None = None
    """A digest of what `setup` wrote."""
    standing: str | None = None
    """The nearest folder above it that `setup` did not make."""


def _name(path: str) -> str:
    return sha256(os.fsencode(path)).hexdigest()[:32] + ".json"


def _file(path: str) -> str:
    return user_folders.state("originals", _name(path))


def _former_file(path: str) -> str:
    """Return where version 1.1 kept the record. That differs on Windows, and with a relative XDG_STATE_HOME."""
    state = os.environ.get("XDG_STATE_HOME") or os.path.join(os.path.expanduser("~"), ".local", "state")
    return os.path.join(state, "agentmail", "originals", _name(path))


def _load(path: str) -> _Record:
    return typed.load(_Record, _file(path), 2**31) or typed.load(_Record, _former_file(path), 2**31) or _Record()


def of(path: str, now: bytes | None) -> Original | None:
    """Only if nobody has changed the file since `setup` did."""
    record = _load(path)
    if now is None or record.after != sha256(now).hexdigest():
        return None
    return Original(None if record.before is None else record.before.encode("latin-1"))


def keep(path: str, before: bytes | None, after: bytes, *, pristine: bool) -> None:
    original = Original(before) if pristine else of(path, before)
    standing = os.path.dirname(path)
    while not os.path.isdir(standing):
        standing = os.path.dirname(standing)
    content = original.content.decode("latin-1") if original and original.content is not None else None
    record = _Record(path, content, sha256(after).hexdigest() if original else None, _load(path).standing or standing)
    files.remove(_former_file(path))
    files.make_folders(os.path.dirname(_file(path)), 0o700)
    files.write(_file(path), typed.dump(record), how=os.O_TRUNC)


def forget(path: str) -> None:
    """Also remove the folders that were made for the file, if they are now empty."""
    standing, folder = _load(path).standing, os.path.dirname(path)
    files.remove(_file(path))
    files.remove(_former_file(path))
    with suppress(OSError):
        while standing and len(folder) > len(standing) and files.remove_if_empty(folder):
            folder = os.path.dirname(folder)
