"""The person sees, hears and stops each real CLI, and its tasks outlive it."""

import json
import re

import psutil
import pytest

from tests.real_agents.clis import CLIS
from tests.real_agents.real_team import PATIENCE
from tests.real_agents.steps import Gate, Refusal, Shell, Tool
from tests.support.team import eventually

FIRST_THREE = ["gemini", "codex", "claude"]
pytestmark = pytest.mark.timeout(300)


def open_top(real_team):
    real_team.window("top", [*real_team.command, "top"], server="person", opener=["new-session", "-x", 80, "-y", 40])
    real_team.sees("top", "AGENT")


def shows_in_top(real_team, name, state):
    eventually(lambda: re.search(rf"{name} +{state}", real_team.screen("top")), f"{name} is {state}", PATIENCE)


def has_compacted(real_team):
    """Gemini CLI leaves no word of it on the screen, but asks its model for a snapshot."""
    return "ompacted" in real_team.screen("bob") or any(
        "<state_snapshot>" in str(each) for each in real_team.model.bodies
    )


def test_a_dialog_and_a_rate_limit_of_three_clis_show_in_top_and_notify_the_person(real_team):
    """All six share the 30 s that pass before the person is told."""
    told = real_team.root / "told"
    (config := real_team.home / ".config" / "agentmail").mkdir(parents=True)
    (config / "config.toml").write_text(f'notify_command = "cat >> {told}"\n')
    told.touch()
    real_team.set_up()
    real_team.model.on("ask first", Shell("touch approved", escalate=True))
    real_team.model.on("hit the limit", *[Refusal(429)] * 50)
    expected = {(state, f"{cli}-{state}") for cli in FIRST_THREE for state in ("blocked", "failed")}
    for state, name in sorted(expected):
        real_team.launch(name.partition("-")[0], name)
        real_team.say(name, f"{name}, {'ask first' if state == 'blocked' else 'hit the limit'}")
    open_top(real_team)
    for state, name in expected:
        shows_in_top(real_team, name, state)

    def notices():
        return [(each["event"], each["agent"]) for each in map(json.loads, told.read_text().splitlines())]

    eventually(lambda: set(notices()) == expected, "the person is told of all six", PATIENCE)
    assert len(notices()) == len(expected)


@pytest.mark.parametrize("cli", CLIS)
def test_the_person_answers_from_top_and_pauses_a_run_of_tool_calls(real_team, cli):
    real_team.set_up()
    real_team.launch(cli, "bob")
    steps = [Shell(f"agentmail send boss step-{number}") for number in range(4)]
    real_team.model.on("ask them", Shell("agentmail ask @user 'may I drop the table?'"))
    real_team.say("bob", "ask them")
    open_top(real_team)
    real_team.sees("top", "bob waits for @user")
    real_team.on_pane("top", "send-keys", "a")
    real_team.sees("top", "Answer to bob")
    real_team.on_pane("top", "send-keys", "keep plum-1", "Enter")
    assert "from the person" in real_team.hears("keep plum-1").fresh
    real_team.rests("bob")

    real_team.model.on("work at length", steps[0], gate := Gate(), *steps[1:])
    real_team.say("bob", "work at length")
    assert gate.reached.wait(PATIENCE)
    assert "bob" in real_team.ok(None, "pause", "wrong branch", "--json").objects[0]["stopping"]
    gate.set()
    shows_in_top(real_team, "bob", "paused")
    eventually(lambda: real_team.is_idle("bob"), "its turn ends", PATIENCE)
    assert real_team.drain("boss") == (["step-0", "step-1"] if CLIS[cli].hook_ends_turn else ["step-0"])
    real_team.ok(None, "resume")
    real_team.hears("The pause is over")
    if CLIS[cli].shows_notices:
        real_team.sees("bob", "mail from @user")


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_pause_holds_after_the_mcp_server_and_the_companion_were_killed(real_team, cli):
    real_team.set_up()
    real_team.launch(cli, "bob")
    step = Shell("agentmail recipients")
    real_team.model.on("work at length", step, gate := Gate(), step, Shell("agentmail send boss 'too far'"))
    real_team.say("bob", "work at length")
    assert gate.reached.wait(PATIENCE)
    assert real_team.kill_ours("mcp") + real_team.kill_ours("companion") >= 2
    assert real_team.ok(None, "pause", "--json").objects[0]["stopping"] == ["bob"]
    gate.set()
    eventually(lambda: real_team.entry("bob")["turn"]["phase"] == "paused", "it is stopped", PATIENCE)
    assert real_team.drain("boss") == []


@pytest.mark.parametrize("start", ["schedule", "session"])
def test_a_pause_stops_a_turn_that_claude_starts_by_itself(real_team, start):
    real_team.set_up()
    real_team.agent("claude", "bob", flags="-n bob --allowedTools CronCreate")
    cue = "migrate now" if start == "schedule" else "<cross-session-message"  # the lead's model sees its own words too
    real_team.model.on(cue, Shell("agentmail recipients"), Shell("agentmail send boss 'too far'"))
    if start == "schedule":
        once = {"cron": "* * * * *", "prompt": "migrate now", "recurring": False}
        real_team.model.on("set it up", Tool("CronCreate", once))
        real_team.say("bob", "set it up")
        real_team.rests("bob")
        real_team.ok(None, "pause")
    else:
        real_team.agent("claude", "lead", flags="-n lead --allowedTools SendMessage")
        real_team.ok(None, "pause")
        real_team.model.on("tell him", Tool("SendMessage", {"to": "bob", "message": "migrate now", "summary": "go"}))
        real_team.say("lead", "tell him")
    eventually(lambda: real_team.entry("bob")["turn"]["phase"] == "paused", "it is stopped", PATIENCE)
    assert real_team.drain("boss") == []


@pytest.mark.parametrize("cli", FIRST_THREE)
def test_a_task_outlives_a_compaction_and_a_kill(real_team, cli):
    real_team.set_up()
    real_team.agent(cli, "bob")
    task = real_team.send("boss", "bob", "--task", "port the parser")
    real_team.hears("still owe an answer")
    real_team.rests("bob")
    eventually(lambda: real_team.is_idle("bob"), "its turn ends", PATIENCE)
    real_team.command_line("bob", CLIS[cli].compact)
    eventually(lambda: has_compacted(real_team), "it compacts", PATIENCE)
    real_team.say("bob", "what is left?")
    assert f"Task #{task}" in real_team.hears("what is left?").fresh
    real_team.rests("bob")

    psutil.Process(real_team.entry("bob")["session"]["holders"][0][0]).kill()
    eventually(lambda: real_team.unread("boss"), "the sender is told", PATIENCE)
    assert task in real_team.drain("boss")[0]
    real_team.launch(cli, "successor", named=False, before="AGENTMAIL_NAME=bob ")
    real_team.say("successor", "carry on")
    assert f"Task #{task}" in real_team.hears("carry on").whole
