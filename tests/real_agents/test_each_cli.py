"""What must hold for every CLI alike."""

import pytest

from agentmail.wake import MAIL_HEADING, WAKE_LINE
from tests.real_agents.clis import CLIS
from tests.real_agents.real_team import PATIENCE
from tests.real_agents.steps import Gate, Mcp, Shell
from tests.support.team import eventually

pytestmark = [pytest.mark.parametrize("cli", CLIS), pytest.mark.timeout(300)]


def times_heard(real_team, name, words):
    """In the whole conversation, after one more turn has flushed out anything that was still to come."""
    real_team.rests(name)
    real_team.say(name, f"and that is all for {len(real_team.model.calls)} calls")
    return real_team.model.calls[-1].whole.count(words)


def in_a_long_turn(real_team, name, *steps):
    real_team.model.on("work at length", Shell("agentmail recipients"), gate := Gate(), *steps)
    real_team.say(name, "work at length")
    assert gate.reached.wait(PATIENCE)
    return gate


def test_mail_sent_during_a_turn_arrives_after_an_esc(real_team, cli):
    real_team.set_up()
    real_team.agent(cli, "bob")
    in_a_long_turn(real_team, "bob")
    real_team.send("boss", "bob", "plum-1")
    real_team.interrupt("bob")
    real_team.hears("plum-1")
    assert times_heard(real_team, "bob", "plum-1") == 1


def test_an_idle_agent_gets_its_mail_once_in_the_first_call_after_the_wake(real_team, cli):
    real_team.set_up()
    real_team.launch(cli, "bob")
    for words in ("plum-1", "plum-2"):  # before its first prompt, and after
        calls = len(real_team.model.calls)
        real_team.send("boss", "bob", words)
        assert real_team.hears(words) is real_team.model.calls[calls]
        assert MAIL_HEADING in real_team.model.calls[calls].fresh
        real_team.rests("bob")
    assert times_heard(real_team, "bob", "plum-") == 2
    assert len(real_team.model.calls) == 3
    assert not real_team.unread("bob")
    assert "You are **bob**" in real_team.model.calls[-1].whole
    typed, keyless = real_team.log().count("woke bob\n"), real_team.log().count("woke bob without keys")
    assert (typed, keyless) == CLIS[cli].wakes


def test_without_hooks_the_line_is_typed_and_never_over_a_person(real_team, cli):
    real_team.launch(cli, "bob")
    assert real_team.call("bob", "mailman", "--daemon").code == 0
    real_team.type("bob", "half a thought")
    real_team.send("boss", "bob", "plum-1")
    real_team.logs("holding the wake of bob: its input is not empty")
    assert "half a thought" in real_team.screen("bob")
    assert WAKE_LINE not in real_team.screen("bob")
    assert not real_team.model.calls
    real_team.model.on("half a thought", Shell("touch approved", escalate=True))
    real_team.on_pane("bob", "send-keys", "Enter")
    real_team.logs("holding the wake of bob: a dialog")
    real_team.sees("bob", CLIS[cli].dialog)
    assert not (real_team.repo / "approved").exists()
    assert len(real_team.model.calls) == 1
    real_team.approve("bob", real_team.repo / "approved")
    real_team.hears(WAKE_LINE)
    assert not real_team.model.hearing("plum-1")


def test_mail_sent_during_a_turn_arrives_when_it_ends_and_urgent_mail_between_two_tool_calls(real_team, cli):
    real_team.set_up()
    real_team.agent(cli, "bob")
    gate = in_a_long_turn(
        real_team, "bob", Shell("agentmail recipients"), Shell("agentmail recipients --json"), "Over."
    )
    calls = len(real_team.model.calls)
    real_team.send("boss", "bob", "plum-plain")
    real_team.send("boss", "bob", "plum-urgent", "--urgent")
    real_team.logs("not waking bob: its status is work")
    gate.set()
    real_team.hears("plum-plain")
    news = [("plum-urgent" in call.fresh, "plum-plain" in call.fresh) for call in real_team.model.calls[calls:]]
    early = CLIS[cli].hears_between_tools
    assert news == [(early, False), (False, False), (not early, True)]
    assert times_heard(real_team, "bob", "plum-") == 2
    assert "woke" not in real_team.log()


def test_a_draft_is_left_as_it_is_and_a_dialog_is_left_open(real_team, cli):
    real_team.set_up()
    real_team.agent(cli, "bob")
    real_team.type("bob", "half a thought")
    real_team.send("boss", "bob", "plum-1")
    if CLIS[cli].wakes == (2, 0):
        real_team.logs("holding the wake of bob: its input is not empty")
    else:  # no key is needed, so the draft is no obstacle
        real_team.hears("plum-1")
        real_team.rests("bob")
    eventually(lambda: real_team.reading("bob").reason == "its input is not empty")
    assert not real_team.model.hearing("half a")
    real_team.model.on("half a thought", Shell("touch approved", escalate=True))
    real_team.on_pane("bob", "send-keys", "Enter")
    assert "half a thought" in real_team.hears("half a").fresh.splitlines()
    eventually(lambda: "dialog" in real_team.reading("bob").reason, "a dialog opens", PATIENCE)
    calls = len(real_team.model.calls)
    real_team.send("boss", "bob", "plum-2", "--urgent")
    real_team.logs("not waking bob: its status is work")
    eventually(lambda: "dialog" in real_team.reading("bob").reason, "the dialog is still open")
    assert len(real_team.model.calls) == calls
    assert not (real_team.repo / "approved").exists()
    real_team.approve("bob", real_team.repo / "approved")
    real_team.hears("plum-2")
    assert times_heard(real_team, "bob", "plum-") == 2


def test_two_in_one_folder_each_send_under_their_own_name_by_shell_and_by_mcp(real_team, cli):
    real_team.set_up()
    for name in ("ann", "bob"):
        real_team.launch(cli, name)
    for name in ("bob", "ann"):
        by_mcp = Mcp("send", {"recipient": "boss", "message": f"{name} by MCP"})
        real_team.model.on(f"report, {name}", Shell(f"agentmail send boss '{name} by shell'"), by_mcp)
        real_team.say(name, f"report, {name}")
    eventually(lambda: len(real_team.unread("boss")) == 4, "four messages, with no dialog on the way", PATIENCE)
    got = {(each["from"], each["payload"]) for each in real_team.ok("boss", "receive", "--all", "--json").objects}
    assert got == {(name, f"{name} by {way}") for name in ("ann", "bob") for way in ("shell", "MCP")}
