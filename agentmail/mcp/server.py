"""The MCP server's loop. It serves only tools, on every revision of the protocol, and keeps no state for any.

Most sessions call no tool, so the code behind the tools is loaded at the first call.
"""

import os
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, NamedTuple

from agentmail.mcp import definitions
from agentmail.mcp.definitions import Fields
from agentmail.mcp.wire import Wire
from agentmail.store.store import Store
from agentmail.version import __version__

if TYPE_CHECKING:
    from agentmail.mcp.calls import Calls

_WITH_A_HANDSHAKE = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
"""The revisions that `initialize` agrees on."""
_STATELESS = ("2026-07-28",)
"""The revisions in which each request names its own."""
_REVISION_KEY = "io.modelcontextprotocol/protocolVersion"
_SERVER_KEY = "io.modelcontextprotocol/serverInfo"
_SERVER = {"name": "agentmail", "version": __version__}
_CAPABILITIES = {"tools": {"listChanged": False}}
_NOT_CACHED = {"cacheScope": "private", "ttlMs": 0}
_INVALID_REQUEST, _NO_SUCH_METHOD, _INVALID_PARAMS, _UNSUPPORTED_REVISION = -32600, -32601, -32602, -32022


def _table(value: object) -> Fields:
    return value if isinstance(value, dict) else {}


class _Request(NamedTuple):
    id: str | int
    method: object
    params: Fields

    @property
    def meta(self) -> Fields:
        return _table(self.params.get("_meta"))

    @property
    def is_stateless(self) -> bool:
        return _REVISION_KEY in self.meta and self.method != "initialize"


class Server:
    def __init__(self, store: Store, *, needs_a_store: bool) -> None:
        self._store, self._needs_a_store = store, needs_a_store
        self._wire = Wire()
        self._calls: Calls | None = None

    def serve(self) -> None:
        """Answer requests until the client closes stdin."""
        try:
            for message in self._wire.messages():
                self._take(message)
        finally:
            if self._calls:
                self._calls.close()

    def _take(self, message: Fields) -> None:
        if "method" not in message:
            return
        number, params = message.get("id"), _table(message.get("params"))
        if isinstance(number, str | int):
            self._handle(_Request(number, message["method"], params))
        elif number is not None:
            self._refuse(None, _INVALID_REQUEST, "Invalid request")
        elif message["method"] == "notifications/cancelled" and self._calls:
            self._calls.cancel(params.get("requestId"))

    def _handle(self, request: _Request) -> None:
        if request.is_stateless and request.meta[_REVISION_KEY] not in _STATELESS:
            revisions = {"supported": _STATELESS, "requested": str(request.meta[_REVISION_KEY])}
            self._refuse(request.id, _UNSUPPORTED_REVISION, "Unsupported protocol version", data=revisions)
            return
        match request.method:
            case "initialize":
                wanted = request.params.get("protocolVersion")
                agreed = wanted if wanted in _WITH_A_HANDSHAKE else _WITH_A_HANDSHAKE[-1]
                self._answer(request, {"protocolVersion": agreed, "capabilities": _CAPABILITIES, "serverInfo": _SERVER})
            case "server/discover" if request.is_stateless:
                self._answer(request, {"supportedVersions": _STATELESS, "capabilities": _CAPABILITIES} | _NOT_CACHED)
            case "ping":
                self._answer(request, {})
            case "tools/list":
                self._list_tools(request)
            case "tools/call":
                self._call_tool(request)
            case _:
                self._refuse(request.id, _NO_SUCH_METHOD, "Method not found")

    def _list_tools(self, request: _Request) -> None:
        is_wanted = not self._needs_a_store or os.path.isdir(self._store.root)
        result: Fields = {"tools": definitions.listing() if is_wanted else []}
        self._answer(request, result | _NOT_CACHED if request.is_stateless else result)

    def _call_tool(self, request: _Request) -> None:
        name, arguments = request.params.get("name"), request.params.get("arguments") or {}
        if not (isinstance(name, str) and isinstance(arguments, dict)):
            self._refuse(request.id, _INVALID_PARAMS, "Invalid request parameters")
            return
        if self._calls is None:
            from agentmail.mcp import calls

            self._calls = calls.Calls(self._store)
        self._calls.start(request.id, name, arguments, request.meta, partial(self._answer, request))

    def _answer(self, request: _Request, result: Fields, unless: Event | None = None) -> bool:
        if request.is_stateless:
            result = result | {"resultType": "complete", "_meta": {_SERVER_KEY: _SERVER}}
        return self._wire.send({"id": request.id, "result": result}, unless)

    def _refuse(self, number: str | int | None, code: int, message: str, **more: object) -> None:
        self._wire.send({"id": number, "error": {"code": code, "message": message, **more}})
