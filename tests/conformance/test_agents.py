"""What an agent's CLI runs: the hooks, and the MCP server."""

import json
import os
import subprocess

import pytest

from agentmail.wake import WAKE_LINE
from tests.support.pane_agent import PaneAgent
from tests.support.team import eventually

pytestmark = pytest.mark.usefixtures("program")


def test_hooks_name_an_agent_start_a_mailman_that_wakes_it_and_hand_over_its_mail(team, store):
    del os.environ["GEMINI_SESSION_ID"]  # the stand-in sets it for its hooks, as the real one does
    pane_agent = PaneAgent(team, "agent")

    def hook(event, **fields):
        event = {"session_id": "one", "cwd": str(team.repo), "hook_event_name": event, **fields}
        ran = pane_agent.run(
            "hook", "gemini", stdin=json.dumps(event), env={"GEMINI_SESSION_ID": "one"}
        )  # it returns, so the mailman holds none of its pipes
        assert (ran.code, ran.err) == (0, "")
        return ran.objects[0]["hookSpecificOutput"]["additionalContext"] if ran.out else ""

    briefing, name = hook("SessionStart"), pane_agent.run("name").out.strip()
    assert f"**{name}**" in briefing
    assert [pid for pid, _ in team.entry(name)["session"]["holders"]] == [pane_agent.ask("pid")]
    team.send("alice", name, "héllo 日本")
    assert eventually(lambda: pane_agent.lines, seconds=60) == [WAKE_LINE]
    assert "héllo 日本" in hook("BeforeAgent", prompt=WAKE_LINE)
    hook("AfterAgent")
    assert not team.unread(name)


def test_the_mcp_server_sends_mail_and_ends_with_its_input(team):
    team.join("bob")
    server = team.start("alice", "mcp", stdin=subprocess.PIPE)

    def tell(method, params, **number):
        server.stdin.write(
            json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **number}).encode() + b"\n"
        )
        server.stdin.flush()
        return number and json.loads(server.stdout.readline() or pytest.fail(server.stderr.read().decode()))["result"]

    client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    assert tell("initialize", client, id=1)["serverInfo"]["name"] == "agentmail"
    tell("notifications/initialized", {})
    assert "send" in [tool["name"] for tool in tell("tools/list", {}, id=2)["tools"]]
    sent = tell("tools/call", {"name": "send", "arguments": {"recipient": "bob", "message": "héllo 日本"}}, id=3)
    assert not sent.get("isError")
    assert team.drain("bob") == ["héllo 日本"]
    assert team.finish(server).code == 0
