"""The guard, with each real CLI's own tools. The teammate is a stand-in, whose hooks are real."""

import json

import pytest

from tests.real_agents.clis import CLIS
from tests.real_agents.steps import Shell
from tests.support.editors import Editor, changed

pytestmark = pytest.mark.timeout(300)


@pytest.mark.parametrize("cli", CLIS)
def test_an_edit_and_a_stash_are_refused_and_the_model_reads_why(real_team, cli):
    team, cart, own = real_team, real_team.repo / "cart.py", real_team.repo / "own.py"
    cart.write_text("committed")
    team.git("add", "cart.py")
    team.git("commit", "-qm", "Add the cart")
    team.set_up()
    team.agent(cli, "bob", flags=CLIS[cli].without_dialogs)  # nothing but the guard can stop a tool
    team.ok("lead", "reserve", "planned.py", "--reason", "plum-1")
    alice = Editor(team, "alice")
    alice.write("cart.py")
    steps = [step for path in (team.repo / "planned.py", cart, own) for step in CLIS[cli].write(path, "by bob\n")]
    stashes = [Shell("cd sub && git stash"), Shell("sh -c 'git stash'")]
    team.model.on("get to work", *steps, *stashes)
    team.say("bob", "get to work")
    team.hears("plum-1")
    team.hears("alice (at work) has uncommitted edits in cart.py")
    team.hears("would stash the uncommitted edits of alice")
    team.rests("bob")
    assert len(team.model.hearing("would stash")) == 2
    assert cart.read_text() == changed(3, "alice")
    assert not (team.repo / "planned.py").exists()
    assert "bob" in alice.write("own.py").refusal
    team.model.on("insist", Shell("sh -c 'git stash'"))
    team.say("bob", "insist")
    if not CLIS[cli].hears_between_tools:
        team.hears("Saved working directory")
        team.say("bob", "any news?")
    team.hears("A copy from before it is in")
    team.rests("bob")
    assert cart.read_text() == "committed"


def test_claude_code_starts_no_hook_before_a_command_that_does_not_name_git(real_team):
    real_team.set_up()
    path, seen = real_team.home / ".claude" / "settings.json", real_team.root / "seen"
    settings = json.loads(path.read_text())
    group = next(each for each in settings["hooks"]["PreToolUse"] if each["matcher"] == "Bash")
    group["hooks"] = [{"type": "command", "command": f"cat >> {seen}", "if": group["hooks"][0]["if"]}]
    path.write_text(json.dumps(settings))
    real_team.launch("claude", "bob", flags=CLIS["claude"].without_dialogs)
    real_team.model.on(
        "get to work", Shell("ls sub | wc -l"), Shell("A=1 /usr/bin/git -C sub status"), Shell("echo plum-$?")
    )
    real_team.say("bob", "get to work")
    real_team.hears("plum-0")
    assert "git -C sub status" in seen.read_text()
    assert "wc -l" not in seen.read_text()
