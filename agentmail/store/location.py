"""Finding the store from a folder, by reading git's and jj's files."""

import os
import sys
from contextlib import suppress
from typing import NamedTuple

from agentmail.errors import AgentmailError
from agentmail.system import files

FOLDER = ".agentmail"
SHELTERS = "agentmail-stores"
"""In git's folder. A `.git` file that leads there is a store's, and no worktree's."""
_MAY_BE_COMMITTED = ("config.toml", ".gitignore")


class Location(NamedTuple):
    root: str
    """The store's folder, which may not exist yet."""
    projects: tuple[str, ...]
    """The roots of this worktree and the main one, or outside git the folder that holds the store."""
    git_index: str | None = None
    """The git index that would list the store's files, had they been committed."""
    chosen: bool = False
    """Whether the user named a folder other than the one that would have been found."""


def here() -> Location:
    """The store of this process: AGENTMAIL_DIR, else the one for the current folder."""
    named = os.environ.get("AGENTMAIL_DIR")
    try:
        found = of_folder(os.getcwd())
    except FileNotFoundError:
        if not named or not os.path.isabs(named):
            raise AgentmailError("the current folder no longer exists; change to one that does") from None
        found = Location("", ())
    return named_store(named, found) if named else found


def named_store(path: str, otherwise: Location) -> Location:
    root = os.path.realpath(os.path.expanduser(path))
    return otherwise if root == otherwise.root else Location(root, otherwise.projects, chosen=True)


def of_store_or_project(path: str) -> Location:
    """A folder that is in a repository or under a store leads to that store. Any other is the store itself."""
    root = os.path.realpath(os.path.expanduser(path))
    found = of_folder(root)
    is_store = os.path.basename(root) == FOLDER or os.path.isdir(os.path.join(root, "mailboxes"))
    in_project = os.path.isdir(root) and (found.git_index is not None or os.path.isdir(found.root))
    return found if in_project and not is_store else named_store(root, found)


def upwards(start: str) -> list[str]:
    """Return the folder and each one above it."""
    folders = [os.path.realpath(start)]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def of_folder(start: str) -> Location:
    folders = upwards(start)
    for folder in folders:
        if found := _in_repository(folder) or _in_jj_workspace(folder):
            return found
    home = next((folder for folder in folders if os.path.isdir(os.path.join(folder, FOLDER))), folders[0])
    return Location(os.path.join(home, FOLDER), (home,))


class GitFolders(NamedTuple):
    private: str
    """That of one worktree."""
    common: str


def git_folders(worktree: str) -> GitFolders | None:
    """Return git's folders for the worktree that has this root, if it is one."""
    dot_git = os.path.join(worktree, ".git")
    if os.path.isdir(dot_git):
        private = dot_git
    elif (pointer := read_text(dot_git)).startswith("gitdir:"):
        private = os.path.realpath(os.path.join(worktree, pointer.removeprefix("gitdir:").strip()))
    else:
        return None
    if os.path.basename(os.path.dirname(private)) == SHELTERS:
        return None
    common = os.path.realpath(os.path.join(private, read_text(os.path.join(private, "commondir"))))
    # Codex's sandbox puts an empty `.git` into each folder that it may write, /tmp among them.
    return GitFolders(private, common) if is_git_folder(common) else None


def _in_repository(folder: str) -> Location | None:
    folders = git_folders(folder)
    if folders is None:
        is_bare = is_git_folder(folder) and git_setting(folder, "bare") == "true"
        return Location(os.path.join(folder, FOLDER), (folder,)) if is_bare else None
    common = folders.common
    shared = read_text(os.path.join(folders.private, "commondir"))
    main: str | None = folder
    if git_setting(common, "bare") == "true":
        main = None
    elif shared and (worktree := git_setting(common, "worktree")):
        main = os.path.realpath(os.path.join(common, worktree))
    elif shared:
        main = os.path.dirname(common) if os.path.basename(common) == ".git" else None
    projects = tuple(dict.fromkeys([folder, main or folder]))
    return Location(os.path.join(main or common, FOLDER), projects, os.path.join(common, "index") if main else None)


def _in_jj_workspace(folder: str) -> Location | None:
    """In the first workspace `.jj/repo` is a folder. In the others it is a file that holds that folder's path."""
    repository = os.path.join(folder, ".jj", "repo")
    if pointer := read_text(repository):
        repository = os.path.realpath(os.path.join(folder, ".jj", pointer))
    if not os.path.isdir(repository):
        return None
    main = os.path.dirname(os.path.dirname(repository))
    of_main = _in_repository(main) or Location(os.path.join(main, FOLDER), (main,))
    return of_main._replace(projects=tuple(dict.fromkeys([folder, *of_main.projects])))


def is_git_folder(folder: str) -> bool:
    return os.path.lexists(os.path.join(folder, "HEAD")) and os.path.isdir(os.path.join(folder, "objects"))


def git_setting(git_folder: str, key: str) -> str | None:
    for line in read_text(os.path.join(git_folder, "config")).splitlines():
        name, _, value = line.partition("=")
        if name.strip().lower() == key:
            return value.strip().strip('"')
    return None


def read_text(path: str) -> str:
    try:
        return os.fsdecode(files.read(path, 2**20)).strip().replace("\0", "")
    except OSError:
        return ""


def anchor(location: Location) -> int:
    """Return a number for the folder that holds the store, or 0 if that has gone. A rename does not change it."""
    try:
        return os.stat(os.path.dirname(location.root)).st_ino
    except OSError:
        return 0


def stand_beside(location: Location) -> None:
    """Change to the folder that holds the store, so that `moved` can tell where that goes.

    Windows cannot remove a folder that a process stands in, and renames none that holds an open file.
    """
    os.chdir(os.path.abspath(os.sep) if sys.platform == "win32" else os.path.dirname(location.root))


def moved(location: Location) -> Location | None:
    """Return the store's new place, if the folder that we stand in since `stand_beside` was renamed."""
    with suppress(OSError):
        root = os.path.join(os.getcwd(), os.path.basename(location.root))
        if sys.platform != "win32" and root != location.root:
            return named_store(root, of_folder(os.getcwd()))
    return None


def is_committed(location: Location) -> bool:
    """Whether git tracks more of the store than its settings, as when that came with a clone or a checkout."""
    return _git_lists(location, but=_MAY_BE_COMMITTED)


def _git_lists(location: Location, but: tuple[str, ...]) -> bool:
    if location.git_index is None:
        return False
    from agentmail.store import git_index

    sha256 = git_setting(os.path.dirname(location.git_index), "objectformat") == "sha256"
    return git_index.lists(location.git_index, FOLDER, but=but, sha256=sha256)


def has_tracked_files(location: Location) -> bool:
    """Whether git tracks any file in the store. It then tidies away the others, like those of any folder."""
    return _git_lists(location, but=())
