"""tmux. Panes are addressed by id alone: a name never becomes a target, a format or a key."""

import os
from collections.abc import Mapping
from contextlib import suppress

from agentmail.errors import explain
from agentmail.system import process, processes
from agentmail.terminals.pane import Address, Gone, Pane, Screen, Server, Unreachable

KIND = "tmux"
TIMEOUT = 3
_NAME_OPTION = "@agentmail-name"  # in hex, since tmux versions differ in what they escape
_LEASE_OPTION = "@agentmail-lease"  # a name, and the pid and start of the process that it lasts as long as
_PANE_FIELDS = (
    *("pid", "pane_id", "session_id", "window_id", "window_name", _NAME_OPTION, _LEASE_OPTION),
    *("pane_current_path", "pane_current_command", "automatic-rename"),
)
_SCREEN_FIELDS = (
    *("pid", "pane_dead", "cursor_x", "cursor_y", "cursor_flag", "pane_width", "pane_in_mode", "alternate_on"),
    *("pane_current_command", "pane_title", "pane_tty", "pane_pid"),
)


def _own(variables: Mapping[str, str] = os.environ) -> tuple[str, str]:
    """The socket and the server's pid, from TMUX. The socket's path may hold commas."""
    socket, *rest = variables.get("TMUX", "").rsplit(",", 2)
    return socket, rest[0] if rest else ""


def own_server() -> Server:
    return Server(KIND, _own()[0])


def own_address(variables: Mapping[str, str] = os.environ) -> Address | None:
    (socket, instance), pane = _own(variables), variables.get("TMUX_PANE", "")
    return Address(Server(KIND, socket), instance, pane) if socket and pane else None


def _unspelled(spelled: str) -> str:
    with suppress(ValueError):
        return bytes.fromhex(spelled).decode()
    return ""


def _leased(lease: str) -> str:
    with suppress(ValueError):
        spelled, pid, started = lease.split()
        if (holder := processes.describe(int(pid))) and holder.started == int(started):
            return _unspelled(spelled)
    return ""


class Tmux:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._mark = f"|{os.urandom(6).hex()}|"  # ends a field: no name, title or path holds it

    def _run(self, *arguments: str) -> str:
        socket = ["-S", self._server.path] if self._server.path else []
        try:
            done = process.run(["tmux", "-u", *socket, *arguments], TIMEOUT)
        except FileNotFoundError:
            raise Unreachable("tmux is not on PATH") from None
        except TimeoutError:
            raise Unreachable(f"tmux did not answer within {TIMEOUT} s") from None
        except (OSError, ValueError) as error:
            raise Unreachable(f"cannot run tmux: {explain(error)}") from None
        if done.code:
            complaint = " ".join(done.err.decode(errors="replace").split()) or f"exit code {done.code}"
            ended = "no server running" in complaint or "No such file" in complaint
            raise (Gone if ended else Unreachable)(f"tmux: {complaint}")
        return done.out.decode(errors="replace")

    def _format(self, fields: tuple[str, ...]) -> str:
        return "".join(f"#{{{field}}}{self._mark}" for field in fields)

    def panes(self) -> list[Pane]:
        values = self._run("list-panes", "-a", "-F", self._format(_PANE_FIELDS)).split(self._mark)
        found: dict[str, Pane] = {}
        for start in range(0, len(values) - 1, len(_PANE_FIELDS)):
            fields = values[start : start + len(_PANE_FIELDS)]
            instance, pane, session, window, window_name, binding, lease, folder, command, automatic = fields
            leased = _leased(lease)
            bound = leased or _unspelled(binding)
            sessions = frozenset({session, *(found[pane].sessions if pane in found else ())})  # windows can be linked
            address = Address(self._server, instance.strip(), pane)
            found[pane] = Pane(
                address,
                bound or window_name,
                bool(bound),
                window,
                sessions,
                folder,
                command,
                automatic == "1",
                bool(leased),
            )
        return list(found.values())

    def bind(self, pane: Address, name: str) -> None:
        self._run("set-option", "-p", "-t", pane.id, _NAME_OPTION, name.encode().hex())

    def lease(self, pane: Address, name: str, pid: int, started: int) -> None:
        """Like `bind`, for as long as a process runs."""
        self._run("set-option", "-p", "-t", pane.id, _LEASE_OPTION, f"{name.encode().hex()} {pid} {started}")

    def look(self, pane: Address) -> Screen:
        from agentmail.system import tty

        describe = ("display-message", "-p", "-t", pane.id, self._format(_SCREEN_FIELDS))
        output = self._run(*describe, ";", "capture-pane", "-p", "-e", "-t", pane.id)
        *fields, rows = output.split(self._mark)
        instance, dead, x, y, cursor, width, mode, alternate, command, title, device, first = fields
        if instance != pane.instance or dead == "1":
            raise Gone("its pane has ended")
        return Screen(
            rows=rows.split("\n")[1:-1],
            cursor_x=int(x),
            cursor_y=int(y),
            cursor_visible=cursor == "1",
            width=int(width),
            in_mode=mode != "0",
            full_screen=alternate == "1",
            command=command,
            title=title,
            tty=device,
            job=tty.job(device, int(first)),
        )

    def _paste(self, pane: Address, content: str, *flags: str) -> None:
        buffer = ("-b", f"agentmail-{os.urandom(6).hex()}")
        self._run("set-buffer", *buffer, content, ";", "paste-buffer", "-d", *flags, *buffer, "-t", pane.id)

    def paste(self, pane: Address, line: str) -> None:
        self._paste(pane, line, "-p")

    def press_enter(self, pane: Address) -> None:
        # A pasted line feed arrives as Enter. `send-keys` would also reach every pane under `synchronize-panes`.
        self._paste(pane, "\n")

    def notice(self, pane: Address, screen: Screen, line: str) -> None:
        if screen.full_screen:
            for client in self._run("list-clients", "-t", pane.id, "-F", "#{client_name}").splitlines():
                where = "window #{window_index}"
                self._run("display-message", "-c", client, "-t", pane.id, "-d", "10000", f"{line} ({where})")
            return
        try:
            tty = os.open(screen.tty, os.O_WRONLY | getattr(os, "O_NOCTTY", 0) | getattr(os, "O_NONBLOCK", 0))
            try:
                os.write(tty, f"\r\n{line}\r\n".encode())
            finally:
                os.close(tty)
        except OSError as error:
            raise Unreachable(f"cannot write to its terminal: {explain(error)}") from None
