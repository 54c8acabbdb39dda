"""The private copies of edits. They lie in git's own folder, which no git command tidies away.

`edits/` has the latest result of each uncommitted edit. Beside it is a dated folder for each time that some were
set aside, in the shape of their checkout, and a file of the same name that says where they came from.
"""

import os
import stat
import time
import zlib
from collections.abc import Mapping
from typing import NamedTuple

from agentmail.guard import FOLDER
from agentmail.guard.checkouts import Checkout, folders_above
from agentmail.guard.git import LARGEST_FILE
from agentmail.guard.marks import A_WEEK, Mark
from agentmail.store import location
from agentmail.store.store import Store
from agentmail.system import files, typed

MOST_OF_A_LEDGER = 100 * 2**20
MOST_IN_ALL = 500 * 2**20
ORIGIN = ".json"
_EDITS = "edits"
_REMEMBERED = 20


class Content(NamedTuple):
    data: bytes
    is_executable: bool = False


class Origin(NamedTuple):
    root: str
    bases: dict[str, str]
    """For each path, git's name for the version that its edit started from."""
    branch: str = ""


class Kept(NamedTuple):
    changed_at: float
    size: int
    path: str


def folder(store: Store) -> str:
    found = next(filter(None, map(location.git_folders, reversed(store.location.projects))), None)
    return os.path.join(found.common, "agentmail-copies") if found else store.path(FOLDER, "copies")


def checksum(data: bytes) -> str:
    return format(zlib.crc32(data.replace(b"\r\n", b"\n")), "x")


def of_file(checkout: Checkout, path: str) -> Content | None:
    """Return what a copy of this file would hold, or None if it can have none."""
    data = checkout.read(path)
    return None if data is None else Content(data, bool(os.lstat(checkout.absolute(path)).st_mode & stat.S_IXUSR))


def _made(top: str, *parts: str) -> str:
    """Return the path of a file below the top folder, and make the private folders on the way."""
    files.make_folder(top, durable=False)
    for part in parts[:-1]:
        files.make_folder(top := os.path.join(top, part), durable=False)
    return os.path.join(top, parts[-1])


def _keep_mode(file: str, content: Content) -> None:
    if content.is_executable:
        os.chmod(file, 0o700)


class Copies:
    def __init__(self, store: Store) -> None:
        self._top = folder(store)
        self._edits = os.path.join(self._top, _EDITS, "")

    def _file(self, mark: Mark) -> str:
        return self._edits + os.path.basename(mark.copy)

    def keep(self, mark: Mark, content: Content) -> Mark:
        if (old := self.read(mark)) is not None and old != content.data:
            mark = mark._replace(earlier=" ".join([checksum(old), *mark.earlier.split()][:_REMEMBERED]))
        if not mark.has_copy:
            mark = mark._replace(copy=f"{os.urandom(6).hex()}-{os.path.basename(mark.path)[-50:]}")
        file = _made(self._top, _EDITS, os.path.basename(mark.copy))
        files.write_whole(file, content.data, durable=False)
        _keep_mode(file, content)
        return mark._replace(has_drifted=False)

    def has(self, mark: Mark) -> bool:
        return mark.has_copy and os.path.lexists(self._file(mark))

    def read(self, mark: Mark) -> bytes | None:
        return files.read_if_there(self._file(mark), LARGEST_FILE) if mark.has_copy else None

    def drop(self, mark: Mark, why: str) -> Mark:
        if mark.has_copy:
            files.remove(self._file(mark))
        return mark._replace(copy=why)

    def set_aside(self, origin: Origin, contents: Mapping[str, Content | Mark]) -> str:
        """Put these contents, or the copies of these marks, into a new folder that no edit changes, and return it."""
        name = time.strftime("%Y%m%d-%H%M%S-") + os.urandom(3).hex()
        files.write(_made(self._top, name + ORIGIN), typed.dump(origin), durable=False)
        dated = _made(self._top, name, "")
        for parent in sorted({each for path in contents for each in folders_above(path) if each}):
            files.make_folder(dated + parent, durable=False)
        for path, content in contents.items():
            file = dated + path
            if isinstance(content, Mark):
                files.link(self._file(content), file)  # a copy is replaced, and never written to
            else:
                files.write(file, content.data, durable=False)
                _keep_mode(file, content)
        return os.path.join(self._top, name)


def kept(store: Store) -> list[Kept]:
    """Return each edit's copy and each dated folder, the newest first."""
    top = folder(store)
    dated = {os.path.join(top, each) for each in files.names_in(top) if each != _EDITS and not each.endswith(ORIGIN)}
    single = [os.path.join(top, _EDITS, each) for each in files.names_in(os.path.join(top, _EDITS))]
    found = []
    for path in [*dated, *single]:
        below = (
            [os.path.join(each, name) for each, _, names in os.walk(path) for name in names] if path in dated else []
        )
        versions = list(filter(None, map(files.version, below or [path])))
        if own := files.version(path):  # a dated folder may be newer than the copies that were linked into it
            found.append(Kept(own[1] / 1e9, sum(each[2] for each in versions), path))
    return sorted(found, reverse=True)


def remove_old(store: Store, *, dry_run: bool = False) -> int:
    """Remove what is over a week old, and then the oldest until the rest fits. Return how many went."""
    import shutil

    room, removed = MOST_IN_ALL, 0
    for each in kept(store):
        room -= each.size
        if room >= 0 and store.clock.time() - each.changed_at <= A_WEEK:
            continue
        removed += 1
        if not dry_run:
            shutil.rmtree(each.path, ignore_errors=True)
            files.discard(each.path + ORIGIN, each.path)
    return removed
