"""A terminal that is only a pty: it draws nothing, answers no query, and keeps all that it is shown."""

import os
import select
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from agentmail.identity import panes
from agentmail.store import entries
from tests.support.team import eventually

if sys.platform != "win32":
    import termios


class BareTerminal:
    def __init__(self, team, *command, env=None, size=(30, 100), **options):
        self._team = team
        self._outer, self.device = os.openpty()
        termios.tcsetwinsize(self.device, size)
        self.first_modes = self.modes
        self.shown = bytearray()
        self._is_open = True
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.device) | options
        self.child = team.start(None, command=command, env=env, start_new_session=True, preexec_fn=_control, **streams)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with suppress(OSError):
            while self._is_open:
                if select.select([self._outer], [], [], 0.02)[0]:
                    self.shown += os.read(self._outer, 65536)

    @property
    def modes(self):
        return termios.tcgetattr(self.device)

    def address_of(self, name):
        store = self._team.open_store()
        return eventually(lambda: panes.recorded(store, entries.load(store).get(name)), f"{name} has a pane")

    def type(self, keys):
        os.write(self._outer, keys)

    def shows(self, text):
        eventually(lambda: text in self.shown, f"it shows {text!r}")

    def resize(self, rows, columns):
        termios.tcsetwinsize(self._outer, (rows, columns))

    def close(self):
        """Hang up, as when a person closes the window."""
        if self._is_open:
            self._is_open = False
            self._reader.join()
            os.close(self._outer)
            os.close(self.device)
            with suppress(subprocess.TimeoutExpired):
                self.child.wait(10)


def _control():
    import fcntl

    fcntl.ioctl(0, termios.TIOCSCTTY)


def stand_in(team, label):
    """Return the command of a stand-in agent, whose journal `team.journal` reads."""
    return [sys.executable, "-IS", str(Path(__file__).with_name("prompt.py")), str(team._journal(label))]


def run_stand_in(team, name, **options):
    terminal = BareTerminal(team, *team.command, "run", "--name", name, "--", *stand_in(team, name), **options)
    eventually(lambda: team.journal(name, "pid"), f"{name} starts")
    return terminal
