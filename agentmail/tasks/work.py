"""Where an agent's work is, and whether it would merge. This changes no checkout, and runs nothing from one."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress

from agentmail.errors import AgentmailError
from agentmail.guard.git import Git
from agentmail.identity import renames, sessions
from agentmail.mail.task_text import Work
from agentmail.store import entries, git_head, location, names
from agentmail.store.location import GitFolders
from agentmail.store.message import Envelope
from agentmail.store.store import Store

MOST_FILES = 2000
"""Of each list."""


def find(store: Store, folder: str, task: Envelope) -> Work | None:
    """Return the work in the checkout that has this folder, measured against the branch of the task's sender."""
    worktrees = location.of_folder(folder).projects
    root, commit = worktrees[0], git_head.commit(worktrees[0])
    if not (repository := location.git_folders(root)):
        return None
    theirs = next(filter(None, map(git_head.commit, [*_senders_worktrees(store, task, repository), worktrees[-1]])), "")
    has_both = bool(commit and theirs)
    return Work(
        folder=root,
        branch=git_head.branch(root) or None,
        commit=commit or None,
        files=_if_git_can_tell(lambda: _changed(root, commit, theirs)) if has_both else None,
        uncommitted=_if_git_can_tell(lambda: list(Git(root).status([], ignored=False))),
        conflicts=_if_git_can_tell(lambda: _conflicts(store, root, repository, commit, theirs)) if has_both else None,
    )


def _senders_worktrees(store: Store, task: Envelope, repository: GitFolders) -> Iterator[str]:
    """Yield where the task was sent from, and where its sender began, if they are of this repository."""
    entry = entries.load_or_none(store).get(names.key(renames.party(store, task, "from")))
    session = sessions.of(store, entry)
    for folder in (task.get("sent_in"), session and session.folder):
        worktree = location.of_folder(folder).projects[0] if isinstance(folder, str) and os.path.isdir(folder) else ""
        found = location.git_folders(worktree) if worktree else None
        if found and found.common == repository.common:
            yield worktree


def _if_git_can_tell(listing: Callable[[], list[str]]) -> list[str] | None:
    with suppress(AgentmailError, OSError):
        return sorted(filter(None, set(listing())))[:MOST_FILES]
    return None


def _changed(root: str, ours: str, theirs: str) -> list[str]:
    git = Git(root)
    base = git.output("merge-base", ours, theirs).strip()
    return git.output("diff-tree", "-r", "-z", "--name-only", base, ours).split("\0")


def _conflicts(store: Store, root: str, repository: GitFolders, ours: str, theirs: str) -> list[str]:
    """Merge in a scratch repository that borrows the objects. It has no merge drivers, and takes what git writes."""
    if ours == theirs:
        return []
    git, scratch = Git(root), store.temporary().removesuffix(".part")
    hashing = "sha1" if len(ours) == 40 else "sha256"
    try:
        git.output("init", "--bare", "--template=", f"--object-format={hashing}", scratch)
        with open(os.path.join(scratch, "objects", "info", "alternates"), "wb") as alternates:
            alternates.write(os.fsencode(os.path.join(repository.common, "objects")))
        with suppress(FileNotFoundError):
            shutil.copy(os.path.join(repository.common, "shallow"), scratch)
        merge = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
        merged = git.run(f"--git-dir={scratch}", *merge, folder=scratch)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    if merged.code > 1 or not merged.out:  # as before git 2.38
        raise AgentmailError("git cannot merge them")
    return os.fsdecode(merged.out).split("\0")[1:]
