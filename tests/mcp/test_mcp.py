"""`agentmail mcp`, as a process of its own."""

import asyncio
import inspect
import json
import os
import subprocess
import sys

import mcp_types as types
import pytest
from mcp import Client, ClientSession, StdioServerParameters, stdio_client
from mcp_types.version import KNOWN_PROTOCOL_VERSIONS, LATEST_HANDSHAKE_VERSION, MODERN_PROTOCOL_VERSIONS

from agentmail.mcp.definitions import TOOLS
from agentmail.mcp.tools import Call
from tests.support.team import COMMAND, FIXTURES, eventually, unix_only
from tests.support.wire import Wire


def holds(expected, got):
    if isinstance(expected, dict):
        return all(key in got and holds(value, got[key]) for key, value in expected.items())
    if isinstance(expected, list):
        return len(expected) == len(got) and all(map(holds, expected, got))
    return len(got) == 8 if expected == "<ID>" else expected == got


def test_the_go_programs_calls_give_its_results_and_the_definitions_are_small(team):
    team.windows("alice", "bob", "secret")
    (team.repo / ".agentmailignore").write_text("secret\n")
    clients = {name: Wire(team, name) for name in ("alice", "bob")}
    for call in json.loads((FIXTURES / "mcp-transcript.json").read_bytes()):
        got = clients[call["window"]].call(call["tool"], **call["arguments"])
        assert call["error"] in got if "error" in call else holds(call["result"], got), (call, got)
    assert len(json.dumps(clients["bob"].tools())) < 5000
    assert [team.finish(each.server) for each in clients.values()] == [(0, "", "")] * 2


@pytest.mark.parametrize("revision", KNOWN_PROTOCOL_VERSIONS)
def test_the_official_client_on_every_revision_that_it_knows(team, revision, monkeypatch):
    monkeypatch.setattr("mcp.client.session.DISCOVER_TIMEOUT_SECONDS", 120)  # after 10 s it takes an older revision
    server = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=team.environment("bob"))
    team.send("alice", "bob", "hello 🚀")

    async def converse(session):
        assert "send" in [tool.name for tool in (await session.list_tools()).tools]
        got = json.loads((await session.call_tool("receive", {})).content[0].text)
        assert not (await session.call_tool("reply", {"id": got["id"], "message": got["message"] * 2})).is_error
        assert (await session.call_tool("reply", {})).is_error

    async def drive():
        if revision in MODERN_PROTOCOL_VERSIONS:
            async with Client(server) as client:
                assert client.protocol_version == revision
                return await converse(client)
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            client = types.Implementation(name="test", version="1")
            hello = types.InitializeRequestParams(protocol_version=revision, capabilities={}, client_info=client)
            agreed = await session.send_request(types.InitializeRequest(params=hello), types.InitializeResult)
            assert agreed.protocol_version == revision
            session.adopt(agreed)
            await session.send_notification(types.InitializedNotification())
            await session.send_ping()
            return await converse(session)

    asyncio.run(drive())
    assert team.drain("alice") == ["hello 🚀" * 2]
    assert not team.unread("bob")


def test_a_conversation_and_bad_calls(team):
    team.join("alice", "carol", "a,b")
    bob = Wire(team, "bob")
    sent = bob.call("send", recipient="alice,carol", message="old", urgent=True, expires="5m", replaces=None)
    assert [each["to"] for each in sent["sent"]] == ["alice", "carol"]
    assert "no mailman" in sent["note"]
    assert bob.call("recall", id=sent["message_id"]) == {"state": "recalled"}
    assert bob.call("show", id=sent["sent"][1]["id"])["state"] == "unread"
    assert "message_id" in bob.call("send", recipient="a,b", message="literal")
    assert team.drain("a,b") == ["literal"]
    bob.begin("ask", recipient="alice", message="port?")
    question = team.ok("alice", "receive", "--wait", "--json").objects[0]["id"]
    assert bob.call("receive") == {"status": "No unread messages"}  # while the ask waits
    team.ok("alice", "reply", question, "--data", '{"port": 80}')
    assert holds({"message": '{"port": 80}', "reply_to": question}, bob.answer())
    for tool, arguments, words in [
        ("shout", {}, "no tool"),
        ("_send", {}, "no tool"),
        ("hook", {"cli": "claude"}, "run `agentmail setup` again, and restart this agent"),
        ("send", {"recipient": "alice"}, "missing required argument: message"),
        ("send", {"to": "alice", "message": "x"}, "no argument 'to'"),
        ("send", {"recipient": 5, "message": "x"}, "must be a string"),
        ("status", {"status": "asleep"}, "Invalid status"),
        ("ask", {"recipient": "alice", "message": "x", "timeout": 9999}, "at most"),
        ("ask", {"recipient": "alice", "message": "x", "timeout": 0.01}, "timed out"),
    ]:
        assert words in bob.call(tool, **arguments)
    assert team.finish(bob.server) == (0, "", "")


def test_a_reply_to_a_cancelled_ask_is_ordinary_mail(team):
    team.join("alice")
    bob = Wire(team, "bob")
    number = bob.begin("ask", recipient="alice", message="port?")
    question = team.ok("alice", "receive", "--wait", "--json").objects[0]["id"]
    bob.write(method="notifications/cancelled", params={"requestId": number})
    eventually(lambda: not [name for name in os.listdir(team.store / "locks") if name.startswith("ask-")])
    team.ok("alice", "reply", question, "80")
    assert team.drain("bob") == ["80"]
    assert team.finish(bob.server).code == 0


@unix_only
def test_mail_that_the_client_was_not_sent_stays_unread(team):
    team.send("alice", "bob", "hello")
    bob = Wire(team, "bob")
    bob.server.stdout.close()
    bob.begin("receive")
    eventually(lambda: (team.store / "hops" / "bob").exists(), "the message is taken up")
    bob.server.stdin.close()
    bob.server.wait()
    assert team.drain("bob") == ["hello"]
    assert b"Traceback" not in bob.server.stderr.read()


def test_a_client_that_gives_up_on_discovery_and_initializes_is_served(team):
    server = team.start("bob", "mcp", stdin=subprocess.PIPE)
    newest = {"protocolVersion": KNOWN_PROTOCOL_VERSIONS[-1], "clientCapabilities": {}}
    meta = {f"io.modelcontextprotocol/{name}": value for name, value in newest.items()}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    requests = [
        {"id": 1, "method": "server/discover", "params": {"_meta": meta}},
        {"id": 2, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 3, "method": "tools/call", "params": {"name": "receive", "arguments": {}}},
    ]
    server.stdin.write("".join(json.dumps({"jsonrpc": "2.0"} | each) + "\n" for each in requests).encode())
    server.stdin.flush()
    answers = [json.loads(server.stdout.readline()) for _ in range(3)]
    assert [(each["id"], each.get("error")) for each in answers] == [(1, None), (2, None), (3, None)]
    assert team.finish(server) == (0, "", "")


def test_input_that_is_never_a_request_is_refused(team):
    ran = team.call("bob", "mcp", stdin=b"y\n" * 1000)
    assert ran.code == 1
    assert "error: 100 lines in a row are not JSON-RPC" in ran.err


def test_tasks_pins_and_the_log_and_no_result_is_over_5000_characters(team):
    team.join("bob")
    lead, bob = Wire(team, "lead"), Wire(team, "bob")
    tasks = [lead.call("send", recipient="bob", message="x" * 900, task=True)["message_id"] for _ in range(12)]
    assert bob.call("receive")["task"] is True
    bob.call("done", id=tasks[0], message="ported")
    pending = bob.call("pending")
    assert pending["messages"][-1]["id"] == tasks[-1]
    assert len(json.dumps(pending)) <= 5000
    assert "left out" in pending["note"]
    assert [each["message"][:6] for each in bob.call("log", since="1h", thread=tasks[0])["messages"]] == [
        "x" * 6,
        "ported",
    ]
    assert bob.call("pin", text="tabs")["id"] in team.ok(None, "pins").out
    bob.call("status", status="work", doing="the parser")
    assert holds({"state": "busy", "doing": "the parser"}, lead.call("list-recipients")["recipients"][0])
    team.send("@user", "lead", "--urgent", "carry on")
    assert "approves no dialog" in lead.call("receive")["from_the_person"]


@pytest.mark.parametrize("name", TOOLS)
def test_each_tool_has_a_method_that_takes_its_arguments(name):
    _, *parameters = inspect.signature(getattr(Call, name.replace("-", "_"))).parameters.values()
    assert {each.name for each in parameters if each.default is each.empty} == set(TOOLS[name].required)
    assert {each.name for each in parameters if each.default is not each.empty} == set(TOOLS[name].optional)


def test_as_setup_starts_it_it_lists_tools_only_where_there_is_a_store(team):
    bob, plain = Wire(team, "bob", "--if-store"), Wire(team, "bob")
    assert bob.tools() == []
    assert [each["name"] for each in plain.tools()] == list(TOOLS)
    assert not team.store.exists()
    team.join("alice")
    assert bob.tools() == plain.tools()


def test_the_code_behind_the_tools_is_not_loaded_before_a_call(team):
    team.join("bob")
    source = "import sys; from agentmail.cli import main; main.run(['mcp']); print(*sys.modules, file=sys.stderr)"
    server = team.start("bob", "-c", source, command=[sys.executable], stdin=subprocess.PIPE)
    server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}\n')
    ran = team.finish(server)
    assert len(ran.objects[0]["result"]["tools"]) == len(TOOLS)
    assert "agentmail.mcp.server" in ran.err.split()
    assert not {"agentmail.mcp.tools", "agentmail.mail", "asyncio", "logging", "mcp", "typer"} & set(ran.err.split())


def test_a_request_that_cannot_be_served_gets_the_protocols_error_and_the_next_is_served(team):
    bob = Wire(team, "bob")
    from_the_future = {"_meta": {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}}
    for request, code in [
        ({"id": "a", "method": "prompts/list"}, types.METHOD_NOT_FOUND),
        ({"id": 0, "method": ["ping"]}, types.METHOD_NOT_FOUND),
        ({"id": 1, "method": "tools/call", "params": {"name": 5}}, types.INVALID_PARAMS),
        ({"id": 2, "method": "tools/call", "params": {"name": "send", "arguments": [1]}}, types.INVALID_PARAMS),
        ({"id": 3, "method": "tools/call", "params": []}, types.INVALID_PARAMS),
        ({"id": 4, "method": "server/discover", "params": from_the_future}, types.UNSUPPORTED_PROTOCOL_VERSION),
    ]:
        bob.write(**request)
        refusal = types.JSONRPCError.model_validate_json(bob.server.stdout.readline())
        assert (refusal.id, refusal.error.code) == (request["id"], code)
    assert refusal.error.data == {"supported": list(MODERN_PROTOCOL_VERSIONS), "requested": "2099-01-01"}
    bob.write(id=[], method="ping")
    assert json.loads(bob.server.stdout.readline())["error"]["code"] == types.INVALID_REQUEST
    bob.write(method="notifications/cancelled", params={"requestId": {}})
    bob.write(id=5, result={})
    bob.ask("initialize", protocolVersion="2099-01-01")
    assert bob.answer()["protocolVersion"] == LATEST_HANDSHAKE_VERSION
    assert team.finish(bob.server) == (0, "", "")


def test_calls_at_once_each_get_a_whole_line_and_a_message_of_their_own(team):
    bodies = [f"{number} " + "x" * 9000 for number in range(40)]
    team.join("bob")
    batch = "".join(json.dumps({"to": "bob", "payload": body}) + "\n" for body in bodies)
    team.ok("alice", "send", "--batch", stdin=batch.encode())
    bob = Wire(team, "bob", bufsize=-1)
    for _ in bodies:
        bob.begin("receive")
    assert sorted(bob.answer()["message"] for _ in bodies) == sorted(bodies)
    assert team.finish(bob.server) == (0, "", "")
    assert not team.unread("bob")


def test_the_end_of_the_input_ends_an_ask_that_waits(team):
    team.join("alice")
    bob = Wire(team, "bob")
    bob.begin("ask", recipient="alice", message="port?", timeout=540)
    eventually(lambda: team.unread("alice"))
    assert team.finish(bob.server) == (0, "", "")
