"""JSON-RPC on stdio, one message a line."""

import json
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress

from agentmail.errors import AgentmailError
from agentmail.mcp.definitions import Fields
from agentmail.system import streams

_LONGEST = 16 * 2**20
_MOST_JUNK = 100
_ADVICE = "`agentmail mcp` takes an MCP client's requests, one a line"


def _parse(line: bytes) -> Fields:
    with suppress(ValueError, RecursionError):
        if isinstance(message := json.loads(line.decode(errors="replace")), dict):
            return message
    return {}


class Wire:
    def __init__(self) -> None:
        self._writing = threading.Lock()
        self._is_broken = False

    def messages(self) -> Iterator[Fields]:
        """Yield the client's messages until it closes stdin. Input that can be no client's is an error."""
        junk = 0
        while sys.stdin and not self._is_broken and (line := sys.stdin.buffer.readline(_LONGEST + 1)):
            if len(line) > _LONGEST:
                raise AgentmailError(f"a line of the input is over 16 MiB; {_ADVICE}")
            message = _parse(line)
            junk = 0 if "jsonrpc" in message else junk + 1
            if junk >= _MOST_JUNK:
                raise AgentmailError(f"{_MOST_JUNK} lines in a row are not JSON-RPC; {_ADVICE}")
            yield message
        if self._is_broken:
            raise AgentmailError("the MCP client has gone; what it was not sent stays unread")

    def send(self, message: Fields, unless: threading.Event | None = None) -> bool:
        """Write a message, on any thread, and tell whether it has left the process."""
        line = json.dumps({"jsonrpc": "2.0"} | message, separators=(",", ":")) + "\n"
        with self._writing:
            if self._is_broken or (unless and unless.is_set()):
                return False
            try:
                streams.write(sys.stdout, line.encode())
            except OSError:
                self._is_broken = True
            return not self._is_broken
