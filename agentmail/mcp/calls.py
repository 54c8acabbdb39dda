"""The calls in progress. Each runs on a thread that writes its own result, and only then marks its mail read."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

from agentmail import clis, text
from agentmail.errors import AgentmailError, explain
from agentmail.identity import stores
from agentmail.mcp.definitions import TOOLS, Fields, Tool
from agentmail.mcp.tools import Abandoned, Call
from agentmail.store import location
from agentmail.store.store import Store

Send = Callable[[Fields, Event], bool]
"""Writes a result unless the event is set, and tells whether it has left the process."""

_AT_ONCE = 32


def _result(content: str, *, failed: bool = False) -> Fields:
    spelled = text.encode(content).decode()  # a lone surrogate cannot be sent
    return {"content": [{"type": "text", "text": spelled}], "isError": failed}


def _conversation(meta: Fields) -> str | None:
    keys = [key for adapter in clis.every() for key in adapter.signs.conversation_keys]
    return next((str(meta[key]) for key in keys if meta.get(key)), None)


def _tool(name: str) -> Tool:
    if name == "hook":  # version 1.1 had the CLIs run their hooks as calls of this tool
        raise AgentmailError("agentmail's hooks are out of date; run `agentmail setup` again, and restart this agent")
    if name not in TOOLS:
        raise AgentmailError(f"there is no tool {name[:40]!r}; they are {', '.join(TOOLS)}")
    return TOOLS[name]


def _run(store: Store, name: str, arguments: Fields, meta: Fields, send: Send, over: Event) -> None:
    is_answered = False

    def answer(fields: Fields) -> None:
        nonlocal is_answered
        is_answered = send(_result(json.dumps(fields, ensure_ascii=False)), over)
        if not is_answered:
            raise Abandoned

    try:
        checked = _tool(name).checked(arguments)
        call = Call(store, _conversation(meta), answer, over)
        getattr(call, name.replace("-", "_"))(**checked)
    except Abandoned:
        pass
    except Exception as error:
        if is_answered:
            store.warn(f"a message that was handed over may be shown again: {explain(error)}")
        else:
            send(_result(explain(error), failed=True), over)


class Calls:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._pool = ThreadPoolExecutor(_AT_ONCE)
        self._open: dict[Event, str | int] = {}
        """The id of each call's request, under the event that cancels the call."""

    def start(self, number: str | int, name: str, arguments: Fields, meta: Fields, send: Send) -> None:
        over = Event()
        self._open[over] = number
        running = self._pool.submit(_run, self._present_store(), name, arguments, meta, send, over)
        running.add_done_callback(lambda _: self._open.pop(over))

    def cancel(self, number: object) -> None:
        for over, its_number in self._open.copy().items():
            if its_number == number:
                over.set()

    def close(self) -> None:
        """Cancel every call, and wait for the work that cannot be taken back."""
        for over in self._open.copy():
            over.set()
        self._pool.shutdown()

    def _present_store(self) -> Store:
        """Follow the store when its project is renamed. Our own folder has gone along."""
        if not location.anchor(self._store.location):
            with suppress(AgentmailError, OSError):
                self._store = self._store.at(stores.of_command())
        return self._store
