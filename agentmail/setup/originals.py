"""Each settings file as it was before `setup`, so that `--remove` can put it back to the byte."""

import json
import os
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

from agentmail.system import files, user_folders


class Original(NamedTuple):
    content: bytes | None
    """None if there was no file."""


def _name(path: str) -> str:
    return sha256(os.fsencode(path)).hexdigest()[:32] + ".json"


def _file(path: str) -> str:
    return user_folders.state("originals", _name(path))


def _former_file(path: str) -> str:
    """Return where version 1.1 kept the record. That differs on Windows, and with a relative XDG_STATE_HOME."""
    state = os.environ.get("XDG_STATE_HOME") or os.path.join(os.path.expanduser("~"), ".local", "state")
    return os.path.join(state, "agentmail", "originals", _name(path))


def _load(path: str) -> dict[str, Any]:
    for file in (_file(path), _former_file(path)):
        with suppress(OSError, ValueError):
            if isinstance(record := json.loads(files.read(file, 2**31)), dict):
                return record
    return {}


def of(path: str, now: bytes | None) -> Original | None:
    """Only if nobody has changed the file since `setup` did."""
    record = _load(path)
    if now is None or record.get("after") != sha256(now).hexdigest():
        return None
    return Original(before.encode("latin-1") if isinstance(before := record.get("before"), str) else None)


def keep(path: str, before: bytes | None, after: bytes, *, pristine: bool) -> None:
    original = Original(before) if pristine else of(path, before)
    standing = os.path.dirname(path)
    while not os.path.isdir(standing):
        standing = os.path.dirname(standing)
    record = {
        "path": path,
        "before": original.content.decode("latin-1") if original and original.content is not None else None,
        "after": sha256(after).hexdigest() if original else None,
        "standing": _load(path).get("standing", standing),
    }
    files.remove(_former_file(path))
    files.make_folders(os.path.dirname(_file(path)), 0o700)
    files.write(_file(path), json.dumps(record).encode(), how=os.O_TRUNC)


def forget(path: str) -> None:
    """Also remove the folders that were made for the file, if they are now empty."""
    standing, folder = _load(path).get("standing"), os.path.dirname(path)
    files.remove(_file(path))
    files.remove(_former_file(path))
    with suppress(OSError):
        while isinstance(standing, str) and len(folder) > len(standing) and files.remove_if_empty(folder):
            folder = os.path.dirname(folder)
