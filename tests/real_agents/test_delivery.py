"""The ways in which each real CLI can come between mail and its model."""

import os
import re
import time
from pathlib import Path

import pytest

from tests.real_agents.clis import CLIS
from tests.real_agents.real_team import PATIENCE
from tests.real_agents.steps import Gate, Mcp, Refusal, Shell, Tool
from tests.support.team import eventually


def test_codex_is_shown_whole_all_that_is_marked_read(real_team):
    real_team.set_up()
    real_team.agent("codex", "bob")
    real_team.ok(None, "mailman", "--stop")
    (real_team.store / "config.toml").write_text('wake = "off"')
    bodies = ["y" * 84_000, *(f"plum-{number} " + "x" * 7000 + f" end-{number}" for number in range(12))]
    for body in bodies:
        real_team.send("boss", "bob", body)
    real_team.model.on("fetch it", Mcp("receive", {}), Shell("agentmail receive --all"))
    real_team.say("bob", "fetch it")
    eventually(lambda: not real_team.unread("bob"), "all is read", PATIENCE)
    heard = real_team.model.calls[-1].whole
    assert Path(re.search(r"in the file ([^\s\"\\]+)", heard)[1]).read_text() == bodies[0]
    assert [body[:8] for body in bodies[1:] if body not in heard] == []


def test_an_ask_that_codex_has_left_in_the_background_takes_no_reply(real_team):
    real_team.set_up()
    real_team.agent("codex", "bob")
    real_team.model.on("find out", Shell("agentmail ask boss 'which port?'"), "I will wait.")
    real_team.say("bob", "find out")
    real_team.sees("bob", "I will wait.")
    real_team.rests("bob")
    question = real_team.ok("boss", "receive", "--json").objects[0]["id"]
    real_team.ok("boss", "reply", question, "plum-8080")
    assert real_team.hears("plum-8080").cli == "codex"


@pytest.mark.parametrize("cli", CLIS)
def test_mail_outlasts_an_api_error_with_no_help_from_a_person(real_team, cli):
    real_team.set_up()
    real_team.agent(cli, "bob")
    answer = real_team.model.answer
    real_team.model.answer = lambda call: Refusal(400)
    real_team.send("boss", "bob", "plum-1")
    if CLIS[cli].repeats_a_failed_wake:
        real_team.sees("bob", "Refused by the mock")
    else:
        real_team.logs("did not get its mail")
    assert real_team.unread("bob")
    real_team.model.answer = answer
    eventually(lambda: not real_team.unread("bob"), "it is read", PATIENCE)
    assert "plum-1" in real_team.model.calls[-1].whole


def test_claude_at_a_dialog_outside_tmux_is_not_woken(real_team):
    real_team.set_up()
    real_team.agent("claude", "claude", named=False, in_tmux=False)
    real_team.model.on("make it", Shell("touch approved"))
    real_team.say("claude", "make it")
    real_team.sees("claude", "Do you want to proceed?")
    time.sleep(2)
    os.utime(real_team.entry("claude")["session"]["transcript"], (0, time.time() - 600))
    real_team.send("boss", "claude", "plum-1")
    time.sleep(3)
    assert real_team.entry("claude")["status"] == "work"
    assert "woke" not in real_team.log()


def test_gemini_is_briefed_again_after_compress(real_team):
    real_team.set_up()
    real_team.agent("gemini", "bob")
    real_team.command_line("bob", "/compress")
    eventually(lambda: real_team.entry("bob")["turn"]["briefing"] == "none", "it is noticed", PATIENCE)
    real_team.say("bob", "and now")
    assert "You are **bob**" in real_team.hears("and now").fresh


@pytest.mark.parametrize("cli", ["claude", "codex", "gemini"])
def test_a_typed_wake_works_with_a_client_attached_to_a_tmux_that_tells_its_colours(real_team, cli):
    real_team.set_up()
    if cli != "codex":  # Codex with no daemon is typed to by itself
        (real_team.store / "config.toml").write_text('wake = "type"')
    real_team.window("first", opener=["new-session", "-x", 110, "-y", 36])
    real_team.tmux("set", "-g", "window-style", "fg=#dddddd,bg=#000000")
    attach = f"env -u TMUX tmux -S {real_team.root / 'main.socket'} attach"
    real_team.window("client", ["sh", "-c", attach], server="outer", opener=["new-session", "-x", 110, "-y", 37])
    eventually(lambda: real_team.tmux("list-clients"), "a client is attached")
    real_team.agent(cli, "bob", flags="--no-daemon" if cli == "codex" else "")
    real_team.send("boss", "bob", "plum-1")
    real_team.hears("plum-1")
    real_team.logs("woke bob\n")


def test_a_subagent_of_codex_is_handed_no_mail(real_team):
    real_team.set_up()
    real_team.agent("codex", "bob")
    real_team.model.on("delegate", Tool("multi_agent_v1.spawn_agent", {"message": "look round"}), parent := Gate())
    real_team.model.on("look round", child := Gate(), Shell("echo looked-$?"))
    answer = real_team.model.answer
    # The model's plans go by the whole conversation, and the agent's own holds both cues.
    real_team.model.answer = lambda call: answer(call._replace(whole="delegate") if "hello bob" in call.whole else call)
    real_team.say("bob", "delegate")
    assert parent.reached.wait(PATIENCE)
    assert child.reached.wait(PATIENCE)
    real_team.send("boss", "bob", "--urgent", "plum-1")
    child.set()
    assert "plum-1" not in real_team.hears("looked-0").whole
    parent.set()
    assert real_team.hears("plum-1").whole == "delegate"
    assert "Hook failed" not in real_team.screen("bob")


@pytest.mark.parametrize("cli", ["claude", "codex", "gemini"])
def test_the_pins_come_again_after_a_clear(real_team, cli):
    real_team.set_up()
    real_team.ok("boss", "pin", "tabs-plum")
    real_team.agent(cli, "bob")
    real_team.command_line("bob", "/clear")
    real_team.say("bob", "and now")
    assert "hello bob" not in real_team.hears("and now").whole
    assert "tabs-plum" in real_team.hears("and now").whole


def test_codex_shows_as_failed_between_the_tries_that_mail_starts(real_team):
    real_team.set_up()
    real_team.agent("codex", "bob")
    real_team.model.answer = lambda call: Refusal(429)
    real_team.send("boss", "bob", "plum-1")
    eventually(lambda: real_team.entry("bob")["turn"]["misses"] >= 2, "it is woken again and again", PATIENCE)

    def shown():
        row = next(each for each in real_team.ok("boss", "recipients", "--json").objects if each["name"] == "bob")
        return row["status"], row["state"], row["detail"]

    eventually(lambda: shown() == ("ready", "failed", "an API error (429)"), "the error is named", PATIENCE)


def test_kimi_is_not_hung_by_mail_that_comes_during_a_clear(real_team):
    real_team.set_up()
    real_team.agent("kimi", "bob")
    for number in range(3):
        real_team.type("bob", "/clear")
        real_team.send("boss", "bob", f"plum-{number}", "--urgent")
        time.sleep(0.95 + number * 0.05)  # the mailman looks at a held pane once a second
        real_team.on_pane("bob", "send-keys", "Enter")
        real_team.hears(f"plum-{number}")
        real_team.rests("bob")
        real_team.in_time(lambda: real_team.is_idle("bob"), "its turn ends")
