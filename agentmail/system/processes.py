"""Other processes: who started whom, whether one still runs, and what it was started with.

Linux answers from /proc, and Windows what it can directly, since hooks ask on every turn and psutil takes longer to
import than a hook to run.
A process that has ended, or is not ours to see, gives None or nothing.
"""

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

HAS_PROC = sys.platform == "linux"
_PAGE = 4096
_FORKED_WITHOUT_EXEC = 0x40
_FAULTS = (OSError, ValueError, OverflowError, SystemError)  # psutil raises the last on macOS


class Process(NamedTuple):
    pid: int
    parent: int
    started: int
    """Tells it from a later process with its pid. The unit is the system's own."""
    name: str


def _read(pid: int, file: str) -> bytes:
    """Without `open`, whose extra system calls count when every process is read."""
    try:
        descriptor = os.open(f"/proc/{pid}/{file}", os.O_RDONLY)
        try:
            content = os.read(descriptor, _PAGE)
            while len(content) % _PAGE == 0 and (more := os.read(descriptor, _PAGE)):
                content += more
            return content
        finally:
            os.close(descriptor)
    except OSError:
        return b""


def _ask(pid: int, *questions: str) -> dict[str, Any]:
    import psutil

    try:
        return psutil.Process(pid).as_dict(list(questions))
    except (psutil.Error, *_FAULTS):
        return dict.fromkeys(questions)


def stat(pid: int) -> tuple[str, list[str]]:
    """On Linux, the name and the fields of /proc/PID/stat that follow it."""
    head, _, rest = os.fsdecode(_read(pid, "stat")).rpartition(")")
    return head.partition("(")[2], rest.split()


def describe(pid: int) -> Process | None:
    if HAS_PROC:
        name, fields = stat(pid)
        return Process(pid, int(fields[1]), int(fields[19]), name) if fields and fields[0] not in "ZX" else None
    if sys.platform == "win32":
        from agentmail.system import windows_processes

        found = windows_processes.describe(pid)
        return found and Process(pid, found.parent, int(found.born * 100), found.program)
    told = _ask(pid, "ppid", "name", "status")
    started = _steady_start(pid)
    if started is None or told["status"] == "zombie":
        return None
    return Process(pid, told["ppid"] or 0, int(started * 100), told["name"] or "")


def _steady_start(pid: int) -> float | None:
    """Return a start time that stays put when the clock is corrected. psutil's public one moves with the clock."""
    import psutil

    try:
        process: Any = psutil.Process(pid)
        return float(process._proc.create_time(monotonic=True))
    except (psutil.Error, *_FAULTS):
        return None


def is_running(pid: int, started: int) -> bool:
    """A process that we may not look at, as from a sandbox, is taken to be the one that we knew."""
    found = describe(pid)
    return found.started == started if found else _is_hidden(pid)


def _is_hidden(pid: int) -> bool:
    """Tell whether a process that cannot be described is there all the same, and is no zombie."""
    if sys.platform == "win32":
        from agentmail.system import windows_processes

        return windows_processes.is_denied(pid)
    is_a_zombie = stat(pid)[1] if HAS_PROC else _ask(pid, "status")["status"] == "zombie"
    if is_a_zombie or pid <= 0:
        return False
    try:
        os.kill(pid, 0)
    except PermissionError:
        return True
    except (OSError, OverflowError):
        return False
    return True


def end(known: list[tuple[int, int]], patience: float) -> None:
    """Ask the processes with these pids and starts to end, and kill those that have not after `patience` seconds."""
    import psutil

    for ask in (psutil.Process.terminate, psutil.Process.kill):
        for pid, started in known:
            with suppress(psutil.NoSuchProcess):
                if is_running(pid, started):
                    try:
                        ask(psutil.Process(pid))
                    except psutil.AccessDenied:
                        raise PermissionError(errno.EPERM, f"the process {pid} is not ours to end") from None
        deadline = time.monotonic() + patience
        while any(is_running(*each) for each in known) and time.monotonic() < deadline:
            time.sleep(0.02)


def is_a_fork(pid: int) -> bool:
    """Tell whether it is a copy of its parent, as a subshell is. Only Linux says."""
    fields = stat(pid)[1] if HAS_PROC else []
    return bool(fields and int(fields[6]) & _FORKED_WITHOUT_EXEC)


def is_typed_to(shell: int) -> bool:
    """Tell whether a shell above us reads a terminal. Only such a one gives each job a process group of its own."""
    if sys.platform == "win32":
        from agentmail.system import windows_processes

        return windows_processes.reads_console(shell)
    with suppress(OSError):
        if terminal(shell) is not None and os.getpgid(shell) != os.getpgrp():
            return True
        return os.stat(f"/proc/{shell}/fd/0").st_rdev == terminal(shell)
    return False


def ancestors(pid: int | None = None) -> Iterator[Process]:
    """Nearest first. Windows keeps a dead parent's pid, which a younger process may have taken."""
    child = describe(pid or os.getpid())
    while child and child.parent not in (0, child.pid) and (parent := describe(child.parent)):
        if parent.started > child.started:
            return
        yield (child := parent)


def descendants(pid: int) -> list[Process]:
    import psutil

    with suppress(psutil.Error, *_FAULTS):
        return [found for each in psutil.Process(pid).children(recursive=True) if (found := describe(each.pid))]
    return []


def named(name: str) -> list[Process]:
    """Those whose program's name starts so."""
    if HAS_PROC:
        pids = [int(pid) for pid in os.listdir("/proc") if pid.isdigit()]
        pids = [pid for pid in pids if _read(pid, "comm").startswith(name.encode())]
    else:
        import psutil

        pids = psutil.pids()
    return [each for each in map(describe, pids) if each and each.name.startswith(name)]


def space() -> str:
    """Where our pids mean something. A sandbox or a container has pids of its own."""
    with suppress(OSError):
        return os.readlink("/proc/self/ns/pid")
    return ""


def arguments(pid: int) -> list[str]:
    if HAS_PROC:
        return [os.fsdecode(word) for word in _read(pid, "cmdline").rstrip(b"\0").split(b"\0") if word]
    return _ask(pid, "cmdline")["cmdline"] or []


def variables(pid: int) -> dict[str, str]:
    if HAS_PROC:
        pairs = (os.fsdecode(pair).partition("=") for pair in _read(pid, "environ").split(b"\0") if pair)
        return {name: value for name, _, value in pairs}
    return _ask(pid, "environ")["environ"] or {}


def folder(pid: int) -> str:
    if HAS_PROC:
        with suppress(OSError):
            return os.readlink(f"/proc/{pid}/cwd")
    return _ask(pid, "cwd")["cwd"] or ""


def born(process: Process) -> float:
    """When it started, in Unix seconds."""
    if sys.platform == "linux" and HAS_PROC:
        return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + process.started / os.sysconf("SC_CLK_TCK")
    return float(_ask(process.pid, "create_time")["create_time"] or 0)


def terminal(pid: int) -> int | None:
    """Return the device number of its controlling terminal, if it has one."""
    if HAS_PROC:
        fields = stat(pid)[1]
        return int(fields[4]) or None if fields else None
    with suppress(OSError):
        if sys.platform != "win32" and (path := _ask(pid, "terminal")["terminal"]):
            return os.stat(path).st_rdev
    return None


def last_input(pid: int) -> float | None:
    """When its terminal was last read from, to within 8 s. None if it has none, or Windows does not say."""
    with suppress(OSError):
        if sys.platform != "win32" and (terminal := _ask(pid, "terminal")["terminal"]):
            return os.stat(terminal).st_atime
    return None
