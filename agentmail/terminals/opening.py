"""Opening a pane of its own for a program: a detached tmux window, or on Windows a console."""

import json
import os
import shutil
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from agentmail import terminals
from agentmail.errors import AgentmailError
from agentmail.system import files, process, user_folders
from agentmail.terminals.base import Address, Unreachable
from agentmail.terminals.tmux import Tmux

if TYPE_CHECKING:
    import subprocess

_WAITS_FOR = 30
_OF_THE_PANE = ("TERM", "COLORTERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION")
_OF_THE_STARTER = ("COLUMNS", "LINES", "PWD", "OLDPWD")


class Program(NamedTuple):
    command: list[str]
    folder: str
    variables: dict[str, str]


class Window(ABC):
    """It is opened first, and runs its program only at `go`. If its opener dies before that, it closes."""

    address: Address | None = None
    """None if the program will record that itself."""
    how_to_see = ""

    @abstractmethod
    def go(self) -> int:
        """Start the program, and return its pid or that of an ancestor."""

    @abstractmethod
    def last_words(self) -> str | None:
        """Return None while the program runs, and then what is known of its end."""

    def let_go(self) -> None:  # noqa: B027
        """Have it close by itself when its program ends."""

    @abstractmethod
    def close(self) -> None: ...


def check() -> None:
    if not process.HAS_CONSOLES and shutil.which("tmux") is None:
        raise AgentmailError(
            "an agent is started in a tmux window, and tmux is not on PATH; install it, "
            "or start the agent in a terminal of its own with `agentmail run --name NAME -- CLI`"
        )


def open_window(name: str, program: Program, beside: Address | None, team: str) -> Window:
    """Open it in the session of the pane `beside`, or else in a session with the name `team`."""
    if process.HAS_CONSOLES:
        return _Console(name, program)
    return _TmuxWindow(name, program, beside, team)


class _TmuxWindow(Window):
    """The program comes by a private file, since tmux would show its variables to `ps` and limits their size."""

    def __init__(self, name: str, program: Program, beside: Address | None, team: str) -> None:
        others = {*_OF_THE_PANE, *_OF_THE_STARTER, *terminals.variables()}
        self._program = program._replace(variables={n: v for n, v in program.variables.items() if n not in others})
        files.make_folders(user_folders.state("starting"), 0o700)
        self._order = user_folders.state("starting", os.urandom(8).hex())
        beside = beside if beside and beside.server.kind == Tmux.kind else Tmux.detect(os.environ)
        waiting = [*process.own_command(), terminals.START_FROM, self._order]
        self._tmux = Tmux(beside.server if beside else Tmux.own_server())
        self._pane, self._pid, self.how_to_see = self._tmux.open(name, waiting, beside, team, self._program.variables)
        self.address = self._pane

    def go(self) -> int:
        files.write_whole(self._order, os.fsencode(json.dumps(self._program, ensure_ascii=False)), durable=False)
        return self._pid

    def last_words(self) -> str | None:
        return self._tmux.remains(self._pane)

    def let_go(self) -> None:
        with suppress(Unreachable):
            self._tmux.let_go(self._pane)

    def close(self) -> None:
        files.discard(self._order)
        with suppress(Unreachable):
            self._tmux.close(self._pane)


def start_from(order: str) -> int:
    """Be the first process of a new window: wait for the file, and become the program that it names."""
    deadline = time.monotonic() + _WAITS_FOR
    while (data := files.read_if_there(order, 2**24)) is None:
        if time.monotonic() > deadline:
            with suppress(Unreachable):
                if own := Tmux.own_address():
                    Tmux(own.server).close(own)
            return 1
        time.sleep(0.005)
    files.remove(order)
    command, folder, variables = json.loads(os.fsdecode(data))
    os.chdir(folder)
    own_pane = {name: os.environ[name] for name in (*_OF_THE_PANE, *Tmux.variables) if name in os.environ}
    return process.become(command, variables | own_pane | {"PWD": folder})


class _Console(Window):
    def __init__(self, name: str, program: Program) -> None:
        self._name, self._program = name, program
        self._child: subprocess.Popen[bytes] | None = None

    def go(self) -> int:
        import subprocess

        command, folder, variables = self._program
        under_run = [*process.own_command(), "run", f"--name={self._name}", "--", *command]
        self._child = subprocess.Popen(under_run, cwd=folder, env=variables, creationflags=process.NEW_CONSOLE)
        return self._child.pid

    def last_words(self) -> str | None:
        code = self._child.poll() if self._child else None
        return None if code is None else f"it exited with {code}; start it by hand to see why"

    def close(self) -> None:
        if self._child:
            self._child.kill()
