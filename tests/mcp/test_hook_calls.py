"""Hooks that are calls to the MCP server."""

import json
import threading

import pytest

from agentmail.errors import AgentmailError
from agentmail.guard import notices
from agentmail.mcp import hook
from tests.support.clis import Cli, recorded
from tests.support.team import unix_only
from tests.support.wire import Wire

SETTINGS = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json"}
pytestmark = unix_only


def handlers(team, cli, event):
    groups = json.loads((team.home / SETTINGS[cli]).read_text())["hooks"][event]
    return [handler for group in groups for handler in group["hooks"]]


def at_work(team, name):
    cli = Cli(team, name, "bob")
    cli.hook("start")
    cli.hook("prompt")
    return cli


def call_after_a_tool(team, cli, **fields):
    """Fill in the template that `setup` writes, as the CLI does."""
    team.ok(None, "setup", cli.name)
    (handler,) = handlers(team, cli.name, "PostToolUse")
    event = recorded(cli.name, "tool", session_id=cli.session, cwd=str(cli.cwd)) | fields
    return {name: event.get(name, "") for name in handler["input"]} | {"cli": handler["input"]["cli"]}


def test_mail_comes_in_the_calls_answer_and_is_read_only_at_the_next_event(team, no_mailman_starts):
    cli, client = at_work(team, "claude"), Wire(team, None)
    arguments = call_after_a_tool(team, cli)
    assert client.call("hook", **arguments) == {}
    team.send("alice", "bob", "--urgent", "stop that")
    assert "> stop that" in client.call("hook", **arguments)["hookSpecificOutput"]["additionalContext"]
    assert client.call("hook", **arguments) == {}  # the same handler, from a second settings file
    assert team.unread("bob")
    client.call("hook", **arguments | {"tool_use_id": "next"})
    assert not team.unread("bob")
    assert "takes a CLI's event" in client.call("hook", cli="other")


@pytest.mark.parametrize("name", SETTINGS)
def test_a_call_ends_early_only_while_it_has_no_work(team, store, no_mailman_starts, name):
    cli = at_work(team, name)
    arguments = call_after_a_tool(team, cli)
    token = team.entry("bob")["session"]["token"]
    causes = {
        "mail": (lambda: team.send("alice", "bob", "hi"), lambda: team.drain("bob")),
        "a pause": (lambda: team.ok(None, "pause"), lambda: (team.ok(None, "resume"), team.drain("bob"))),
        "a notice": (lambda: notices.leave(store, token, "look"), lambda: None),
        "a rest": (lambda: cli.hook("stop"), lambda: None),
    }
    assert not hook.has_nothing_to_do(arguments)  # the server has yet to sign
    for cause, (begin, end) in causes.items():
        hook.answer(store, arguments, {"threadId": cli.session}, threading.Event())
        assert hook.has_nothing_to_do(arguments), f"before {cause}"
        begin()
        assert not hook.has_nothing_to_do(arguments), cause
        end()
    hook.answer(store, arguments, {"threadId": cli.session}, threading.Event())
    assert hook.has_nothing_to_do(arguments)
    assert not hook.has_nothing_to_do(arguments | {"tool_name": {"claude": "Edit", "codex": "apply_patch"}[name]})
    assert not hook.has_nothing_to_do(arguments | {"hook_event_name": "PreToolUse", "tool_input": {"command": "git"}})


def test_the_death_of_the_server_is_told_until_another_goes_on_taking_calls(team, store, clock, no_mailman_starts):
    cli, client = at_work(team, "claude"), Wire(team, None)
    arguments = call_after_a_tool(team, cli)
    client.call("hook", **arguments)
    client.server.kill()
    client.server.wait()
    assert "bob has lost its MCP server" in team.ok("alice", "send", "bob", "--urgent", "hi").err
    assert "bob has lost its MCP server" in team.call(None, "doctor").out
    assert "bob" in team.ok(None, "pause", "--json").objects[0]["unstoppable"]

    def is_lost_after(call_id):
        hook.answer(store, arguments | {"tool_use_id": call_id}, {}, threading.Event())
        return "lost its MCP server" in team.call(None, "doctor").out

    assert is_lost_after("first")
    assert is_lost_after("beside the first")
    clock.advance(5)
    assert is_lost_after("first")
    assert not is_lost_after("later")


def test_an_agent_in_a_repository_with_no_store_is_told_of_setup(team):
    assert "run `agentmail setup` here" in Cli(team, "claude").run("send", "bob", "hi").err


def test_a_subagent_of_codex_is_told_by_its_thread_and_takes_no_mail(team, store, no_mailman_starts):
    cli = at_work(team, "codex")
    team.send("alice", "bob", "--urgent", "stop that")
    arguments = call_after_a_tool(team, cli)
    assert hook.answer(store, arguments, {"threadId": "another"}, threading.Event()) == {}
    assert "stop that" in str(hook.answer(store, arguments, {"threadId": cli.session}, threading.Event()))


def test_a_cancelled_call_hands_nothing_over(team, store, no_mailman_starts):
    cli = at_work(team, "claude")
    team.send("alice", "bob", "--urgent", "stop that")
    (cancelled := threading.Event()).set()
    with pytest.raises(AgentmailError, match="stopped waiting"):
        hook.answer(store, call_after_a_tool(team, cli), {}, cancelled)
    assert "> stop that" in cli.context("tool")


@pytest.mark.parametrize("cli", SETTINGS)
def test_setup_swaps_calls_and_commands_and_leaves_the_users_own_calls(team, cli):
    own = {"type": "mcp_tool", "server": "agentmail", "tool": "send"}
    (path := team.home / SETTINGS[cli]).parent.mkdir()
    path.write_text(json.dumps({"hooks": {"PostToolUse": [{"hooks": [own]}]}}))
    (config := team.home / ".config" / "agentmail" / "config.toml").parent.mkdir(parents=True)
    for setting, kind in (("true", "command"), ("false", "mcp_tool"), ('"True"', "command")):
        config.write_text(f"command_hooks = {setting}")
        team.ok(None, "setup", cli)
        theirs, ours = handlers(team, cli, "PostToolUse")
        assert (theirs, ours["type"]) == (own, kind)
    config.write_text("command_hooks = 2")
    assert "must be true or false" in team.call(None, "setup", cli).err


@pytest.mark.parametrize("cli", SETTINGS)
def test_doctor_names_the_fallback_where_the_server_is_turned_off(team, cli):
    (team.home / ".codex").mkdir()
    (team.home / ".codex" / "config.toml").write_text("[mcp_servers.agentmail]\nenabled = false\n")
    disabled = {str(team.repo): {"disabledMcpServers": ["agentmail"]}}
    (team.home / ".claude.json").write_text(json.dumps({"projects": disabled}))
    team.ok(None, "setup", cli)
    assert "command_hooks = true" in team.call(None, "doctor").out
