"""The process between the person's terminal and the pty.

One thread passes keys in, one passes output out, and one serves the mailman. The main thread follows the program's
stops and its end, and passes signals on.
"""

import os
import select
import signal
import socket
import sys
import termios
import threading
import time
import tty
from collections.abc import Callable, Mapping
from contextlib import suppress

assert sys.platform != "win32"

from agentmail.system import streams
from agentmail.terminals.base import Address
from agentmail.terminals.pty import backend, record, service
from agentmail.terminals.pty.keys import Keys
from agentmail.terminals.pty.leader import Leader
from agentmail.terminals.pty.mirror import Mirror
from agentmail.terminals.pty.output import Output
from agentmail.terminals.pty.record import Record

_ENDING = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
_PASSED_ON = (*_ENDING, signal.SIGTSTP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM)
_TERMINAL_GONE = 0  # in the wakeup pipe, where no signal has this number
_AFTER_A_HANGUP = 2.0
_GLANCE = 0.05


def run(command: list[str], environment: Mapping[str, str], known: Record, opened: Callable[[Address], None]) -> int:
    """Run the program to its end, and return its exit code. `opened` is called first, and may refuse by raising."""
    termios.tcdrain(0)  # in the background this stops us until `fg`, so the modes are not a shell's editor's
    pty, inner = os.openpty()
    termios.tcsetattr(inner, termios.TCSANOW, termios.tcgetattr(0))
    known = known._replace(tty=os.ttyname(inner))
    with record.kept(known) as path, socket.create_server(record.socket_of(path), family=socket.AF_UNIX) as listener:
        opened(backend.address_of(path))
        mirror = Mirror(record.screen_lock(path))
        keys, output = Keys(pty), Output(pty, mirror)
        output.copy_size()
        leader = Leader(inner, command, {**environment, backend.VARIABLE: backend.variable_for(path)})
        wrapper = _Wrapper(leader, keys, output, path, known)
        _in_thread(lambda: service.Service(keys, output, mirror, known, leader.program).serve(listener))
        try:
            return wrapper.run()
        finally:
            mirror.close()


def _in_thread(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()


def _is_in_foreground() -> bool:
    with suppress(OSError):
        return os.tcgetpgrp(0) == os.getpgrp()
    return True  # it is not our controlling terminal, so no shell shares it with us


def _note(*_: object) -> None:
    """Do nothing. Python writes each signal that has a handler to the wakeup pipe."""


class _Wrapper:
    def __init__(self, leader: Leader, keys: Keys, output: Output, path: str, known: Record) -> None:
        self._leader, self._keys, self._output = leader, keys, output
        self._path, self._known = path, known
        self._modes = termios.tcgetattr(0)
        self._attached = threading.Event()
        self._is_told_to_end = False
        self._leaves_at = float("inf")
        self._signals, self._wakeup = os.pipe()
        os.set_blocking(self._wakeup, False)
        signal.set_wakeup_fd(self._wakeup, warn_on_full_buffer=False)
        for number in (*_PASSED_ON, signal.SIGWINCH, signal.SIGCONT):
            signal.signal(number, _note)

    def run(self) -> int:
        try:
            self._attach()
            _in_thread(self._output.pass_on)
            _in_thread(self._pass_keys)
            return self._follow()
        finally:
            self._detach()

    def _follow(self) -> int:
        while time.monotonic() < self._leaves_at:
            is_settled = self._attached.is_set() and self._leaves_at == float("inf")
            reports = self._leader.reports
            ready = select.select([reports, self._signals], [], [], None if is_settled else _GLANCE)[0]
            self._take_signals()
            if reports in ready:
                if (code := self._leader.exit_code()) is not None:
                    return code
                self._suspend()
            if not self._attached.is_set():
                self._attach()
        return 128 + signal.SIGHUP  # our end closes the pty, so the program finds that its terminal has gone

    def _take_signals(self) -> None:
        if not select.select([self._signals], [], [], 0)[0]:
            return
        for number in os.read(self._signals, 256):
            if number == signal.SIGWINCH:
                self._output.copy_size()
            elif number == signal.SIGCONT:
                self._attach()
            elif number == _TERMINAL_GONE:
                self._leaves_at = time.monotonic() + _AFTER_A_HANGUP
                self._leader.signal(signal.SIGHUP)
            else:
                self._is_told_to_end |= number in _ENDING
                self._leader.signal(number)

    def _pass_keys(self) -> None:
        with suppress(OSError):
            while self._attached.wait() and select.select([0], [], []):
                if not self._attached.is_set():  # the keys are the shell's
                    continue
                data = streams.read_some(sys.stdin)
                if not data:
                    break
                self._keys.pass_on(data)
        os.write(self._wakeup, bytes([_TERMINAL_GONE]))

    def _attach(self) -> None:
        """Take the terminal, if the shell has given it to us."""
        if not _is_in_foreground():
            return
        with suppress(termios.error):
            tty.setraw(0, termios.TCSADRAIN)
        self._output.copy_size()
        self._attached.set()
        self._mark(suspended=False)

    def _detach(self) -> None:
        was_attached = self._attached.is_set()
        self._attached.clear()
        self._output.drain()
        with suppress(termios.error):
            if was_attached:
                termios.tcsetattr(0, termios.TCSADRAIN, self._modes)

    def _mark(self, *, suspended: bool) -> None:
        if suspended != self._known.suspended:
            self._known = self._known._replace(suspended=suspended)
            with suppress(OSError):
                record.save(self._path, self._known)

    def _suspend(self) -> None:
        """Stop as the program has, and continue it when we have the terminal again, or when it is to end."""
        self._mark(suspended=True)
        self._detach()
        self._is_told_to_end = False
        signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        os.killpg(0, signal.SIGTSTP)
        signal.signal(signal.SIGTSTP, _note)
        while not _is_in_foreground():
            time.sleep(_GLANCE)
            self._take_signals()
            if self._is_told_to_end or _is_in_foreground():
                break
            os.killpg(0, signal.SIGTTOU)  # after `bg`, as for any program that needs its terminal
        self._attach()
        self._leader.signal(signal.SIGCONT)
