"""The wrapper's socket, on which a mailman looks and types. Each connection brings one request, as a line of JSON."""

import json
import socket
import sys
import time
from contextlib import suppress
from typing import Any, NamedTuple

assert sys.platform != "win32"

from agentmail.errors import explain
from agentmail.terminals.base import Occupied, Unreachable
from agentmail.terminals.pty.keys import Keys
from agentmail.terminals.pty.mirror import Mirror
from agentmail.terminals.pty.output import Output
from agentmail.terminals.pty.record import Record

_LONGEST_REQUEST = 64 * 1024


class Service(NamedTuple):
    keys: Keys
    output: Output
    mirror: Mirror
    record: Record
    pid: int

    def serve(self, listener: socket.socket) -> None:
        while listener.fileno() >= 0:
            with suppress(OSError), listener.accept()[0] as connection, connection.makefile("rb") as requests:
                connection.settimeout(1)
                answer = self._answer(requests.readline(_LONGEST_REQUEST))
                connection.sendall(json.dumps(answer).encode() + b"\n")

    def _answer(self, line: bytes) -> dict[str, Any]:
        try:
            return self._act(json.loads(line)) or {}
        except Occupied as error:
            return {"occupied": str(error)}
        except Exception as error:  # whatever it is, the person's session goes on
            return {"error": explain(error)}

    def _act(self, request: dict[str, Any]) -> dict[str, Any] | None:
        action = request["action"]
        if action == "release":
            self.keys.release()
        elif time.time() > request["until"]:  # it has waited while we were stopped
            raise Unreachable("the request came too late")
        elif action == "look":
            screen = self.mirror.view().screen._replace(command=self.record.program, tty=self.record.tty)
            return {"screen": screen, "pid": self.pid}
        elif action == "hold":
            self.keys.hold(request["looked_at"])
        elif action == "paste":
            line = request["line"].encode()
            pasted = b"\x1b[200~%s\x1b[201~" % line if self.mirror.view().brackets_pastes else line
            self.keys.insert(pasted, needs_hold=request["held"])
        elif action == "enter":
            self.keys.insert(b"\r", needs_hold=request["held"])
        elif action == "alert":
            self.output.alert(request["line"])
        return None
