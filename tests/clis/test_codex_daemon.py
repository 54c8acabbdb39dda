"""Ending a turn in Codex's daemon, against a real WebSocket server that answers as that does."""

import json
import threading
from contextlib import contextmanager

import pytest

from agentmail import clis
from agentmail.errors import AgentmailError
from tests.support.team import unix_only

pytestmark = unix_only


@contextmanager
def daemon(team, answers):
    """Yield the requests that it has had."""
    from websockets.sync.server import unix_serve

    requests = []

    def serve(client):
        for request in map(json.loads, client):
            requests.append(request)
            if "id" in request:
                client.send(json.dumps({"id": request["id"], "method": "item/tool/requestUserInput"}))
                client.send(json.dumps({"id": request["id"], **answers.get(request["method"], {"result": {}})}))

    link = team.home / ".codex" / "app-server-control" / "app-server-control.sock"
    link.parent.mkdir(parents=True)
    link.symlink_to(team.root / "s")
    with unix_serve(serve, str(team.root / "s")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield requests


def interrupt():
    clis.named("codex").daemon.interrupt("thread-1", {})


@pytest.mark.parametrize(
    ("loaded", "status", "is_ended"),
    [("thread-1", "inProgress", True), ("thread-1", "completed", False), ("thread-2", "inProgress", False)],
)
def test_only_a_turn_of_that_thread_which_goes_on_is_ended(team, loaded, status, is_ended):
    answers = {
        "thread/loaded/list": {"result": {"data": [loaded]}},
        "thread/turns/list": {"result": {"data": [{"id": "turn-1", "status": status}]}},
    }
    with daemon(team, answers) as requests:
        interrupt()
    ended = [each["params"] for each in requests if each["method"] == "turn/interrupt"]
    assert ended == [{"threadId": "thread-1", "turnId": "turn-1"}] * is_ended


def test_a_refusal_is_an_error_but_a_daemon_that_has_gone_is_none(team):
    refusal = {"initialize": {"error": {"message": "too old"}}}
    with daemon(team, refusal) as requests, pytest.raises(AgentmailError, match="refused initialize: too old"):
        interrupt()
    interrupt()
    assert len(requests) == 1
