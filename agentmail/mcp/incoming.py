"""The client's lines on stdin, bounded, and cut into the connections that the SDK can serve.

The SDK lets a connection's first request choose the protocol's revision for good. A client that tires of waiting for
the answer to `server/discover` goes on with the older `initialize`, so that begins a new connection.
"""

import asyncio
import json
import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

_LONGEST = 16 * 2**20
_MOST_JUNK = 100
_FOR_AN_ANSWER = 5


def _fields(line: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(line), dict):
            return fields
    return {}


class Incoming:
    def __init__(self) -> None:
        self.refusal: str | None = None
        """Why the input was given up before its end."""
        self.has_ended = False
        self.answered = asyncio.Event()
        """The server sets this at each line that it writes."""
        self._held_over: str | None = None
        self._junk = 0

    async def _line(self) -> str:
        """Return the next line, which is empty at the end."""
        if self._held_over:
            line, self._held_over = self._held_over, None
            return line
        data = await asyncio.to_thread(sys.stdin.buffer.readline, _LONGEST + 1) if sys.stdin else b""
        if len(data) > _LONGEST:
            self.refusal = "a line of the input is over 16 MiB"
        elif self._junk >= _MOST_JUNK:
            self.refusal = f"{_MOST_JUNK} lines in a row are not JSON-RPC"
        return "" if self.refusal else data.decode(errors="replace")

    async def connection(self) -> AsyncIterator[str]:
        """Yield lines until the input ends or a new connection begins."""
        has_only_discovered = False
        is_first_request = True
        while line := await self._line():
            fields = _fields(line)
            self._junk = 0 if "jsonrpc" in fields else self._junk + 1
            method = fields.get("method") if "id" in fields else None
            if method == "initialize" and has_only_discovered:
                self._held_over = line
                return
            if method:
                has_only_discovered = method == "server/discover" and (is_first_request or has_only_discovered)
                is_first_request = False
            self.answered.clear()
            yield line
            if method and has_only_discovered:  # ending the connection would drop its answer
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.answered.wait(), _FOR_AN_ANSWER)
        self.has_ended = True
