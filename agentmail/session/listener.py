"""The socket on which a companion answers hooks, for the launcher to reach with no interpreter of its own.

`build/launcher/door.c` is the other end. It sends its build, the path that it was run by and its last argument, each
ended by a NUL, and then the event. We send one byte as a greeting, which fails if it has given up on us. Then we send
an exit code as one byte, the output, and a NUL. If we hang up before that, the hook does the work in its own process.
"""

import os
import socket
import struct
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from agentmail import text
from agentmail.clis.events import Fields, Moment
from agentmail.errors import AgentmailError
from agentmail.identity import evidence, sessions
from agentmail.session import door
from agentmail.session.companion import Companion
from agentmail.session.enrolment import Found
from agentmail.system import files, processes, user_folders

assert sys.platform == "linux"

_FOR_A_CLIENT = 2


@contextmanager
def _address(name: str) -> Iterator[str]:
    """Yield a short path for a door, since a socket's is limited to about 100 bytes."""
    folder = os.open(user_folders.state("doors"), os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{name}"
    finally:
        os.close(folder)


def is_open(name: str) -> bool:
    with suppress(OSError), socket.socket(socket.AF_UNIX) as probe, _address(name) as address:
        probe.setblocking(False)
        with suppress(BlockingIOError):  # its companion is busy, or stopped
            probe.connect(address)
        return True
    return False


def _send(client: socket.socket, code: int, output: str = "") -> None:
    client.sendall(bytes([code]) + text.encode(output) + b"\0")


def _dismiss(client: socket.socket | None) -> None:
    if client:
        with suppress(OSError), client:
            _send(client, 0)


class Listener:
    def __init__(self, companion: Companion, runner: int) -> None:
        """`runner` is the pid of the process that runs the session's hooks."""
        self._companion = companion
        self._runner = runner
        self._socket = socket.socket(socket.AF_UNIX)
        self._name = f"new-{os.urandom(6).hex()}"
        self._identity: tuple[int, int] | None = None
        self._waiting: socket.socket | None = None

    def _open(self) -> None:
        files.make_folders(user_folders.state("doors"), 0o700)
        for name in files.names_in(user_folders.state("doors")):
            if not (name.startswith("new-") or "." in name or is_open(name)):  # its companion was killed
                files.remove(user_folders.state("doors", name))
        with _address(self._name) as address:
            self._socket.bind(address)
        self._socket.listen()
        self._identity = files.identity(self._path())
        threading.Thread(target=self._serve, daemon=True).start()

    def _path(self) -> str:
        return user_folders.state("doors", self._name)

    def follow(self) -> None:
        """Listen under the name of the session's conversation, which a `/clear` changes."""
        name = door.name_of(self._companion.adapter, self._companion.session.id)
        if name and self._identity is None:
            self._open()
        if name and name != self._name and files.identity(self._path()) == self._identity:
            files.replace(self._path(), user_folders.state("doors", name))
            self._name = name

    def close(self) -> None:
        if self._identity and files.identity(self._path()) == self._identity:
            files.remove(self._path())
        _dismiss(self._waiting)

    def _serve(self) -> None:
        while True:
            client = self._socket.accept()[0]
            with suppress(Exception), client:  # the hook's own process meets the same fault, and tells of it
                client.settimeout(_FOR_A_CLIENT)
                client.sendall(b"\0")
                if self._is_a_hook(client):
                    self._answer(client)

    def _is_a_hook(self, client: socket.socket) -> bool:
        """We run outside any sandbox, so we serve only what the CLI itself has started."""
        pid, user, _ = struct.unpack("iII", client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        hook = processes.describe(pid) if user == os.geteuid() else None
        if hook is None or hook.parent == self._runner:
            return hook is not None
        runner = evidence.hook_runner(pid)
        return runner is not None and runner.process.pid == self._runner

    def _answer(self, client: socket.socket) -> None:
        request = b"".join(iter(lambda: client.recv(2**16), b""))
        build, hook, last_argument, data = request.split(b"\0", 3)
        store, adapter = self._companion.store, self._companion.adapter
        if os.fsdecode(build) != os.path.basename(getattr(sys, "_MEIPASS", "")):
            return
        if last_argument == b"wait":
            self._keep_waiting(client.dup())
            return
        event = door.parse(adapter, data, os.fsdecode(hook))
        if event is None:
            _send(client, 0)
            return
        # These need to know the hook's own ancestors.
        if event.moment is Moment.START or (event.moment is Moment.END and adapter.daemon):
            return

        def write(output: Fields) -> None:
            _send(client, 0, text.json_line(output) + "\n" if output else "")

        with self._companion.stepping:
            held = sessions.load(store, self._companion.token)
            if held and held.session.id == event.conversation and not held.session.ended and door.is_usable(store):
                door.answer(store, adapter, event, write, Found(held))

    def _keep_waiting(self, client: socket.socket) -> None:
        """Keep the hook that waits to wake its CLI, in the place of the one that an earlier prompt started."""
        earlier, self._waiting = self._waiting, client
        _dismiss(earlier)
        if self._companion.session.keyless:
            self._companion.keep_waiter(self._wake)
        else:
            _dismiss(client)

    def _wake(self, _program: str, _conversation: str, line: str) -> None:
        client, self._waiting = self._waiting, None
        if client is None:
            raise AgentmailError("none of its hooks is waiting")
        with client:
            _send(client, door.WAKES_BY_EXIT, line + "\n")
