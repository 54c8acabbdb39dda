"""Talking to Codex's daemon, which speaks JSON-RPC over a WebSocket on a Unix socket."""

import json
from itertools import count

from websockets.exceptions import WebSocketException
from websockets.sync.client import unix_connect

from agentmail.clis.events import Fields, table_field
from agentmail.errors import AgentmailError, explain
from agentmail.version import __version__

_PATIENCE = 5


def interrupt(socket: str, thread: str) -> None:
    """End the thread's turn, if it has one."""
    numbers = count(1)

    def call(method: str, **params: object) -> Fields:
        number = next(numbers)
        daemon.send(json.dumps({"id": number, "method": method, "params": params}))
        while (answer := json.loads(daemon.recv(_PATIENCE))).get("id") != number or "method" in answer:
            pass
        if "error" in answer:
            raise AgentmailError(f"Codex refused {method}: {table_field(answer, 'error').get('message')}")
        return table_field(answer, "result")

    try:
        with unix_connect(socket, compression=None, open_timeout=_PATIENCE, close_timeout=1, max_size=None) as daemon:
            call("initialize", clientInfo={"name": "agentmail", "version": __version__})
            daemon.send(json.dumps({"method": "initialized"}))
            if thread not in call("thread/loaded/list").get("data", ()):  # its terminal runs without the daemon
                return
            for turn in call("thread/turns/list", threadId=thread, limit=1).get("data", ()):
                if turn.get("status") == "inProgress":
                    call("turn/interrupt", threadId=thread, turnId=turn["id"])
    except (FileNotFoundError, ConnectionRefusedError):
        return  # no daemon runs
    except (WebSocketException, ValueError) as error:
        raise AgentmailError(explain(error)) from None
