"""Reading the threat of each git command from its arguments and the user's settings."""

import shlex
from collections.abc import Callable, Iterator
from itertools import dropwhile
from typing import NamedTuple

from agentmail.guard import shell
from agentmail.guard.shell import UNKNOWN, GitCall
from agentmail.guard.threats import SWITCH, Changes, Threat, Verb

Settings = Callable[[str, str], str]
"""Returns the value of one of git's settings in a folder, or nothing. Its name is in lower case."""


class _Arguments(NamedTuple):
    options: list[str]
    values: list[tuple[str, str]]
    words: list[str]
    paths: list[str] | None
    """What follows `--`, if that is there."""
    setting: Callable[[str], str]

    def has(self, spellings: str) -> bool:
        """Git takes any start of a long option for the whole."""
        starts = [each for each in self.options if each.startswith("--")]
        return any(each in self.options or each.startswith(tuple(starts)) for each in spellings.split())

    def is_on(self, option: str, *settings: str) -> bool:
        """Tell whether an option holds, by itself or by the first of these settings that has a value."""
        if f"--no-{option}" in self.options or self.has(f"--{option}"):
            return f"--no-{option}" not in self.options
        return next(filter(None, map(self.setting, settings)), "false").lower() not in _FALSE

    @property
    def pathspecs(self) -> tuple[str, ...]:
        return (UNKNOWN,) if self.has("--pathspec-from-file") else (*self.words, *(self.paths or ()))


_FALSE = ("false", "no", "off", "0")
_DISCARD_ALL = Threat(Verb.DISCARD, "git restore --staged --worktree --", Changes.TRACKED)
_DISCARD_PATHS = Threat(Verb.DISCARD, "git restore --", Changes.UNSTAGED)
_ABORT = Threat(Verb.DISCARD, "", Changes.STAGED)
_MOST_ALIASES = 5


def _parse(arguments: list[str], with_value: list[str], setting: Callable[[str], str]) -> _Arguments:
    found = _Arguments([], [], [], None, setting)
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
    if action in ("pop", "apply", "branch", "drop", "clear"):
        named = words[1:] if action == "branch" else words
        entry = "" if action == "clear" else next(iter(named), "0")
        return Threat(Verb.DROP if action in ("drop", "clear") else Verb.APPLY, "", Changes(0), target=entry)
    if action not in ("push", "save"):
        return None
    changes = Changes.STAGED if given.has("-S --staged") else Changes.TRACKED
    if given.has("-u --include-untracked -a --all"):
        changes |= Changes.UNTRACKED
    if given.has("-a --all"):
        changes |= Changes.IGNORED
    pathspecs = given._replace(words=words).pathspecs if action == "push" else ()
    narrower = "git stash push -u --" if Changes.UNTRACKED in changes else "git stash push --"
    return Threat(Verb.STASH, narrower, changes, pathspecs)


def _discarding_all(given: _Arguments) -> Threat:
    return _DISCARD_ALL._replace(in_submodules=given.is_on("recurse-submodules", "submodule.recurse"))


def _reset(given: _Arguments) -> Threat | None:
    if given.has("--merge"):
        return _ABORT
    return _discarding_all(given) if given.has("--hard") else None


def _read_tree(given: _Arguments) -> Threat | None:
    return _discarding_all(given) if given.has("--reset") and given.has("-u") and not given.has("-n") else None


def _switch(given: _Arguments) -> Threat | None:
    if given.has("-f --force --discard-changes"):
        return _discarding_all(given)
    target = next((value for _, value in given.values), None) or next(iter(given.words), "")
    return SWITCH._replace(target=target) if target or given.has("-d --detach") else None


def _checkout(given: _Arguments) -> Threat | None:
    if given.paths or given.has("--pathspec-from-file"):
        changes = Changes.TRACKED if given.words else Changes.UNSTAGED
        return _DISCARD_PATHS._replace(changes=changes, pathspecs=given._replace(words=[]).pathspecs)
    is_a_branch = given.values or given.has("--detach -t --track") or given.words == ["-"]
    if is_a_branch or not given.words or (len(given.words) == 1 and UNKNOWN in given.words[0]):
        return _switch(given)
    threat = _DISCARD_PATHS._replace(pathspecs=tuple(given.words), may_start_with_a_commit=True)
    if given.has("-f --force"):
        return threat._replace(is_forced=True, in_submodules=_discarding_all(given).in_submodules)
    return threat


def _checkout_index(given: _Arguments) -> Threat | None:
    if not given.has("-f --force") or given.has("--prefix --temp"):
        return None
    return (
        _DISCARD_PATHS._replace(pathspecs=given.pathspecs) if given.pathspecs or given.has("-a --all --stdin") else None
    )


def _restore(given: _Arguments) -> Threat | None:
    if not given.pathspecs or (given.has("-S --staged") and not given.has("-W --worktree")):
        return None
    changes = Changes.TRACKED if given.has("-S --staged -s --source") else Changes.UNSTAGED
    return _DISCARD_PATHS._replace(changes=changes, pathspecs=given.pathspecs)


def _clean(given: _Arguments) -> Threat | None:
    if given.has("-n --dry-run"):
        return None
    if not given.has("-f --force") and given.setting("clean.requireforce").lower() not in _FALSE:
        return None
    # A second -f also takes nested repositories, and so the store.
    options = [each for each in given.options if each in ("-d", "-x", "-X", "-f") or "--force".startswith(each)]
    options += [f"--exclude={value}" for _, value in given.values if UNKNOWN not in value]
    changes = Changes.UNTRACKED | Changes.IGNORED if given.has("-x -X") else Changes.UNTRACKED
    return Threat(Verb.DELETE, "git clean -f --", changes, given.pathspecs, clean_options=tuple(options))


def _rm(given: _Arguments) -> Threat | None:
    if not given.pathspecs or given.has("-n --dry-run --cached"):
        return None
    changes = Changes.TRACKED if given.has("-f --force") else Changes(0)
    return Threat(Verb.DELETE, "git rm -f --", changes, given.pathspecs, removes_paths=True)


def _mv(given: _Arguments) -> Threat | None:
    if len(given.pathspecs) < 2 or given.has("-n --dry-run"):
        return None
    *sources, target = given.pathspecs
    pathspecs = given.pathspecs if given.has("-f --force") else tuple(sources)
    return Threat(Verb.MOVE, "", Changes.SEEN, pathspecs, target=target, removes_paths=True)


def _add(given: _Arguments) -> Threat | None:
    if given.has("-n --dry-run -N --intent-to-add") or not (given.pathspecs or given.has("-A --all -u --update")):
        return None
    changes = Changes.TRACKED if given.has("-u --update") else Changes.SEEN
    if given.has("-f --force"):
        changes |= Changes.IGNORED
    return Threat(Verb.STAGE, "git add --", changes, given.pathspecs)


def _commit(given: _Arguments) -> Threat | None:
    if given.has("--dry-run") or (given.has("-o --only") and not given.pathspecs):
        return None
    threat = Threat(Verb.COMMIT, "git commit -m MESSAGE --", Changes.TRACKED)
    if given.has("-a --all"):
        return threat
    if given.pathspecs and not given.has("-i --include"):
        return threat._replace(pathspecs=given.pathspecs)
    return threat._replace(changes=Changes.STAGED)


def _stashing_by_itself(given: _Arguments, *settings: str) -> Threat | None:
    return Threat(Verb.STASH, "", Changes.TRACKED) if given.is_on("autostash", *settings) else None


def _rebase(given: _Arguments) -> Threat | None:
    if given.has("--abort --skip"):
        return _ABORT._replace(changes=Changes.TRACKED, only_during=("rebase-merge", "rebase-apply"))
    goes_on = given.has("--continue --quit --edit-todo --show-current-patch")
    return None if goes_on else _stashing_by_itself(given, "rebase.autostash")


def _abort(given: _Arguments) -> Threat | None:
    """These give up with `git reset --merge`, which keeps what is not staged."""
    during = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "sequencer", "rebase-apply")
    return _ABORT._replace(only_during=during) if given.has("--abort --skip") else None


def _merge(given: _Arguments) -> Threat | None:
    return _abort(given) if given.has("--abort --continue --quit") else _stashing_by_itself(given, "merge.autostash")


def _pull(given: _Arguments) -> Threat | None:
    rebases = given.has("-r") or given.is_on("rebase", "pull.rebase")
    return _stashing_by_itself(given, "pull.autostash", "rebase.autostash" if rebases else "merge.autostash")


def _worktree(given: _Arguments) -> Threat | None:
    if given.pathspecs[:1] != ("remove",) or len(given.pathspecs) < 2:
        return None
    changes = Changes.SEEN | Changes.IGNORED if given.has("-f --force") else Changes.IGNORED
    return Threat(Verb.DELETE, "", changes, worktree=given.pathspecs[1])


def _submodule(given: _Arguments) -> Threat | None:
    action, *paths = given.pathspecs or ("status",)
    if action not in ("update", "deinit") or not given.has("-f --force"):
        return None
    changes = Changes.TRACKED if action == "update" else Changes.SEEN | Changes.IGNORED
    return Threat(Verb.DISCARD, "", changes, tuple(paths), in_submodules=True, spares_its_own_checkout=True)


_COMMIT_VALUES = "-m -F -C -c -t --message --file --author --date --reuse-message --reedit-message --fixup --squash"
_COMMANDS: dict[str, tuple[Callable[[_Arguments], Threat | None], str]] = {
    "stash": (_stash, "-m --message"),
    "reset": (_reset, ""),
    "read-tree": (_read_tree, ""),
    "switch": (_switch, "-c -C --create --force-create --orphan"),
    "checkout": (_checkout, "-b -B --orphan"),
    "checkout-index": (_checkout_index, "--prefix"),
    "restore": (_restore, "-s --source"),
    "clean": (_clean, "-e --exclude"),
    "rm": (_rm, ""),
    "mv": (_mv, ""),
    "add": (_add, ""),
    "stage": (_add, ""),
    "commit": (_commit, f"{_COMMIT_VALUES} --template --trailer --cleanup"),
    "rebase": (_rebase, "-x -s -X --exec --onto"),
    "merge": (_merge, "-m -s -X -F"),
    "pull": (_pull, "-s -X"),
    "am": (_abort, ""),
    "cherry-pick": (_abort, ""),
    "revert": (_abort, ""),
    "worktree": (_worktree, ""),
    "submodule": (_submodule, ""),
}
"""Each command's reader, and its options that take a value."""
_HARMLESS = {"status", "diff", "log", "show", "branch", "fetch", "push", "grep", "blame", "rev-parse", "ls-files"}
"""Commands that are common enough to be spared the search for an alias."""


def threats_of(call: GitCall, settings: Settings, depth: int = 0) -> Iterator[Threat]:
    """Raises TooLong, for an alias that is."""
    folder, rest, overrides = call.folder, iter(call.arguments), {}
    for command in rest:
        option, equals, value = command.partition("=")
        if not command.startswith("-"):
            break
        if option in ("-C", "-c", "--git-dir", "--work-tree", "--namespace") and not equals:
            value = next(rest, "")
        if option in ("-C", "--work-tree"):
            folder = shell.joined(folder, value)
        elif option == "-c":
            name, equals, value = value.partition("=")
            overrides[name.lower()] = value if equals else "true"
    else:
        return
    arguments = list(rest)

    def setting(name: str) -> str:
        return overrides[name] if name in overrides else settings(folder, name)

    if command == "submodule" and "foreach" in arguments:
        script = " ".join(dropwhile(lambda each: each.startswith("-"), arguments[arguments.index("foreach") + 1 :]))
        for each in _of_script(script, folder, settings, depth):
            yield each._replace(folder=folder, pathspecs=(), in_submodules=True, spares_its_own_checkout=True)
    elif command in _COMMANDS:
        read, with_value = _COMMANDS[command]
        given = _parse(arguments, with_value.split(), setting)
        if threat := None if given.has("-h --help") else read(given):
            yield threat._replace(folder=folder)
    elif command not in _HARMLESS and (alias := setting(f"alias.{command.lower()}")):
        script = alias[1:] if alias.startswith("!") else f"git {alias}"
        yield from _of_script(f"{script} {shlex.join(arguments)}", folder, settings, depth)


def _of_script(script: str, folder: str, settings: Settings, depth: int) -> Iterator[Threat]:
    for call in shell.git_calls(script, folder) if depth < _MOST_ALIASES else ():
        yield from threats_of(call, settings, depth + 1)
