"""tmux. Panes are addressed by id alone: a name never becomes a target, a format or a key."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress

from agentmail.errors import explain
from agentmail.system import process, processes
from agentmail.terminals import alerts
from agentmail.terminals.base import Address, Gone, Pane, Screen, Server, Terminal, Unreachable

TIMEOUT = 3
_KEYS_BACK = ("F12", "F9", "F8", "F7")
_WAY_BACK = "agentmail-top"
_NAME_OPTION = "@agentmail-name"  # in hex, since tmux versions differ in what they escape
_PANE_FIELDS = (
    *("pid", "pane_id", "pane_dead", "session_id", "window_id", "window_name", _NAME_OPTION),
    *("pane_current_path", "pane_current_command", "automatic-rename", "pane_tty"),
)
_SCREEN_FIELDS = (
    *("pid", "pane_dead", "cursor_x", "cursor_y", "cursor_flag", "pane_width", "pane_in_mode", "alternate_on"),
    *("pane_current_command", "pane_title", "pane_tty", "pane_pid"),
)


def _server_in(environment: Mapping[str, str]) -> tuple[str, str]:
    """Return the socket and the server's pid. The socket's path may hold commas."""
    socket, *rest = environment.get("TMUX", "").rsplit(",", 2)
    return socket, rest[0] if rest else ""


def _unspelled(spelled: str) -> str:
    with suppress(ValueError):
        return bytes.fromhex(spelled).decode()
    return ""


class Tmux(Terminal):
    kind = "tmux"
    variables = ("TMUX", "TMUX_PANE")

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self._mark = f"|{os.urandom(6).hex()}|"  # ends a field: no name, title or path holds it

    @classmethod
    def detect(cls, environment: Mapping[str, str]) -> Address | None:
        socket, instance = _server_in(environment)
        pane = environment.get("TMUX_PANE", "")
        return Address(Server(cls.kind, socket), instance, pane) if socket and pane else None

    @classmethod
    def own_server(cls) -> Server:
        return Server(cls.kind, _server_in(os.environ)[0])

    def _run(self, *arguments: str, variables: Mapping[str, str] | None = None) -> str:
        socket = ["-S", self.server.path] if self.server.path else []
        try:
            done = process.run(["tmux", "-u", *socket, *arguments], TIMEOUT, variables)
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
            fields = dict(zip(_PANE_FIELDS, values[start : start + len(_PANE_FIELDS)], strict=True))
            if fields["pane_dead"] == "1":
                continue
            pane = self._pane(fields)
            if earlier := found.get(pane.address.id):  # a window can be linked into several sessions
                pane = pane._replace(groups=pane.groups | earlier.groups)
            found[pane.address.id] = pane
        return list(found.values())

    def _pane(self, fields: dict[str, str]) -> Pane:
        label = _unspelled(fields[_NAME_OPTION])
        return Pane(
            address=Address(self.server, fields["pid"].strip(), fields["pane_id"]),
            name=label or fields["window_name"],
            bound=bool(label),
            window=fields["window_id"],
            groups=frozenset({fields["session_id"]}),
            folder=fields["pane_current_path"],
            command=fields["pane_current_command"],
            automatic=fields["automatic-rename"] == "1",
            tty=fields["pane_tty"],
        )

    def outlives_its_socket(self, pane: Address) -> bool:
        """A cleaner of temporary files can remove the socket from under a server."""
        server = processes.describe(int(pane.instance)) if pane.instance.isdecimal() else None
        return server is not None and server.name.startswith("tmux") and not os.path.exists(self.server.path)

    def label(self, pane: Address, name: str) -> None:
        self._run("set-option", "-p", "-t", pane.id, _NAME_OPTION, name.encode().hex())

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

    def _display(self, client: str, *arguments: str) -> None:
        """Show a message in a client's status line for 10 s."""
        try:
            self._run("display-message", "-c", client, "-d", "10000", *arguments)
        except Unreachable as error:
            if "usage:" not in str(error):
                raise
            self._run("display-message", "-d", "10000", *arguments)  # tmux 3.2 refuses -c, and picks a client itself

    def notice(self, pane: Address, screen: Screen, line: str) -> None:
        if screen.full_screen:
            for client in self._run("list-clients", "-t", pane.id, "-F", "#{client_name}").splitlines():
                where = "window #{window_index}"
                self._display(client, "-t", pane.id, f"{line} ({where})")
            return
        alerts.write_to(screen.tty, f"\r\n{line}\r\n")

    def announce(self, line: str, *, alert: bool) -> None:
        """tmux swallows a pane's request for a notification, so that goes straight to each client's terminal."""
        listed = self._run("list-clients", "-F", self._format(("client_name", "client_tty", "client_termtype")))
        for client, device, terminal, _ in (row.split(self._mark) for row in listed.splitlines()):
            with suppress(Unreachable):  # one that has just left keeps the line from no other
                self._display(client, line.replace("#", "##"))
                if alert and device:
                    alerts.write_to(device, alerts.sequence(terminal, line))

    def open(
        self, name: str, command: list[str], beside: Address | None, session: str, variables: Mapping[str, str]
    ) -> tuple[Address, int, str]:
        """Open a window that stays until `let_go`. Return its pane, its pid, and how to attach if that is needed.

        A server that this starts has these variables.
        """
        title = re.sub(r"[#;\\\x00-\x1f]", "_", name)
        fields = self._format(("socket_path", "pid", "pane_id", "pane_pid"))
        window = ("-d", "-n", title, "-P", "-F", fields, "--", *command)
        own = next((each.groups for each in self.panes() if each.address == beside), None) if beside else None
        if own:
            opened = self._run("new-window", "-t", f"{min(own)}:", *window)
        else:
            try:
                opened = self._run("new-window", "-t", f"={session}:", *window)
            except Unreachable:
                opened = self._run("new-session", "-s", session, "-x", "120", "-y", "40", *window, variables=variables)
        socket, instance, pane, pid, _ = opened.split(self._mark)
        self._run("set-option", "-p", "-t", pane, "remain-on-exit", "on")
        attach = "" if own else f"tmux attach -t {session}"
        return Address(Server(self.kind, socket), instance, pane), int(pid), attach

    def remains(self, pane: Address) -> str | None:
        """Return None while the pane's program runs, and then its exit code and the last that it wrote."""
        try:
            ending = self._run("display-message", "-p", "-t", pane.id, "#{pane_id} #{pane_dead} #{pane_dead_status}")
        except Unreachable as error:
            if isinstance(error, Gone) or "can't find" in str(error):
                return "its window was closed"
            raise
        found, dead, *code = ending.split() or ["", ""]
        if found == pane.id and dead != "1":
            return None
        if found != pane.id:
            return "its window was closed"
        rows = self._run("capture-pane", "-p", "-J", "-S", "-100", "-t", pane.id).splitlines()
        said = " | ".join(row.strip() for row in rows if row.strip() and not row.startswith("Pane is dead"))
        return (said[-600:] or "it wrote nothing") + (f" (exit code {code[0]})" if code else "")

    def let_go(self, pane: Address) -> None:
        self._run("set-option", "-pu", "-t", pane.id, "remain-on-exit")

    def close(self, pane: Address) -> None:
        self._run("kill-pane", "-t", pane.id)

    def focus(self, pane: Address) -> str:
        self._run("select-window", "-t", pane.id, ";", "select-pane", "-t", pane.id)
        if self.own_server() != self.server:
            return f"Its window is selected. To see it: tmux -S {self.server.path} attach"
        self._run("switch-client", "-t", pane.id)
        own = self.own_address()
        return self._bind_the_way_back(own, pane) if own and own != pane else ""

    def _bind_the_way_back(self, own: Address, visited: Address) -> str:
        """Bind a key that the user has left free. It works once."""
        bound = {match[1]: match[2] for match in re.finditer(r"-T root +(\S+) +(.*)", self._run("list-keys"))}
        key = next((each for each in _KEYS_BACK if _WAY_BACK in bound.get(each, _WAY_BACK)), None)
        if key is None:
            return "The prefix key and then l lead back."
        back = f"unbind-key -n {key} ; switch-client -t {own.id} ; display-message -d 1 {_WAY_BACK}"
        self._run("bind-key", "-n", key, back)
        line = f"{key} leads back to agentmail top"
        with suppress(Unreachable):
            self._run("display-message", "-d", "0", "-t", visited.id, line)
        return f"{line}."


BACKEND = Tmux
