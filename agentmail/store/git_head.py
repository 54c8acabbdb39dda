"""What a worktree has checked out. Git's files say, but for its reftable format, where git itself is asked."""

import os
from contextlib import suppress

from agentmail.errors import AgentmailError
from agentmail.store import location
from agentmail.store.location import GitFolders, read_text
from agentmail.system import process

_BRANCH = "ref: refs/heads/"
_IN_A_REFTABLE = f"{_BRANCH}.invalid"
_PATIENCE = 10


def _ask(worktree: str, folders: GitFolders, *question: str) -> str:
    with suppress(AgentmailError, OSError):
        command = [process.git_outside(worktree), f"--git-dir={folders.private}", *question, "--quiet", "HEAD"]
        return os.fsdecode(process.run(command, _PATIENCE).out).strip()
    return ""


def commit(worktree: str) -> str:
    """Return the commit's id, or nothing if there is none."""
    folders = location.git_folders(worktree)
    head = read_text(os.path.join(folders.private, "HEAD")) if folders else ""
    if folders and head == _IN_A_REFTABLE:
        head = _ask(worktree, folders, "rev-parse", "--verify")
    elif folders and head.startswith("ref: "):
        head = _resolved(folders, head.removeprefix("ref: "))
    return head if head.isalnum() else ""


def _resolved(folders: GitFolders, reference: str) -> str:
    if loose := read_text(os.path.join(folders.common, reference)):
        return loose
    packed = read_text(os.path.join(folders.common, "packed-refs")) + "\n"
    before, is_packed, _ = packed.partition(f" {reference}\n")
    return before.rpartition("\n")[2] if is_packed else ""


def branch(folder: str) -> str:
    """Return the branch that a folder has checked out, the start of a detached commit's id, or an empty text."""
    worktree = location.of_folder(folder).projects[0]
    folders = location.git_folders(worktree)
    head = read_text(os.path.join(folders.private, "HEAD")) if folders else ""
    if folders and head == _IN_A_REFTABLE:
        return _ask(worktree, folders, "symbolic-ref").removeprefix("refs/heads/") or commit(worktree)[:8]
    return head.removeprefix(_BRANCH) if head.startswith("ref:") else head[:8]
