"""Which checkout a path is in, and what the path is called there. This reads git's files, and starts no git."""

import os
import zlib
from typing import NamedTuple

from agentmail.guard.git import LARGEST_FILE
from agentmail.store import location
from agentmail.store.store import Store
from agentmail.system import files

Stamp = tuple[int, int]
"""A file's time in nanoseconds, and its size."""
MISSING: Stamp = (0, -1)


def fold(name: str) -> str:
    """Return the form in which a case-blind disk compares names."""
    if name.isascii():
        return name.lower()
    import unicodedata

    return unicodedata.normalize("NFC", name).lower()


def digest(*parts: str) -> str:
    """Return a short file name that stands for these texts."""
    data = "\0".join(parts).encode("utf-8", "backslashreplace")
    return f"{zlib.crc32(data):08x}{zlib.crc32(data[::-1]):08x}"


def folders_above(path: str) -> list[str]:
    """Return `a` and `a/b` for `a/b/c`."""
    parts = path.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts))]


class Checkout(NamedTuple):
    """One worktree of a repository, or outside git the folder that holds the store."""

    root: str
    repository: str
    """The same for all worktrees of one repository. It is empty for the repository that holds the store."""
    is_case_blind: bool

    def key(self, path: str) -> str:
        return fold(path) if self.is_case_blind else path

    @property
    def id(self) -> str:
        return digest(self.key(self.root))

    def relative(self, absolute: str) -> str:
        """Return a path from the root, with forward slashes. The root itself is empty."""
        return absolute[len(self.root) :].replace(os.sep, "/").strip("/")

    def absolute(self, path: str) -> str:
        return f"{self.root}{os.sep}{path.replace('/', os.sep)}"

    def stamp(self, path: str) -> Stamp:
        try:
            found = os.lstat(self.absolute(path))
        except OSError:
            return MISSING
        return found.st_mtime_ns, found.st_size

    def changed_at(self, path: str) -> float:
        """Return when a file last changed, or for one that has gone, when the nearest folder above it did."""
        file = self.absolute(path)
        while not os.path.lexists(file) and file != os.path.dirname(file):
            file = os.path.dirname(file)
        found = os.lstat(file)
        return max(found.st_mtime, found.st_ctime)

    def read(self, path: str) -> bytes | None:
        """Return a file's content, or None for one that is missing, very large, a link, or behind a link."""
        file = self.absolute(path)
        try:
            return files.read(file, LARGEST_FILE) if self.has_no_link_on_the_way_to(path) else None
        except OSError:
            return None

    def has_no_link_on_the_way_to(self, path: str) -> bool:
        return not any(map(os.path.islink, map(self.absolute, folders_above(path))))

    @property
    def is_in_git(self) -> bool:
        """It is false too for a worktree that has been removed."""
        return location.git_folders(self.root) is not None

    @property
    def is_linked(self) -> bool:
        """Whether `git worktree add` has made it."""
        folders = location.git_folders(self.root)
        return folders is not None and folders.private != folders.common


class Place(NamedTuple):
    checkout: Checkout
    path: str


def _is_same(first: str, second: str) -> bool:
    try:
        return first == second or os.path.samefile(first, second)
    except OSError:
        return False


def _is_case_blind(root: str) -> bool:
    if any(_is_same(os.path.join(root, name), os.path.join(root, name.upper())) for name in (".git", location.FOLDER)):
        return True
    folders = location.git_folders(root)
    return folders is not None and location.git_setting(folders.common, "ignorecase") == "true"


def of_folder(store: Store, folder: str) -> Checkout | None:
    """Return the innermost checkout around a folder, which need not exist."""
    found = location.of_folder(folder)
    root = found.projects[0]
    is_ours = _is_same(found.root, store.root)
    if not (is_ours or location.git_folders(root)):
        around = (each for each in store.location.projects if is_inside(os.path.realpath(folder), each))
        root = next(around, "")
        is_ours = True
    return Checkout(root, "" if is_ours else found.root, _is_case_blind(root)) if root else None


def is_inside(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def project_of(store: Store, folder: str) -> Checkout | None:
    """Like `of_folder`, but a submodule counts as a part of the store's repository."""
    innermost = checkout = of_folder(store, folder)
    while checkout and checkout.repository and os.path.dirname(checkout.root) != checkout.root:
        checkout = of_folder(store, os.path.dirname(checkout.root))
    if checkout and not checkout.repository:
        return checkout
    return innermost if store.location.chosen else None


def place_of(store: Store, file: str) -> Place | None:
    """Return where a file really is, with every link followed."""
    real = os.path.realpath(file)
    checkout = of_folder(store, os.path.dirname(real))
    if checkout is None or is_inside(real, store.root):
        return None
    path = checkout.relative(real)
    return None if path.partition("/")[0] in ("", ".git") else Place(checkout, path)


def names_of(store: Store, file: str) -> list[Place]:
    """Return the paths under which a file may be reserved: its real one, and that of a link to it."""
    folder, name = os.path.split(file)
    spellings = dict.fromkeys([os.path.realpath(file), os.path.join(os.path.realpath(folder), name)])
    found = [(project_of(store, os.path.dirname(each)), each) for each in spellings]
    return [Place(checkout, checkout.relative(each)) for checkout, each in found if checkout]
