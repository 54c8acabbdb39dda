"""A run as the other processes see it. Each is a server of its own, with one pane."""

import json
import os
import sys
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from agentmail import terminals
from agentmail.errors import explain
from agentmail.terminals import alerts, programs
from agentmail.terminals.base import Address, Occupied, Pane, Screen, Server, Terminal, Unreachable
from agentmail.terminals.pty import record

assert sys.platform != "win32"

TIMEOUT = 3
VARIABLE = "AGENTMAIL_PANE"


def address_of(path: str) -> Address:
    pid, _, instance = os.path.basename(path).partition("-")
    return Address(Server(Pty.kind, path), instance, f"run-{pid}")


def _other_pane(environment: Mapping[str, str]) -> str:
    """Return a mark of the panes that other kinds of terminal find in this environment, if they find any."""
    found = [each.detect(environment) for each in terminals.backends() if each is not Pty]
    return f"{zlib.crc32(ascii(list(filter(None, found))).encode()):x}" if any(found) else ""


def variable_for(path: str) -> str:
    """Return what tells the program its pane. It also marks the pane around that, so that the innermost one wins."""
    return f"{path},{_other_pane(os.environ)}"


class Pty(Terminal):
    kind = "pty"
    variables = (VARIABLE,)
    lists_from_files = True
    starts_a_mailman = True

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self._looked_at = 0.0
        self._holds_keys = False

    @classmethod
    def detect(cls, environment: Mapping[str, str]) -> Address | None:
        path, _, around = environment.get(VARIABLE, "").rpartition(",")
        return address_of(path) if path and _other_pane(environment) in ("", around) else None

    @classmethod
    def own_server(cls) -> Server:
        """No run knows of another, so a search by name is left to the other terminals."""
        return Server(cls.kind, "")

    def panes(self) -> list[Pane]:
        found = record.load(self.server.path)
        address = address_of(self.server.path)
        pane = Pane(
            address=address,
            name=found.name,
            window=address.id,
            groups=frozenset({address.id}),
            folder=found.folder,
            command="agentmail" if found.program in programs.SHELLS else found.program,  # its shell may run an agent
            automatic=found.automatic,
            tty=found.tty,
            fault=record.NO_SCREEN if record.has_lost_its_screen(self.server.path) else "",
        )
        return [pane]

    def _ask(self, action: str, **details: object) -> dict[str, Any]:
        import socket

        if record.load(self.server.path).suspended:
            raise Occupied("it is suspended; `fg` in its terminal brings it back")
        request = {"action": action, "until": time.time() + TIMEOUT, **details}
        try:
            with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as answers:
                connection.settimeout(TIMEOUT)
                connection.connect(record.socket_of(self.server.path))
                connection.sendall(json.dumps(request).encode() + b"\n")
                answer: dict[str, Any] = json.loads(answers.readline())
        except (OSError, ValueError) as error:
            raise Unreachable(f"its `agentmail run` did not answer: {explain(error)}") from None
        if "occupied" in answer:
            raise Occupied(answer["occupied"])
        if "error" in answer:
            raise Unreachable(answer["error"])
        return answer

    def look(self, pane: Address) -> Screen:
        from agentmail.system import tty

        self._looked_at = time.time()
        answer = self._ask("look")
        screen = Screen(*answer["screen"])
        return screen._replace(job=tty.job(screen.tty, answer["pid"]), is_for_an_agent=True)

    @contextmanager
    def holding_keys(self, pane: Address) -> Iterator[None]:
        self._ask("hold", looked_at=self._looked_at)
        self._holds_keys = True
        try:
            yield
        finally:
            self._holds_keys = False
            with suppress(Unreachable):  # a hold also ends by itself
                self._ask("release")

    def paste(self, pane: Address, line: str) -> None:
        self._ask("paste", line=line, held=self._holds_keys)

    def press_enter(self, pane: Address) -> None:
        self._ask("enter", held=self._holds_keys)

    def notice(self, pane: Address, screen: Screen, line: str) -> None:
        if screen.full_screen:
            self._ask("alert", line=line)
        else:
            alerts.write_to(screen.tty, f"\r\n{line}\r\n")

    def announce(self, line: str, *, alert: bool) -> None:
        """There is no status line, and the screen is the program's."""
        if alert:
            self._ask("alert", line=line)


BACKEND = Pty
