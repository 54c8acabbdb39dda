"""A threat: what a git command would do, and to which uncommitted files."""

from enum import Flag, StrEnum, auto
from typing import NamedTuple


class Changes(Flag):
    STAGED = auto()
    UNSTAGED = auto()
    UNTRACKED = auto()
    IGNORED = auto()
    TRACKED = STAGED | UNSTAGED
    SEEN = TRACKED | UNTRACKED

    @classmethod
    def of_status(cls, letters: str) -> "Changes":
        if letters in ("??", "!!"):
            return cls.UNTRACKED if letters == "??" else cls.IGNORED
        return (cls.STAGED if letters[0] != " " else cls(0)) | (cls.UNSTAGED if letters[1] != " " else cls(0))


class Verb(StrEnum):
    STASH = "stash"
    DISCARD = "discard"
    DELETE = "delete"
    MOVE = "move"
    STAGE = "stage"
    COMMIT = "commit"
    SWITCH = "switch the branch under"
    APPLY = "apply"
    DROP = "drop"
    UNREAD = "be too long to check, and might take"

    @property
    def destroys(self) -> bool:
        return self in (Verb.DISCARD, Verb.DELETE)


class Threat(NamedTuple):
    verb: Verb
    narrower: str
    """A command that does the same to the paths that follow it, and to no others, if there is one."""
    changes: Changes
    pathspecs: tuple[str, ...] = ()
    """With none, it is the whole checkout."""
    may_start_with_a_commit: bool = False
    """In `git checkout WORD`, only git can tell a branch from a path."""
    is_forced: bool = False
    clean_options: tuple[str, ...] | None = None
    """For `git clean`, the options that choose what it removes."""
    target: str = ""
    """The branch that it switches to, the entry of the stash that it uses, or where it moves files."""
    worktree: str = ""
    """The worktree that it removes."""
    only_during: tuple[str, ...] = ()
    """It does nothing unless git's folder has one of these files."""
    in_submodules: bool = False
    spares_its_own_checkout: bool = False
    removes_paths: bool = False
    """Whether it takes files away on purpose, as an edit does."""
    folder: str = ""

    def after_its_commit(self) -> "Threat":
        """Return what it does if the first of its pathspecs is really a commit."""
        rest = self._replace(changes=Changes.TRACKED, pathspecs=self.pathspecs[1:], may_start_with_a_commit=False)
        return (
            rest if rest.pathspecs or self.is_forced else SWITCH._replace(target=self.pathspecs[0], folder=self.folder)
        )


SWITCH = Threat(Verb.SWITCH, "", Changes.SEEN)
