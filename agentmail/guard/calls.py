"""When each agent's shell commands ran, which tells whose command has changed a file. Their text is not kept."""

import os
from typing import NamedTuple

from agentmail.guard import FOLDER, checkouts, intent
from agentmail.store.store import Store
from agentmail.system import files, typed

BRIEF = 1.0
"""The person is unlikely to have done something during a command that is as short as this."""
_HOOK_STARTS_WITHIN = 0.5
_LONGEST = 600
_AT_ONCE = 20
_FULL = 2**17


class Call(NamedTuple):
    id: str
    """A digest of its line, and when a hook first saw it. Not every CLI has an id that both its hooks are given."""
    began: float
    discards: bool
    only_reads: bool
    ended: float = 0
    """It is 0 while the command runs."""
    took: float = 0

    def spans(self, moment: float, now: float) -> bool:
        return self.began <= moment <= (self.ended or min(now, self.began + _LONGEST))

    def is_brief(self, now: float) -> bool:
        return (self.took if self.ended else now - self.began) <= BRIEF

    def explains(self, moment: float, now: float) -> bool:
        """Tell whether a change at that moment is likely to be this command's doing."""
        return self.spans(moment, now) and not self.only_reads and (self.discards or self.is_brief(now))


class Journal:
    """One agent's calls. A call's last line counts."""

    def __init__(self, store: Store, token: str) -> None:
        self._store = store
        self._path = store.path(FOLDER, "calls", token)

    def _read(self) -> list[bytes]:
        return files.read_or_empty(self._path, 8 * _FULL).splitlines(keepends=True)

    def calls(self, last_lines: int = 0) -> list[Call]:
        found = (typed.decode(Call, line) for line in self._read()[-last_lines:])
        return list({each.id: each for each in found if each}.values())

    def running(self) -> list[Call]:
        return [each for each in self.calls(_AT_ONCE) if not each.ended]

    def _now(self) -> float:
        """Return the time by the clock that stamps files, which lags behind the usual one."""
        self._store.folder(FOLDER, "calls")
        files.write(self._path, b" ", how=os.O_APPEND, durable=False)  # on Windows `os.utime` takes the usual clock
        return os.lstat(self._path).st_mtime

    def _add(self, call: Call) -> Call:
        files.write(self._path, typed.dump(list(call)), how=os.O_APPEND, durable=False)
        if os.lstat(self._path).st_size > _FULL:
            lines = self._read()
            self._store.replace(self._path, b"".join(lines[len(lines) // 2 :]), durable=False)
        return call

    def _new(self, line: str) -> Call:
        now = self._now()
        return Call(f"{checkouts.digest(line[:_FULL])} {now}", now, intent.may_discard(line), intent.only_reads(line))

    def begin(self, line: str) -> None:
        self._add(self._new(line))

    def end(self, line: str, took: float) -> Call:
        """`took` is the CLI's own figure, if it gives one. It leaves out a dialog, and needs no hook at the start."""
        new = self._new(line)
        begun = next((each for each in reversed(self.running()) if each.id.split()[0] == new.id.split()[0]), None)
        call, now = begun or new, new.began
        if took and not (begun and begun.discards):
            call = call._replace(began=max(begun.began if begun else 0, now - took - _HOOK_STARTS_WITHIN))
        return self._add(call._replace(ended=now, took=took or now - call.began))

    def give_up_the_unfinished(self) -> None:
        """A command that the person has denied or interrupted has no end on record."""
        for each in self.running():
            self._add(each._replace(ended=each.began))
