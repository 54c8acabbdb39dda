"""What is behind a Unix terminal: the job in its foreground, and what would become of a line typed into it."""

import _thread
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from agentmail.system import process, processes

Arguments = tuple[str, ...]


class Job(NamedTuple):
    programs: tuple[Arguments, ...]
    """Those in the foreground, oldest first."""
    above: tuple[Arguments, ...] = ()
    """Those that started them, which get whatever input they leave unread."""
    below: tuple[Arguments, ...] = ()
    """Those that they started outside the foreground, as on a terminal of their own."""
    age: float = float("inf")
    """Seconds since the oldest started."""
    by_line: bool = False
    """The kernel gathers lines, and echoes them whether or not anyone reads."""
    echo: bool = False
    reading: bool = False
    """Something is known to be blocked reading. Only Linux tells."""
    processes: tuple[tuple[int, int], ...] = ()
    """The pid and start of each in the foreground."""
    computing: bool = False
    """One of those is known to be running, and not asleep. Only Linux tells."""


Rows = dict[int, tuple[int, int, int]]
"""Each process's parent, its group, and its terminal's foreground group."""


class _Census:
    """Wakes that go out together share one look at all processes. Each gets one that began after it asked."""

    def __init__(self) -> None:
        self._guard, self._begun = _thread.allocate_lock(), 0
        self._latest: tuple[int, Rows] = 0, {}

    def take(self) -> Rows:
        too_early = self._begun
        with self._guard:
            if self._latest[0] <= too_early:
                self._begun += 1
                self._latest = self._begun, {int(pid): (int(a), int(b), int(c)) for pid, a, b, c in self._rows()}
            return self._latest[1]

    @staticmethod
    def _rows() -> Iterator[list[str]]:
        if not processes.HAS_PROC:
            listed = process.run(["ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "tpgid="], 3).out
            yield from map(str.split, listed.decode().splitlines())
            return
        for pid in filter(str.isdigit, os.listdir("/proc")):
            if fields := processes.stat(int(pid))[1]:
                yield [pid, fields[1], fields[2], fields[5]]


_census = _Census()

if sys.platform == "win32":

    def job(tty: str, first: int) -> Job | None:
        return None

    def withdraw(tty: str, length: int) -> bool:
        return False

else:

    @contextmanager
    def _opened(tty: str) -> Iterator[int]:
        descriptor = os.open(tty, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    def _has_reader(descriptor: int) -> bool:
        """Linux lets one reader in at a time, so a read of nothing is refused while another waits."""
        try:
            if processes.HAS_PROC:
                os.read(descriptor, 0)
        except BlockingIOError:
            return True
        return False

    def _family(first: int) -> dict[int, tuple[int, bool]]:
        """Every process, with its parent and whether it is in the foreground of the terminal that `first` has."""
        rows = _census.take()
        foreground = rows[first][2] if first in rows else None
        return {pid: (parent, group == foreground) for pid, (parent, group, _) in rows.items()}

    def job(tty: str, first: int) -> Job | None:
        """`first` is the process that the terminal was opened for. None if the system will not say."""
        import termios

        try:
            with _opened(tty) as descriptor:
                modes = termios.tcgetattr(descriptor)[3]
                by_line = bool(modes & termios.ICANON)
                reading = by_line and _has_reader(descriptor)
            family = _family(first)
        except (OSError, termios.error):
            return None
        front = sorted(filter(None, (processes.describe(pid) for pid in family if family[pid][1])), key=_by_age)
        if not front:
            return None
        above, below = [front[0].pid], [each.pid for each in front]
        while above[-1] != first and above[-1] in family:
            above.append(family[above[-1]][0])
        for parent in below:
            below += [pid for pid in family if family[pid] == (parent, False)]
        return Job(
            _arguments([each.pid for each in front]),
            _arguments(above[1:] if first in above else [first]),
            _arguments(below[len(front) :]),
            time.time() - processes.born(front[0]),
            by_line,
            bool(modes & termios.ECHO),
            reading,
            tuple((each.pid, each.started) for each in front),
            any(processes.stat(each.pid)[1][:1] in (["R"], ["D"]) for each in front),
        )

    def _by_age(each: processes.Process) -> tuple[int, int]:
        return each.started, each.pid

    def _arguments(pids: list[int]) -> tuple[Arguments, ...]:
        return tuple(filter(None, (tuple(processes.arguments(pid)) for pid in pids)))

    def withdraw(tty: str, length: int) -> bool:
        """Take back a line of this many bytes, if it is all that waits unread. Says whether it did."""
        import fcntl
        import termios

        with suppress(OSError, termios.error), _opened(tty) as descriptor:
            if int.from_bytes(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)), sys.byteorder) == length:
                termios.tcflush(descriptor, termios.TCIFLUSH)
                return True
        return False
