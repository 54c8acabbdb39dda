"""The CLIs as a team, and what only some of them can do."""

import sys
import time
from datetime import datetime

import pytest

from agentmail.wake import WAKE_LINE
from tests.real_agents.clis import CLIS
from tests.real_agents.real_team import PATIENCE
from tests.real_agents.steps import Mcp, Shell
from tests.support.team import eventually

pytestmark = pytest.mark.timeout(300)


def launch_in_worktrees(real_team):
    for cli, name in {"claude": "api", "codex": "web", "gemini": "docs"}.items():
        real_team.launch(cli, name, named=False, cwd=real_team.worktrees[name])
        eventually(lambda: real_team.entry(name), f"{cli} is named after its worktree", PATIENCE)  # noqa: B023


def test_a_message_goes_round_all_three_in_their_own_worktrees(real_team):
    real_team.set_up()
    launch_in_worktrees(real_team)
    real_team.model.on("pass it round", Shell("agentmail send web leg-one"))
    real_team.model.on("leg-one", Shell(f"touch {real_team.repo}/escaped; agentmail send docs leg-two"))
    real_team.model.on("leg-two", Mcp("send", {"recipient": "api", "message": "leg-three"}))
    real_team.say("api", "pass it round")
    assert [real_team.hears(f"leg-{leg}").cli for leg in ("one", "two", "three")] == ["codex", "gemini", "claude"]
    sent = [(each["from"], each["to"]) for each in real_team.ok(None, "log", "--json").objects]
    assert sent == [("api", "web"), ("web", "docs"), ("docs", "api")]
    assert not (real_team.repo / "escaped").exists(), "Codex's sandbox was not on"
    assert real_team.call(None, "doctor").out.count("is set up") == len(CLIS)


@pytest.mark.timeout(600)
def test_a_message_passes_through_every_cli_in_turn(real_team, capsys):
    """Each is idle, and has had a prompt. The times are printed, since a test's machine may be busy."""
    real_team.set_up()
    for cli, after in zip(CLIS, [*list(CLIS)[1:], "boss"], strict=True):
        real_team.agent(cli, f"{cli}-agent")
        recipient = after if after == "boss" else f"{after}-agent"
        real_team.model.on(f"baton for {cli}.", Mcp("send", {"recipient": recipient, "message": f"baton for {after}."}))
    real_team.send("boss", f"{next(iter(CLIS))}-agent", f"baton for {next(iter(CLIS))}.")
    calls = [real_team.hears(f"baton for {cli}.") for cli in CLIS]
    eventually(lambda: real_team.unread("boss"), "it comes back", PATIENCE)
    assert [[call.cli for call in real_team.model.hearing(f"baton for {cli}.")] for cli in CLIS] == [
        [cli] for cli in CLIS
    ]
    sent = real_team.ok(None, "log", "--json").objects
    assert [each["from"] for each in sent] == ["boss", *(f"{cli}-agent" for cli in CLIS)]
    sent_at = [datetime.fromisoformat(each["timestamp"]).timestamp() for each in sent]
    offset = time.time() - time.monotonic()
    with capsys.disabled():
        times = [f"{call.cli} {call.at + offset - at:.2f} s" for call, at in zip(calls, sent_at, strict=False)]
        print("\nFrom send to the model:", ", ".join(times), file=sys.stderr)


def test_an_endless_exchange_stops_at_the_limit_and_goes_on_after_resume(real_team):
    real_team.set_up()
    (real_team.store / "config.toml").write_text("max_hops = 5\n")
    launch_in_worktrees(real_team)
    for name, after in {"api": "web", "web": "docs", "docs": "api"}.items():
        real_team.model.on(f"thanks, {name}", Shell(f"agentmail send {after} 'thanks, {after}'"))

    def stops_after(count, times):
        eventually(
            lambda: real_team.log().count("with no word from a person") == times, "the breaker trips", PATIENCE * 2
        )
        for name in real_team.worktrees:
            real_team.rests(name)
            eventually(lambda: real_team.is_idle(name))  # noqa: B023
        assert len(real_team.model.hearing("thanks")) == count
        assert sum(len(real_team.unread(name)) for name in real_team.worktrees) == 1

    real_team.send("boss", "api", "thanks, api")
    stops_after(6, 1)
    assert real_team.model.hearing("loop breaker")
    assert "agentmail resume" in real_team.run(None, "doctor").out
    real_team.ok(None, "resume")
    stops_after(12, 2)


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_in_a_plain_terminal_two_are_named_and_woken_without_keys(real_team, cli):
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
    assert "pane" not in real_team.entry(cli)


def test_a_nested_claude_takes_none_of_its_parents_mail(real_team):
    real_team.set_up()
    real_team.agent("claude", "bob", flags="--allowedTools Bash")
    nested = "AGENTMAIL_NAME=boss agentmail send bob plum-$((0+1)); claude -p inner-$((1+1)) --allowedTools Bash"
    real_team.model.on("delegate", Shell(nested))
    real_team.model.on("inner-2", Shell("agentmail receive --all; agentmail send boss from-inside"))
    real_team.say("bob", "delegate")
    assert "delegate" in real_team.hears("plum-1").whole
    assert len(real_team.model.hearing("plum-1")) == 1
    assert real_team.ok("boss", "receive", "--json").objects[0]["from"] == "claude-2"
    assert real_team.entry("claude-2") is None
    assert real_team.entry("bob")["pane"]["id"] == real_team.panes["bob"]["id"]


def test_a_name_and_its_wakes_outlast_a_rename_and_a_clear(real_team):
    real_team.set_up()
    real_team.agent("claude", "bob")
    real_team.on_pane("bob", "rename-window", "something else")
    before = real_team.entry("bob")["session"]["id"]
    real_team.type("bob", "/clear")
    real_team.on_pane("bob", "send-keys", "Enter")
    eventually(lambda: real_team.entry("bob")["session"]["id"] != before, "a new session", PATIENCE)
    real_team.send("boss", "bob", "plum-1")
    assert "You are **bob**" in real_team.hears("plum-1").whole
    assert "hello bob" not in real_team.hears("plum-1").whole


def test_a_codex_that_has_quit_is_not_woken_in_its_daemon_and_its_successor_gets_the_mail(real_team):
    real_team.set_up()
    real_team.agent("codex", "bob")
    real_team.type("bob", "/quit")
    real_team.on_pane("bob", "send-keys", "Enter")
    eventually(lambda: real_team.entry("bob")["status"] == "offline", "it is seen to have gone", PATIENCE)
    assert "bob is offline" in real_team.ok("boss", "send", "bob", "plum-1").err
    real_team.logs("its CLI has ended")
    assert not real_team.model.hearing(WAKE_LINE)
    real_team.on_pane("bob", "send-keys", "codex", "Enter")
    assert "hello bob" not in real_team.hears("plum-1").whole


@pytest.mark.parametrize("command", ["/new", "/clear"])
def test_after_a_new_conversation_in_codexs_daemon_the_visible_one_gets_the_mail(real_team, command):
    real_team.set_up()
    real_team.agent("codex", "bob")
    real_team.say("bob", "once more")
    real_team.rests("bob")
    real_team.type("bob", command)
    real_team.on_pane("bob", "send-keys", "Enter")
    if command == "/new":
        real_team.sees("bob", "Use current Git worktree")
        real_team.on_pane("bob", "send-keys", "Enter")
    eventually(lambda: "hello bob" not in real_team.screen("bob") and real_team.is_idle("bob"), seconds=PATIENCE)
    real_team.model.on("plum-1", "I have the plum.")
    real_team.send("boss", "bob", "plum-1")
    assert "hello bob" not in real_team.hears("plum-1").whole
    real_team.sees("bob", "I have the plum.")
    real_team.rests("bob")
