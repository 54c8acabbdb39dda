"""The three as a team, and what only some of them can do."""

import pytest

from agentmail.mail.onboarding import WAKE_LINE
from tests.real_agents.crew import PATIENCE
from tests.real_agents.model import Mcp, Shell
from tests.support.team import eventually

pytestmark = pytest.mark.timeout(300)


def launch_in_worktrees(crew):
    for cli, name in {"claude": "api", "codex": "web", "gemini": "docs"}.items():
        crew.launch(cli, name, named=False, cwd=crew.worktrees[name])
        eventually(lambda: crew.entry(name), f"{cli} is named after its worktree", PATIENCE)  # noqa: B023


def test_a_message_goes_round_all_three_in_their_own_worktrees(crew):
    crew.set_up()
    launch_in_worktrees(crew)
    crew.model.on("pass it round", Shell("agentmail send web leg-one"))
    crew.model.on("leg-one", Shell(f"touch {crew.repo}/escaped; agentmail send docs leg-two"))
    crew.model.on("leg-two", Mcp("send", {"recipient": "api", "message": "leg-three"}))
    crew.say("api", "pass it round")
    assert [crew.hears(f"leg-{leg}").cli for leg in ("one", "two", "three")] == ["codex", "gemini", "claude"]
    sent = [(each["from"], each["to"]) for each in crew.ok(None, "log", "--json").objects]
    assert sent == [("api", "web"), ("web", "docs"), ("docs", "api")]
    assert not (crew.repo / "escaped").exists(), "Codex's sandbox was not on"
    assert crew.call(None, "doctor").out.count("is set up") == 3


def test_an_endless_exchange_stops_at_the_limit_and_goes_on_after_resume(crew):
    crew.set_up()
    (crew.store / "config.toml").write_text("max_hops = 5\n")
    launch_in_worktrees(crew)
    for name, after in {"api": "web", "web": "docs", "docs": "api"}.items():
        crew.model.on(f"thanks, {name}", Shell(f"agentmail send {after} 'thanks, {after}'"))

    def stops_after(count, times):
        eventually(lambda: crew.log().count("with no word from a person") == times, "the breaker trips", PATIENCE * 2)
        for name in crew.worktrees:
            crew.rests(name)
            eventually(lambda: crew.is_idle(name))  # noqa: B023
        assert len(crew.model.hearing("thanks")) == count
        assert sum(len(crew.unread(name)) for name in crew.worktrees) == 1

    crew.send("boss", "api", "thanks, api")
    stops_after(6, 1)
    assert crew.model.hearing("wakes nobody") and "agentmail resume" in crew.run(None, "doctor").out
    crew.ok(None, "resume")
    stops_after(12, 2)


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_in_a_plain_terminal_two_are_named_and_woken_without_keys(crew, cli):
    crew.set_up()
    names = [cli, f"{cli}-2"]
    for name in names:
        crew.agent(cli, name, named=False, in_tmux=False)
    crew.ok(None, "mailman", "--stop")
    for name in names:
        crew.model.on(f"who is {name}?", Shell("agentmail send boss me"), f"I am {name}.")
        crew.send("boss", name, f"who is {name}?")
        crew.sees(name, f"I am {name}.")
    assert [each["from"] for each in crew.ok("boss", "receive", "--all", "--json").objects] == names
    assert "pane" not in crew.entry(cli)


def test_a_nested_claude_takes_none_of_its_parents_mail(crew):
    crew.set_up()
    crew.agent("claude", "bob", flags="--allowedTools Bash")
    nested = "AGENTMAIL_NAME=boss agentmail send bob plum-$((0+1)); claude -p inner-$((1+1)) --allowedTools Bash"
    crew.model.on("delegate", Shell(nested))
    crew.model.on("inner-2", Shell("agentmail receive --all; agentmail send boss from-inside"))
    crew.say("bob", "delegate")
    assert "delegate" in crew.hears("plum-1").whole and len(crew.model.hearing("plum-1")) == 1
    assert crew.ok("boss", "receive", "--json").objects[0]["from"] == "claude-2"
    assert crew.entry("claude-2") is None and crew.entry("bob")["pane"]["id"] == crew.panes["bob"]["id"]


def test_a_name_and_its_wakes_outlast_a_rename_and_a_clear(crew):
    crew.set_up()
    crew.agent("claude", "bob")
    crew.on_pane("bob", "rename-window", "something else")
    before = crew.entry("bob")["session"]["id"]
    crew.type("bob", "/clear")
    crew.on_pane("bob", "send-keys", "Enter")
    eventually(lambda: crew.entry("bob")["session"]["id"] != before, "a new session", PATIENCE)
    crew.send("boss", "bob", "plum-1")
    assert "You are **bob**" in crew.hears("plum-1").whole and "hello bob" not in crew.hears("plum-1").whole


def test_a_codex_that_has_quit_is_not_woken_in_its_daemon_and_its_successor_gets_the_mail(crew):
    crew.set_up()
    crew.agent("codex", "bob")
    crew.type("bob", "/quit")
    crew.on_pane("bob", "send-keys", "Enter")
    eventually(lambda: crew.entry("bob")["status"] == "offline", "it is seen to have gone", PATIENCE)
    assert "bob is offline" in crew.ok("boss", "send", "bob", "plum-1").err
    crew.logs("its CLI has ended")
    assert not crew.model.hearing(WAKE_LINE)
    crew.on_pane("bob", "send-keys", "codex", "Enter")
    assert "hello bob" not in crew.hears("plum-1").whole
