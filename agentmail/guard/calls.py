"""When each agent's shell commands ran, which tells whose command has changed a file. Their text is not kept."""

import os
from typing import NamedTuple

from agentmail.guard import FOLDER
from agentmail.store.store import Store
from agentmail.system import files, typed

BRIEF = 1.0
"""The person is unlikely to have done something during a command that is as short as this."""
_HOOK_STARTS_WITHIN = 0.5
_LONGEST = 600
_FULL = 2**17
_DISCARDING = {"stash", "reset", "restore", "checkout", "switch", "clean", "rebase", "worktree", "commit", "--abort"}


class Call(NamedTuple):
    id: str
    began: float
    ended: float
    """It is 0 while the command runs."""
    discards: bool
    """Whether it names a git command that can undo an edit, as a commit's hooks can."""

    def spans(self, moment: float, now: float) -> bool:
        return self.began <= moment <= (self.ended or min(now, self.began + _LONGEST))

    def explains(self, moment: float, now: float) -> bool:
        """Tell whether a change at that moment is this command's doing, beyond reasonable doubt."""
        return self.spans(moment, now) and (self.discards or (self.ended or now) - self.began <= BRIEF)


def _discards(line: str) -> bool:
    words = set(line[:_FULL].replace(";", " ").split())
    return "git" in words and not words.isdisjoint(_DISCARDING)


class Journal:
    """One agent's calls. A call's last line counts."""

    def __init__(self, store: Store, token: str) -> None:
        self._store = store
        self._path = store.path(FOLDER, "calls", token)

    def _read(self) -> list[bytes]:
        return files.read_or_empty(self._path, 8 * _FULL).splitlines(keepends=True)

    def calls(self) -> list[Call]:
        return list({each.id: each for each in (typed.decode(Call, line) for line in self._read()) if each}.values())

    def now(self) -> float:
        """Return the time by the clock that stamps files, which lags behind the usual one."""
        self._store.folder(FOLDER, "calls")
        files.write(self._path, b"", how=os.O_APPEND, durable=False)
        os.utime(self._path)
        return os.lstat(self._path).st_mtime

    def _add(self, call: Call) -> Call:
        files.write(self._path, typed.dump(list(call)), how=os.O_APPEND, durable=False)
        if os.lstat(self._path).st_size > _FULL:
            lines = self._read()
            self._store.replace(self._path, b"".join(lines[len(lines) // 2 :]), durable=False)
        return call

    def begin(self, call_id: str, line: str) -> None:
        self._add(Call(call_id, self.now(), 0, _discards(line)))

    def end(self, call_id: str, line: str, took: float) -> Call:
        """`took` is the CLI's own figure, if it gives one. It serves where no hook has seen the command begin."""
        now = self.now()
        latest = (typed.decode(Call, each) for each in reversed(self._read()[-20:]))
        begun = next((each for each in latest if each and not each.ended and each.id == call_id), None)
        guessed = now - took - _HOOK_STARTS_WITHIN if took else now
        return self._add(Call(call_id, begun.began if begun else guessed, now, _discards(line)))

    def give_up_the_unfinished(self) -> None:
        """A command that the person has denied or interrupted has no end on record."""
        for each in self.calls():
            if not each.ended:
                self._add(each._replace(ended=each.began))
