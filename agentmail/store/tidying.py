"""Keeping the store from git's tidying, and putting back what has to stand if it is deleted all the same.

`git clean` and `git stash --all` pass over a nested repository. So the store has a `.git` file, which leads to an
empty, bare repository inside git's own folder. That is the store's shelter. Should git's folder be made anew, the file
leads nowhere, and git takes the store for a plain ignored folder again.

The shelter also keeps a copy of a pause or an abort, and a note that there has been a store.
"""

import os
import zlib
from contextlib import suppress
from typing import NamedTuple

from agentmail.store import location
from agentmail.store.location import Location
from agentmail.system import files, user_folders

HALTS = (".paused", ".failed")
IGNORE_ALL = b"*\n"
NEWS_ID = "deleted0"
"""Of the message that tells the person of a deletion. A store has at most one."""
_MADE = "made"
_EMPTY_REPOSITORY = {"config": b"[core]\n\tbare = true\n", "HEAD": b"ref: refs/heads/none\n"}
_LARGEST = 2**24


class _InRepository(NamedTuple):
    worktree: str
    git: location.GitFolders
    path: str
    """The store's, from the worktree, with forward slashes."""


def _in_repository(where: Location) -> _InRepository | None:
    parent = os.path.dirname(where.root)
    worktree = location.of_folder(parent).projects[0] if where.chosen else parent
    git = location.git_folders(worktree)
    path = where.root[len(worktree) :].replace(os.sep, "/").strip("/")
    return _InRepository(worktree, git, path) if git and not path.startswith(".git/") else None


def _digest(path: str) -> str:
    return f"{zlib.crc32(os.fsencode(path)):08x}"


def shelter_of(where: Location) -> str:
    """Return the shelter's folder. A store that is older than its repository has the outer one until `protect`."""
    inside = _in_repository(where)
    if inside and _is_noted(_inner_shelter(inside)):
        return _inner_shelter(inside)
    outer = _outer_shelter(where)
    return _inner_shelter(inside) if inside and not _is_noted(outer) else outer


def _inner_shelter(inside: _InRepository) -> str:
    return os.path.join(inside.git.private, location.SHELTERS, _digest(inside.path))


def _outer_shelter(where: Location) -> str:
    return user_folders.state("shelters", f"{_digest(where.root)}-{location.anchor(where)}")


def _is_noted(shelter: str) -> bool:
    return os.path.lexists(os.path.join(shelter, _MADE))


def _write(shelter: str, name: str, data: bytes) -> None:
    files.make_folders(shelter, 0o700)
    files.write_whole(os.path.join(shelter, name), data, durable=False)


# Out of git's reach


def protect(where: Location) -> None:
    """A sandbox cannot write git's folder. The next command outside one does this then."""
    with suppress(OSError):
        inside = _in_repository(where)
        if inside is None or not _is_ours_to_hide(where):
            return
        if not unignoring_line(where):
            exclude(inside.git.common, inside.path)  # git reads no `.gitignore` in a nested repository
            if not is_protected(where):
                _nest(where, _inner_shelter(inside))
        elif _shelter_named_in(where.root):  # `git add -A` fails at an empty repository that is not ignored
            files.remove(os.path.join(where.root, ".git"))
        if not _is_noted(_inner_shelter(inside)):
            _fill(where, _inner_shelter(inside))
            files.remove(os.path.join(_outer_shelter(where), _MADE))


def _is_ours_to_hide(where: Location) -> bool:
    is_the_usual = os.path.basename(where.root) == location.FOLDER
    return is_the_usual or files.read_if_there(os.path.join(where.root, ".gitignore"), _LARGEST) == IGNORE_ALL


def is_in_reach(where: Location) -> bool:
    return bool(_in_repository(where)) and _is_ours_to_hide(where) and not is_protected(where)


def _shelter_named_in(root: str) -> str:
    pointer = os.fsdecode(files.read_or_empty(os.path.join(root, ".git"), 8192)).removeprefix("gitdir:").strip()
    return os.path.join(root, pointer) if location.SHELTERS in pointer else ""


def is_protected(where: Location) -> bool:
    """A `.git` of the user's own does as well as ours."""
    shelter = _shelter_named_in(where.root)
    return location.is_git_folder(shelter) if shelter else os.path.lexists(os.path.join(where.root, ".git"))


def _nest(where: Location, shelter: str) -> None:
    files.make_folders(shelter, 0o700)
    for name in ("objects", "refs"):
        files.make_folder(os.path.join(shelter, name), durable=False)
    for name, content in _EMPTY_REPOSITORY.items():
        _write(shelter, name, content)
    relative = os.path.relpath(shelter, where.root).replace(os.sep, "/")  # so that the repository can be renamed
    files.write_whole(os.path.join(where.root, ".git"), os.fsencode(f"gitdir: {relative}\n"), durable=False)


def exclude(git_folder: str, folder: str) -> None:
    """Have git ignore a folder, by a file that is not committed."""
    path = os.path.realpath(os.path.join(git_folder, "info", "exclude"))
    line = os.fsencode("".join(f"\\{each}" if each in "\\*?[" else each for each in f"/{folder}/"))
    written = files.read_if_there(path, _LARGEST) or b""
    if line not in written.splitlines():
        files.make_folders(os.path.dirname(path))
        start = b"" if written[-1:] in (b"", b"\n") else b"\n"
        files.write(path, start + line + b"\n", how=os.O_APPEND, durable=False)


def unignoring_line(where: Location) -> str:
    """Return the line of the repository's `.gitignore`, such as `!*/`, that takes the store out of what is ignored."""
    inside = _in_repository(where)
    if inside is None:
        return ""
    written = files.read_or_empty(os.path.join(inside.worktree, ".gitignore"), _LARGEST)
    if b"!" not in written:
        return ""
    from fnmatch import fnmatchcase

    for line in reversed(written.decode("utf-8-sig", "replace").splitlines()):
        pattern = line.rstrip().removeprefix("!").removeprefix("**/").strip("/")
        if fnmatchcase(inside.path, pattern) or fnmatchcase(os.path.basename(where.root), pattern):
            return line if line.startswith("!") else ""
    return ""


# If it is deleted all the same


def note_made(where: Location) -> None:
    shelter = shelter_of(where)
    if not _is_noted(shelter):
        with suppress(OSError):
            _fill(where, shelter)


def _fill(where: Location, shelter: str) -> None:
    """Give a new shelter what stands in the store, and then the note."""
    for halt in HALTS:
        if (data := files.read_if_there(os.path.join(where.root, halt), _LARGEST)) is None:
            files.remove(os.path.join(shelter, halt))
        else:
            _write(shelter, halt, data)
    _write(shelter, _MADE, b"")


def was_deleted(where: Location) -> bool:
    """The note is written after `format`, so a store that is only being made has none."""
    format_file = os.path.join(where.root, "format")
    if os.path.lexists(format_file):
        return False
    return _is_noted(shelter_of(where)) and not os.path.lexists(format_file)


def news(where: Location) -> str:
    return (
        f"the store {where.root} was deleted, as by `git clean -ffdx`, and its unread mail, tasks and pins are lost; "
        "a pause or an abort still stands"
    )


def keep(where: Location, halt: str, data: bytes) -> None:
    with suppress(OSError):  # the store's own file is enough while there is a store
        _write(shelter_of(where), halt, data)
        note_made(where)


def kept(where: Location) -> dict[str, bytes]:
    """Return the shelter's copy of a pause and of an abort, by the name of the file."""
    found = {halt: files.read_if_there(os.path.join(shelter_of(where), halt), _LARGEST) for halt in HALTS}
    return {halt: data for halt, data in found.items() if data is not None}
