"""What is particular to the CLIs that load a plugin."""

import json

import psutil
import pytest

from agentmail import clis
from agentmail.clis.plugins import PluginAdapter
from tests.real_agents.clis import CLIS
from tests.real_agents.real_team import PATIENCE
from tests.real_agents.steps import Gate, Mcp, Shell
from tests.support.team import eventually

pytestmark = pytest.mark.timeout(300)
WITH_PLUGINS = [name for name in CLIS if isinstance(clis.named(name), PluginAdapter)]


def bridges(real_team):
    """Return the processes that this team's plugins talk to."""
    found = psutil.process_iter(["environ", "cmdline"])
    ours = [each for each in found if (each.info["environ"] or {}).get("HOME") == str(real_team.home)]
    return [each for each in ours if {"hook", "serve"} <= set(each.info["cmdline"] or ())]


def clear(real_team, cli, name):
    real_team.rests(name)
    real_team.command_line(name, CLIS[cli].clear)
    eventually(lambda: f"hello {name}" not in real_team.screen(name) and real_team.is_idle(name), seconds=PATIENCE)


def is_woken_in_a_new_conversation(real_team, name):
    real_team.model.on(f"plum-{name}", "I have the plum.")
    real_team.send("boss", name, f"plum-{name}")
    heard = real_team.hears(f"plum-{name}").whole
    assert f"hello {name}" not in heard
    assert f"You are **{name}**" in heard
    real_team.sees(name, "I have the plum.")


@pytest.mark.parametrize("cli", WITH_PLUGINS)
def test_a_plugin_outlives_its_process_and_wakes_only_the_conversation_on_the_screen(real_team, cli):
    real_team.set_up()
    real_team.ok(None, "setup", cli, "--project")  # so that it may be loaded twice
    real_team.agent(cli, "bob", flags=CLIS[cli].trusts_the_project)
    eventually(lambda: len(bridges(real_team)) == 1, "one process serves it", PATIENCE)
    killed = bridges(real_team)
    killed[0].kill()
    if CLIS[cli].shows_notices:
        real_team.sees("bob", "agentmail failed")
    eventually(lambda: bridges(real_team) not in ([], killed), "another has started", PATIENCE)
    real_team.send("boss", "bob", "plum-1")
    assert real_team.hears("plum-1").whole.count("plum-1") == 1
    clear(real_team, cli, "bob")
    is_woken_in_a_new_conversation(real_team, "bob")
    real_team.on_pane("bob", "kill-pane")
    eventually(lambda: not bridges(real_team), "its process ends with it", PATIENCE)


@pytest.mark.parametrize("command", ["pi -p", "opencode run"])
def test_a_run_with_no_terminal_gets_the_waiting_mail_with_its_prompt_and_ends(real_team, command):
    real_team.set_up()
    real_team.join("bob")
    real_team.send("boss", "bob", "plum-1")
    real_team.window("bob", ["sh", "-c", f"{command} 'first words'; echo over-$?; cat"])
    real_team.sees("bob", "over-0")
    assert ["plum-1" in each.fresh and "first words" in each.fresh for each in real_team.model.calls] == [True]
    assert not real_team.unread("bob")


@pytest.mark.parametrize("cli", WITH_PLUGINS)
def test_with_no_pane_and_no_mailman_two_keep_their_names_and_are_woken(real_team, cli):
    real_team.set_up()
    names = [cli, f"{cli}-2"]
    for name in names:
        real_team.agent(cli, name, named=False, in_tmux=False)
    real_team.ok(None, "mailman", "--stop")
    for name in names:
        real_team.model.on(f"who is {name}?", Shell("agentmail send boss me"), f"I am {name}.")
        real_team.send("boss", name, f"who is {name}?")
        real_team.sees(name, f"I am {name}.")
    assert [each["from"] for each in real_team.ok("boss", "receive", "--all", "--json").objects] == names


def test_opencode_is_woken_with_the_agent_and_the_model_that_it_shows(real_team):
    real_team.set_up()
    path = real_team.home / ".config" / "opencode" / "opencode.json"
    rules = {"permission": {"bash": {"*": "ask", "agentmail p*": "deny"}}}
    path.write_text(json.dumps(json.loads(path.read_text()) | rules))
    real_team.launch("opencode", "bob", flags="--model mock/other")
    for words, agent in (("plum-1", "Plan"), ("plum-2", "Build"), ("plum-3", "Plan")):
        real_team.on_pane("bob", "send-keys", "Tab")
        real_team.sees("bob", f"┃  {agent} · other")
        real_team.send("boss", "bob", words)
        assert ("Plan mode ACTIVE" in real_team.hears(words).fresh) == (agent == "Plan")
        real_team.rests("bob")
        real_team.sees("bob", f"┃  {agent} · other")
    assert {each["model"] for each in real_team.model.bodies if each.get("tools")} == {"other"}
    assert "woke bob\n" not in real_team.log()

    commands = [Shell("agentmail pin denied"), Shell("agentmail send boss allowed")]
    real_team.model.on("work at length", *commands, gate := Gate())
    real_team.say("bob", "work at length")
    assert gate.reached.wait(PATIENCE)
    assert real_team.drain("boss") == ["allowed"]
    assert not real_team.ok(None, "pins", "--json").objects
    real_team.command_line("bob", "/new")
    real_team.sees("bob", "Ask anything")
    real_team.send("boss", "bob", "plum-4")
    gate.set()
    assert "work at length" not in real_team.hears("plum-4").whole


def test_a_cline_in_the_hub_keeps_its_name_and_mode_and_is_not_woken_unseen(real_team):
    real_team.set_up()
    real_team.agent("cline", "ann")
    eventually((real_team.home / ".cline/data/locks/hub/production.json").exists, "its hub starts", PATIENCE)
    real_team.agent("cline", "bob")
    assert "--cline-hub-daemon" in {word for each in bridges(real_team) for word in each.parent().cmdline()}

    earlier = bridges(real_team)
    real_team.on_pane("bob", "send-keys", "Tab")
    real_team.sees("bob", "● Plan")
    eventually(lambda: len(set(bridges(real_team)) ^ set(earlier)) == 2, "its plugin is replaced", PATIENCE)
    token = real_team.entry("bob")["session"]["token"]
    eventually((real_team.store / "locks" / f"waiter-{token}").exists, "it can be woken", PATIENCE)
    by_mcp = Mcp("send", {"recipient": "boss", "message": "by MCP"})
    real_team.model.on("plum-1", Shell("agentmail send boss 'by shell'"), by_mcp, "I have sent both.")
    real_team.send("boss", "bob", "plum-1")
    real_team.sees("bob", "I have sent both.")
    assert [each["from"] for each in real_team.ok("boss", "receive", "--all", "--json").objects] == ["bob", "bob"]
    assert "editor" not in [each["function"]["name"] for each in real_team.model.bodies[-1]["tools"]]
    assert "● Plan" in real_team.screen("bob")

    clear(real_team, "cline", "bob")
    is_woken_in_a_new_conversation(real_team, "bob")
    real_team.rests("bob")
    real_team.on_pane("bob", "kill-pane")
    eventually(lambda: len(bridges(real_team)) == 1, "the hub keeps no process for it", PATIENCE)
    eventually(lambda: real_team.entry("bob")["status"] == "offline", "it is seen to have gone", PATIENCE)


def test_a_cline_that_has_stopped_its_idle_plugin_is_typed_to(real_team):
    real_team.set_up()
    real_team.agent("cline", "bob", before="CLINE_PLUGIN_IDLE_TIMEOUT_MS=5000 ")
    eventually(lambda: not bridges(real_team), "it stops its plugin", PATIENCE)
    real_team.send("boss", "bob", "plum-1")
    assert "hello bob" in real_team.hears("plum-1").whole
    eventually(lambda: not real_team.unread("bob"), "it is read", PATIENCE)
