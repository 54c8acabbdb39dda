"""What a git command would do to uncommitted files, read from its arguments alone."""

import os
from collections.abc import Callable
from enum import Flag, auto
from typing import NamedTuple

from agentmail.guard.shell import UNKNOWN, GitCall


class Changes(Flag):
    STAGED = auto()
    UNSTAGED = auto()
    UNTRACKED = auto()
    IGNORED = auto()
    TRACKED = STAGED | UNSTAGED

    @classmethod
    def of_status(cls, letters: str) -> "Changes":
        if letters in ("??", "!!"):
            return cls.UNTRACKED if letters == "??" else cls.IGNORED
        return (cls.STAGED if letters[0] != " " else cls(0)) | (cls.UNSTAGED if letters[1] != " " else cls(0))


class Threat(NamedTuple):
    verb: str
    narrower: str
    """A command that does the same to the paths that follow it, and to no others."""
    changes: Changes
    pathspecs: list[str]
    """With none, it is the whole checkout."""
    may_start_with_a_commit: bool = False
    """In `git checkout WORD`, only git can tell a branch from a path."""
    is_forced: bool = False
    clean_options: list[str] | None = None
    """For `git clean`, the options that choose what it removes."""
    folder: str = ""

    def after_its_commit(self) -> "Threat | None":
        """Return what it does if the first of its pathspecs is really a commit."""
        rest = self._replace(changes=Changes.TRACKED, pathspecs=self.pathspecs[1:], may_start_with_a_commit=False)
        return rest if rest.pathspecs or self.is_forced else None


class _Arguments(NamedTuple):
    options: list[str]
    values: list[tuple[str, str]]
    words: list[str]
    paths: list[str] | None
    """What follows `--`, if that is there."""

    def has(self, spellings: str) -> bool:
        return any(each in self.options for each in spellings.split())

    @property
    def pathspecs(self) -> list[str]:
        return [UNKNOWN] if self.has("--pathspec-from-file") else [*self.words, *(self.paths or ())]


def _parse(arguments: list[str], with_value: list[str]) -> _Arguments:
    found = _Arguments([], [], [], None)
    rest = iter(arguments)
    for argument in rest:
        if argument == "--":
            return found._replace(paths=list(rest))
        if argument.startswith("--"):
            option, equals, value = argument.partition("=")
            found.options.append(option)
            if option in with_value:
                found.values.append((option, value if equals else next(rest, "")))
        elif argument.startswith("-") and argument != "-":
            for at, letter in enumerate(argument[1:], 2):
                found.options.append(f"-{letter}")
                if f"-{letter}" in with_value:
                    found.values.append((f"-{letter}", argument[at:] or next(rest, "")))
                    break
        else:
            found.words.append(argument)
    return found


def _stash(given: _Arguments) -> Threat | None:
    action, *words = given.words or ["push"]
    if action not in ("push", "save"):
        return None
    changes = Changes.STAGED if given.has("-S --staged") else Changes.TRACKED
    if given.has("-u --include-untracked -a --all"):
        changes |= Changes.UNTRACKED
    if given.has("-a --all"):
        changes |= Changes.IGNORED
    pathspecs = given._replace(words=words).pathspecs if action == "push" else []
    return Threat(
        "stash", "git stash push -u --" if Changes.UNTRACKED in changes else "git stash push --", changes, pathspecs
    )


_DISCARD_ALL = Threat("discard", "git restore --staged --worktree --", Changes.TRACKED, [])


def _reset(given: _Arguments) -> Threat | None:
    return _DISCARD_ALL if given.has("--hard") else None


def _switch(given: _Arguments) -> Threat | None:
    return _DISCARD_ALL if given.has("-f --force --discard-changes") else None


def _checkout(given: _Arguments) -> Threat | None:
    if given.paths or given.has("--pathspec-from-file"):
        changes = Changes.TRACKED if given.words else Changes.UNSTAGED
        return Threat("discard", "git restore --", changes, given._replace(words=[]).pathspecs)
    is_a_branch = given.has("-b -B --orphan --detach") or (len(given.words) == 1 and UNKNOWN in given.words[0])
    otherwise = _switch(given)
    if is_a_branch or not given.words:
        return otherwise
    return Threat("discard", "git restore --", Changes.UNSTAGED, given.words, True, is_forced=bool(otherwise))


def _restore(given: _Arguments) -> Threat | None:
    if not given.pathspecs or (given.has("-S --staged") and not given.has("-W --worktree")):
        return None
    changes = Changes.TRACKED if given.has("-S --staged -s --source") else Changes.UNSTAGED
    return Threat("discard", "git restore --", changes, given.pathspecs)


def _clean(given: _Arguments) -> Threat | None:
    if not given.has("-f --force") or given.has("-n --dry-run"):
        return None
    # A second -f also takes nested repositories, and so the store.
    options = [each for each in given.options if each in ("-d", "-x", "-X", "-f", "--force")]
    options += [f"--exclude={value}" for _, value in given.values]
    changes = Changes.UNTRACKED | Changes.IGNORED if given.has("-x -X") else Changes.UNTRACKED
    return Threat("delete", "git clean -f --", changes, given.pathspecs, clean_options=options)


def _rm(given: _Arguments) -> Threat | None:
    if not (given.pathspecs and given.has("-f --force")) or given.has("-n --dry-run --cached"):
        return None
    return Threat("delete", "git rm -f --", Changes.TRACKED, given.pathspecs)


def _add(given: _Arguments) -> Threat | None:
    if given.has("-n --dry-run -N --intent-to-add") or not (given.pathspecs or given.has("-A --all -u --update")):
        return None
    changes = Changes.TRACKED if given.has("-u --update") else Changes.TRACKED | Changes.UNTRACKED
    if given.has("-f --force"):
        changes |= Changes.IGNORED
    return Threat("stage", "git add --", changes, given.pathspecs)


def _commit(given: _Arguments) -> Threat | None:
    if given.has("--dry-run") or not (given.pathspecs or given.has("-a --all")):
        return None
    return Threat(
        "commit", "git commit -m MESSAGE --", Changes.TRACKED, [] if given.has("-a --all") else given.pathspecs
    )


_COMMIT_VALUES = "-m -F -C -c -t --message --file --author --date --reuse-message --reedit-message --fixup --squash"
_COMMANDS: dict[str, tuple[Callable[[_Arguments], Threat | None], str]] = {
    "stash": (_stash, "-m --message"),
    "reset": (_reset, ""),
    "switch": (_switch, "-c -C"),
    "checkout": (_checkout, "-b -B --orphan"),
    "restore": (_restore, "-s --source"),
    "clean": (_clean, "-e --exclude"),
    "rm": (_rm, ""),
    "add": (_add, ""),
    "stage": (_add, ""),
    "commit": (_commit, f"{_COMMIT_VALUES} --template --trailer --cleanup"),
}
"""Each command's reader, and its options that take a value."""


def of_call(call: GitCall) -> Threat | None:
    folder, arguments = call.folder, list(call.arguments)
    while arguments and arguments[0].startswith("-"):
        option, equals, value = arguments.pop(0).partition("=")
        if option in ("-C", "-c", "--git-dir", "--work-tree", "--namespace") and arguments and not equals:
            value = arguments.pop(0)
        if option in ("-C", "--work-tree"):
            folder = os.path.join(folder, value)
    if not arguments or arguments[0] not in _COMMANDS:
        return None
    read, with_value = _COMMANDS[arguments[0]]
    given = _parse(arguments[1:], with_value.split())
    threat = None if given.has("-h --help") else read(given)
    return threat and threat._replace(folder=folder)
