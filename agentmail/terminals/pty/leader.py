"""The pty's session leader, which stands where a shell would.

The kernel drops Ctrl-Z for a program that leads its own session. So this process leads it, puts the program in the
foreground, and reports the program's pid and then each of its stops and its end.
"""

import os
import signal
import struct
import sys
from collections.abc import Mapping
from contextlib import suppress

from agentmail.system import process
from agentmail.terminals.pty import forks

assert sys.platform != "win32"

_NUMBER = struct.Struct("=i")


class Leader:
    def __init__(self, tty: int, command: list[str], environment: Mapping[str, str]) -> None:
        self.reports, theirs = os.pipe()
        forks.start(lambda: _lead(tty, theirs, command, environment))
        os.close(theirs)
        self.program = self._read()
        """The program's pid, which is also its group's."""

    def _read(self) -> int:
        report = os.read(self.reports, _NUMBER.size)
        if not report:
            raise ChildProcessError("the process that led the program's terminal has ended")
        return int(_NUMBER.unpack(report)[0])

    def exit_code(self) -> int | None:
        """Take the next report. None means that the program has only stopped."""
        status = self._read()
        if os.WIFSTOPPED(status):
            return None
        return 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)

    def signal(self, number: int) -> None:
        """Send the program a signal, as a shell or a terminal would: to its whole group, unless it is a private one."""
        send = os.kill if number in (signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM) else os.killpg
        with suppress(OSError):
            send(self.program, number)


def _take_foreground() -> None:
    before = signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    os.tcsetpgrp(0, os.getpgrp())
    signal.signal(signal.SIGTTOU, before)


def _lead(tty: int, reports: int, command: list[str], environment: Mapping[str, str]) -> int:
    redirected = None if os.isatty(2) else os.dup(2)
    os.login_tty(tty)
    if redirected is not None:
        os.dup2(redirected, 2)

    def become_the_program() -> int:
        os.setpgid(0, 0)
        _take_foreground()
        os.write(reports, _NUMBER.pack(os.getpid()))
        return process.become(command, environment)

    program = forks.start(become_the_program)
    forks.close_all_but(reports)
    while True:
        status = os.waitpid(program, os.WUNTRACED)[1]
        if not os.WIFSTOPPED(status):
            break
        os.write(reports, _NUMBER.pack(status))
    with suppress(OSError):
        _take_foreground()  # or our own end would hang up on what the program has left running
    os.write(reports, _NUMBER.pack(status))
    return 0
