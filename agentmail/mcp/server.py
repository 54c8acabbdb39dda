"""The tools on stdio, through the official SDK.

Each call runs on a thread that waits until its result has left the process. Only then is mail marked read.
"""

import asyncio
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, cast

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from agentmail import clis, text
from agentmail.errors import AgentmailError, explain
from agentmail.identity import stores
from agentmail.mcp.incoming import Incoming
from agentmail.mcp.tools import TOOLS, Abandoned, Call, Fields
from agentmail.store import location
from agentmail.store.store import Store
from agentmail.system import streams

FOR_THE_WIRE = 10
_AT_ONCE = 32


def _result(content: str, *, failed: bool = False) -> types.CallToolResult:
    spelled = text.encode(content).decode()  # a lone surrogate cannot be sent
    return types.CallToolResult(content=[types.TextContent(type="text", text=spelled)], is_error=failed)


def _conversation(meta: Fields) -> str | None:
    keys = [key for adapter in clis.every() for key in adapter.signs.conversation_keys]
    return next((str(meta[key]) for key in keys if meta.get(key)), None)


class _Exchange:
    """A request, between the loop that speaks to the client and the thread that does the work."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.result: asyncio.Future[types.CallToolResult] = self.loop.create_future()
        self.over, self.wire, self.sent = threading.Event(), threading.Lock(), False

    def _offer(self, result: types.CallToolResult) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self.loop.call_soon_threadsafe(lambda: None if self.result.done() else self.result.set_result(result))

    def _answer(self, fields: Fields) -> None:
        self._offer(_result(json.dumps(fields, ensure_ascii=False)))
        self.over.wait(FOR_THE_WIRE)
        with self.wire:  # a write that has begun is waited for
            if not self.sent:
                raise Abandoned

    def work(self, store: Store, name: str, arguments: Fields, conversation: str | None) -> None:
        try:
            if (tool := TOOLS.get(name)) is None:
                raise AgentmailError(f"there is no tool {name[:40]!r}; they are {', '.join(TOOLS)}")
            checked = tool.checked(arguments)
            tool.run(Call(store, conversation, self._answer, self.over), **checked)
        except Abandoned:
            pass
        except Exception as error:
            if self.sent:
                store.warn(f"a message that was handed over may be shown again: {explain(error)}")
            self._offer(_result(explain(error), failed=True))


class _Mailroom:
    def __init__(self, store: Store, pool: ThreadPoolExecutor) -> None:
        self._store, self._pool = store, pool
        self.incoming = Incoming()
        self.open: dict[object, _Exchange] = {}

    def _present_store(self) -> Store:
        """Follow the store when its project is renamed. Our own folder has gone along."""
        if not location.anchor(self._store.location):
            with suppress(AgentmailError, OSError):
                self._store = self._store.at(stores.of_command())
        return self._store

    async def list_tools(self, *_: object) -> types.ListToolsResult:
        listed = [
            types.Tool(name=name, description=t.description, input_schema=t.schema()) for name, t in TOOLS.items()
        ]
        return types.ListToolsResult(tools=listed)

    async def call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        arguments = params.arguments or {}
        meta = (context.params or {}).get("_meta") or {}
        store = self._present_store()
        exchange = self.open[context.request_id] = _Exchange()
        self._pool.submit(exchange.work, store, params.name, arguments, _conversation(meta))
        try:
            return await exchange.result
        except BaseException:
            self.open.pop(context.request_id, exchange).over.set()
            raise

    async def write(self, line: str) -> None:
        """The SDK's stdout."""
        sent = json.loads(line)
        self.incoming.answered.set()
        if "method" in sent or (exchange := self.open.pop(sent.get("id"), None)) is None:
            return streams.write(sys.stdout, line.encode())
        with exchange.wire:
            try:
                streams.write(sys.stdout, line.encode())
                exchange.sent = "result" in sent
            finally:
                exchange.over.set()
        return None

    async def flush(self) -> None:
        """Nothing is buffered."""


async def _serve(room: _Mailroom, version: str) -> None:
    server = Server("agentmail", version=version, on_list_tools=room.list_tools, on_call_tool=room.call_tool)
    try:
        while not room.incoming.has_ended:
            lines = room.incoming.connection()
            async with stdio_server(cast(Any, lines), cast(Any, room)) as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())
    finally:
        for exchange in room.open.values():
            exchange.over.set()


def serve(store: Store, version: str) -> None:
    """Until the client closes stdin."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        room = _Mailroom(store, pool)
        try:
            asyncio.run(_serve(room, version))
        except* OSError:
            raise AgentmailError("the MCP client has gone; what it was not sent stays unread") from None
    if room.incoming.refusal:
        raise AgentmailError(f"{room.incoming.refusal}; `agentmail mcp` takes an MCP client's requests, one a line")
