"""What must hold for Claude Code, Codex and Gemini CLI alike."""

import pytest

from agentmail.mail.onboarding import MAIL_HEADING, WAKE_LINE
from tests.real_agents.crew import PATIENCE
from tests.real_agents.model import Gate, Mcp, Shell
from tests.support.team import eventually

pytestmark = [pytest.mark.parametrize("cli", ["gemini", "codex", "claude"]), pytest.mark.timeout(300)]


def times_heard(crew, name, words):
    """In the whole conversation, after one more turn has flushed out anything that was still to come."""
    crew.rests(name)
    crew.say(name, f"and that is all for {len(crew.model.calls)} calls")
    return crew.model.calls[-1].whole.count(words)


def in_a_long_turn(crew, name, *steps):
    crew.model.on("work at length", Shell("agentmail recipients"), gate := Gate(), *steps)
    crew.say(name, "work at length")
    assert gate.reached.wait(PATIENCE)
    return gate


def test_mail_sent_during_a_turn_arrives_after_an_esc(crew, cli):
    crew.set_up()
    crew.agent(cli, "bob")
    in_a_long_turn(crew, "bob")
    crew.send("boss", "bob", "plum-1")
    crew.on_pane("bob", "send-keys", "Escape")
    crew.hears("plum-1")
    assert times_heard(crew, "bob", "plum-1") == 1


def test_an_idle_agent_gets_its_mail_once_in_the_first_call_after_the_wake(crew, cli):
    crew.set_up()
    crew.launch(cli, "bob")
    for words in ("plum-1", "plum-2"):  # before its first prompt, and after
        calls = len(crew.model.calls)
        crew.send("boss", "bob", words)
        assert crew.hears(words) is crew.model.calls[calls] and MAIL_HEADING in crew.model.calls[calls].fresh
        crew.rests("bob")
    assert times_heard(crew, "bob", "plum-") == 2 and len(crew.model.calls) == 3 and not crew.unread("bob")
    assert "You are **bob**" in crew.model.calls[-1].whole
    typed, keyless = crew.log().count("woke bob\n"), crew.log().count("woke bob without keys")
    assert (typed, keyless) == {"claude": (0, 2), "codex": (1, 1), "gemini": (2, 0)}[cli]


def test_without_hooks_the_line_is_typed_and_never_over_a_person(crew, cli):
    crew.launch(cli, "bob")
    assert crew.call("bob", "mailman", "--daemon").code == 0
    crew.type("bob", "half a thought")
    crew.send("boss", "bob", "plum-1")
    crew.logs("holding the wake of bob: its input is not empty")
    assert "half a thought" in crew.screen("bob") and WAKE_LINE not in crew.screen("bob") and not crew.model.calls
    crew.model.on("half a thought", Shell("touch approved", escalate=True))
    crew.on_pane("bob", "send-keys", "Enter")
    crew.logs("holding the wake of bob: a dialog")
    crew.sees("bob", "1. ")
    assert not (crew.repo / "approved").exists() and len(crew.model.calls) == 1
    crew.approve("bob", crew.repo / "approved")
    crew.hears(WAKE_LINE)
    assert not crew.model.hearing("plum-1")


def test_mail_sent_during_a_turn_arrives_when_it_ends_and_urgent_mail_between_two_tool_calls(crew, cli):
    crew.set_up()
    crew.agent(cli, "bob")
    gate = in_a_long_turn(crew, "bob", Shell("agentmail recipients"), Shell("agentmail recipients --json"), "Over.")
    calls = len(crew.model.calls)
    crew.send("boss", "bob", "plum-plain")
    crew.send("boss", "bob", "plum-urgent", "--urgent")
    crew.logs("not waking bob: its status is work")
    gate.set()
    crew.hears("plum-plain")
    news = [("plum-urgent" in call.fresh, "plum-plain" in call.fresh) for call in crew.model.calls[calls:]]
    assert news == [(True, False), (False, False), (False, True)]
    assert times_heard(crew, "bob", "plum-") == 2 and "woke" not in crew.log()


def test_a_draft_is_left_as_it_is_and_a_dialog_is_left_open(crew, cli):
    crew.set_up()
    crew.agent(cli, "bob")
    crew.type("bob", "half a thought")
    crew.send("boss", "bob", "plum-1")
    if cli == "gemini":
        crew.logs("holding the wake of bob: its input is not empty")
    else:  # no key is needed, so the draft is no obstacle
        crew.hears("plum-1")
        crew.rests("bob")
    eventually(lambda: crew.reading("bob").reason == "its input is not empty")
    assert not crew.model.hearing("half a")
    crew.model.on("half a thought", Shell("touch approved", escalate=True))
    crew.on_pane("bob", "send-keys", "Enter")
    assert "half a thought" in crew.hears("half a").fresh.splitlines()
    eventually(lambda: "dialog" in crew.reading("bob").reason, "a dialog opens", PATIENCE)
    calls = len(crew.model.calls)
    crew.send("boss", "bob", "plum-2", "--urgent")
    crew.logs("not waking bob: its status is work")
    assert "dialog" in crew.reading("bob").reason and len(crew.model.calls) == calls
    assert not (crew.repo / "approved").exists()
    crew.approve("bob", crew.repo / "approved")
    crew.hears("plum-2")
    assert times_heard(crew, "bob", "plum-") == 2


def test_two_in_one_folder_each_send_under_their_own_name_by_shell_and_by_mcp(crew, cli):
    crew.set_up()
    for name in ("ann", "bob"):
        crew.launch(cli, name)
    for name in ("bob", "ann"):
        by_mcp = Mcp("send", {"recipient": "boss", "message": f"{name} by MCP"})
        crew.model.on(f"report, {name}", Shell(f"agentmail send boss '{name} by shell'"), by_mcp)
        crew.say(name, f"report, {name}")
    eventually(lambda: len(crew.unread("boss")) == 4, "four messages, with no dialog on the way", PATIENCE)
    got = {(each["from"], each["payload"]) for each in crew.ok("boss", "receive", "--all", "--json").objects}
    assert got == {(name, f"{name} by {way}") for name in ("ann", "bob") for way in ("shell", "MCP")}
