"""What a command line says that it does to files. That tells an agent's own revert from someone else's."""

import re
from collections.abc import Collection
from functools import cached_property

_LONGEST = 4096
_MOST_STARS = 5
_READERS = "ls|cat|head|tail|grep|rg|wc|nl|pwd|cd|echo|true|sleep|diff|stat|tree|sed -n|agentmail"
_GIT_READERS = "status|diff|log|show|add|branch|blame|grep|fetch|push"
_DISCARDING = {"stash", "reset", "restore", "checkout", "switch", "clean", "rebase", "worktree", "commit", "--abort"}


def may_discard(line: str) -> bool:
    """Tell whether it names a git command that can undo an edit, as a commit's hooks can."""
    words = set(line[: 32 * _LONGEST].replace(";", " ").split())
    return "git" in words and not words.isdisjoint(_DISCARDING)


def only_reads(line: str) -> bool:
    """Tell whether it is known to change no file of the work tree."""
    if len(line) > _LONGEST:
        return False
    commands = re.split(r"[;&|\n]+", re.sub(r"\d?> ?(&\d|/dev/null)", "", line))
    reader = rf"(?:{_READERS}|git (?:{_GIT_READERS}))(?: [^>`(]*)?"
    return all(re.fullmatch(reader, each.strip()) for each in commands if each.strip())


class Intent:
    """It goes by the last part of each path, since a hook is not told in which folder a command began."""

    def __init__(self, line: str) -> None:
        self._line = line

    def names(self, path: str) -> bool:
        """Tell whether `rm`, `mv`, `sed -i` or a `>` is given that file, by its name, its folder's, or a pattern."""
        is_spelled_out = bool(self._changed) and path.rpartition("/")[2] in self._line
        return is_spelled_out or _matches(path, self._changed | self._written)

    def discards(self, path: str) -> bool:
        """Tell whether it asks git to discard or delete that file. Of a plain stash, the stash itself tells."""
        return _matches(path, self._discarded)

    @property
    def unstashes(self) -> bool:
        return re.search(r"stash( -\S+)* (pop|drop|clear|branch)", self._line[:_LONGEST]) is not None

    @cached_property
    def _changed(self) -> set[str]:
        commands = re.findall(r"(?<![^\s;&|(])(?:rm|mv|sed(?! -n))\s([^;&|\n]*)", self._line[:_LONGEST])
        return {_last_part(word.strip("'\"")) for each in commands for word in each.split()}

    @cached_property
    def _written(self) -> set[str]:
        targets = re.findall(r"(?<!>)>(?!>) ?([^\s;&|]+)", self._line[:_LONGEST])
        return {_last_part(each.strip("'\"")) for each in targets}

    @cached_property
    def _discarded(self) -> set[str]:
        from agentmail.guard import git_commands, shell
        from agentmail.guard.threats import Verb

        try:
            calls = shell.git_calls(self._line, shell.UNKNOWN)
            threats = [threat for each in calls for threat in git_commands.threats_of(each, lambda *_: "")]
        except shell.TooLong:
            return {"*"}
        found = set()
        for threat in threats:
            stashes_by_itself = threat.verb is Verb.STASH and not threat.narrower
            if not (threat.verb.destroys or threat.verb is Verb.DROP or stashes_by_itself):
                continue
            for word in threat.pathspecs if threat.pathspecs and not threat.is_forced else ["."]:
                is_everything = shell.UNKNOWN in word or word[:1] == ":" or _last_part(word) in (".", "..")
                found.add("*" if is_everything else _last_part(word))
        return found


def _last_part(word: str) -> str:
    return word.replace("\\", "/").rstrip("/").rpartition("/")[2]


def _matches(path: str, patterns: Collection[str]) -> bool:
    from fnmatch import fnmatchcase

    quick = (each for each in patterns if each.count("*") < _MOST_STARS)
    return any(fnmatchcase(part, pattern) for pattern in quick for part in path.split("/"))
