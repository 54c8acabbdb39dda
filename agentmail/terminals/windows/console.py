"""A Windows console as a pane. Each is a server of its own, known by its oldest process, usually the shell."""

import json
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from agentmail.errors import explain
from agentmail.system import files, process, processes, user_folders, windows_console, windows_processes
from agentmail.terminals import VISIT_CONSOLE
from agentmail.terminals.base import Address, Gone, Pane, Screen, Server, Terminal, Unreachable

assert sys.platform == "win32"

if TYPE_CHECKING:
    import subprocess

TIMEOUT = 10


def _address(pid: int, started: int) -> Address:
    return Address(Server(Console.kind, f"{pid}-{started}"), str(started), str(pid))


def _attached_address() -> Address | None:
    members = windows_console.members()
    return _address(members[0].pid, members[0].started) if members else None


@cache
def _shown_address() -> Address | None:
    """The nearest console that is shown. An agent's CLI runs its hooks and tools in hidden consoles of their own."""
    if windows_console.is_a_standard_stream() or windows_console.is_shown():
        return _attached_address()
    company = [member.pid for member in windows_console.members() if member.pid != os.getpid()]
    try:
        for ancestor in processes.ancestors():
            with suppress(OSError):
                if ancestor.pid not in company:
                    windows_console.attach(ancestor.pid)
                    if windows_console.is_shown():
                        return _attached_address()
        return None
    finally:
        windows_console.leave()
        for pid in company[:1]:
            with suppress(OSError):
                windows_console.attach(pid)
        windows_console.heed_ctrl_c()


def _living(path: str) -> Address | None:
    pid, _, started = path.partition("-")
    found = windows_processes.describe(int(pid)) if pid.isdecimal() and int(pid) < 2**31 else None
    return _address(found.pid, found.started) if found and str(found.started) == started else None


def _labels() -> str:
    """A console can hold nothing for us, so the label of each is a file here."""
    return user_folders.state("consoles")


class Console(Terminal):
    kind = "console"

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self._visitor: subprocess.Popen[bytes] | None = None

    @classmethod
    def detect(cls, environment: Mapping[str, str]) -> Address | None:
        """No variable names a console."""
        return None

    @classmethod
    def own_address(cls) -> Address | None:
        return None if os.environ.get("AGENTMAIL_CONSOLE") == "off" else _shown_address()

    @classmethod
    def own_server(cls) -> Server:
        """No console knows of another, so a search by name goes to a server that has no panes."""
        return Server(cls.kind, "")

    def __del__(self) -> None:
        self._dismiss()

    def _dismiss(self) -> None:
        if visitor := self._visitor:
            self._visitor = None
            visitor.kill()
            with suppress(OSError):
                visitor.communicate()

    def _open_pane(self) -> Address:
        if (address := _living(self.server.path)) is None:
            raise Gone("its console has closed")
        return address

    def panes(self) -> list[Pane]:
        address = self._open_pane()
        try:
            name = (files.read_if_there(os.path.join(_labels(), self.server.path), 8000) or b"").decode()
        except (OSError, UnicodeError) as error:
            raise Unreachable(f"cannot read the name of its console: {explain(error)}") from None
        return [Pane(address, name, bool(name), address.id, frozenset({address.id}))]

    def label(self, pane: Address, name: str) -> None:
        os.makedirs(folder := _labels(), exist_ok=True)
        for file in os.listdir(folder):
            if not _living(file.partition(".")[0]):
                files.remove(os.path.join(folder, file))
        files.write_whole(os.path.join(folder, pane.server.path), name.encode(), durable=False)

    def _ask(self, action: str, line: str = "") -> Any:
        import threading

        pid = int(self._open_pane().id)
        visitor = self._visitor = self._visitor or process.assistant([VISIT_CONSOLE])
        assert visitor.stdin
        assert visitor.stdout
        (patience := threading.Timer(TIMEOUT, visitor.kill)).start()
        try:
            visitor.stdin.write(json.dumps([pid, action, line]).encode() + b"\n")
            visitor.stdin.flush()
            answer = json.loads(visitor.stdout.readline())
        except (OSError, ValueError):
            self._dismiss()
            answer = {"error": f"its console did not answer within {TIMEOUT} s"}
        finally:
            patience.cancel()
        if "error" in answer:
            self._open_pane()
            raise Unreachable(answer["error"])
        return answer

    def look(self, pane: Address) -> Screen:
        from agentmail.system.tty import Job

        screen = Screen(*self._ask("look")["screen"])
        job = Job(*screen.job or ())
        # JSON has made lists of the tuples.
        tuples: dict[str, Any] = {
            name: tuple(map(tuple, getattr(job, name))) for name in ("programs", "above", "below", "processes")
        }
        return screen._replace(job=job._replace(**tuples))

    def paste(self, pane: Address, line: str) -> None:
        self._ask("paste", line)

    def press_enter(self, pane: Address) -> None:
        self._ask("enter")

    def notice(self, pane: Address, screen: Screen, line: str) -> None:
        self._ask("title" if screen.full_screen else "show", line)


BACKEND = Console
