"""A worktree for a new agent. It is inside the repository, where the CLIs that trust that ask nothing more."""

import os
from contextlib import ExitStack, suppress

from agentmail.errors import AgentmailError
from agentmail.store import git_head, location, tidying
from agentmail.store.store import Store
from agentmail.system import files, process

FOLDER = ".worktrees"
_PATIENCE = 540
_OF_ANOTHER_CHECKOUT = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def _git(folder: str, *arguments: str) -> str:
    """Run git with the user's own settings, so that their hooks and filters fill the worktree."""
    variables = {name: value for name, value in process.environment().items() if name not in _OF_ANOTHER_CHECKOUT}
    done = process.run([process.git_outside(folder), "-C", folder, *arguments], _PATIENCE, variables)
    if done.code:
        complaint = " ".join(done.err.decode(errors="replace").split())[-300:]
        raise AgentmailError(f"`git {' '.join(arguments[:2])}` failed: {complaint}")
    return os.fsdecode(done.out).strip()


def _try(folder: str, *arguments: str) -> None:
    with suppress(AgentmailError, OSError):
        _git(folder, *arguments)


def _forget_deleted(here: str, path: str) -> None:
    if f"worktree {path.replace(os.sep, '/')}" in _git(here, "worktree", "list", "--porcelain").splitlines():
        _git(here, "worktree", "remove", path)


def remake(store: Store, path: str, branch: str, commit: str) -> None:
    """Make a worktree again that has been removed: on its branch, unless that has gone or is in use."""
    here = store.location.projects[-1]
    _forget_deleted(here, path)
    try:
        _git(here, "worktree", "add", "--quiet", "--", path, branch or commit)
    except AgentmailError:
        _git(here, "worktree", "add", "--quiet", "--detach", "--", path, commit)
    store.warn(f"the worktree {path} had gone, and is made again")


def make(store: Store, name: str, undo: ExitStack) -> str:
    """Return the worktree of this name. A new branch starts at the commit that the caller has checked out."""
    here, main = store.location.projects[0], store.location.projects[-1]
    repository = location.git_folders(here)
    if repository is None or not (commit := git_head.commit(here)):
        raise AgentmailError("--worktree needs a git repository with a commit; make one, or leave the flag out")
    parent = os.path.join(main, FOLDER)
    path = os.path.join(parent, name)
    if not files.is_folder(parent):
        undo.callback(files.remove_if_empty, parent)
    tidying.exclude(repository.common, FOLDER)
    if files.is_folder(path) and os.listdir(path):
        found = location.git_folders(path)
        if found is None or found.common != repository.common:
            raise AgentmailError(f"{path} is there, and is no worktree of this repository; move it away")
        return path
    _forget_deleted(here, path)
    branch = f"refs/heads/{name}"
    if branch not in _git(here, "for-each-ref", "--format=%(refname)", branch).splitlines():
        _git(here, "branch", "--no-track", name, commit)
        undo.callback(_try, here, "update-ref", "-d", branch, commit)
    undo.callback(_try, here, "worktree", "remove", "--force", path)  # a hook of git's may fail after the checkout
    _git(here, "worktree", "add", "--quiet", path, name)
    return path
