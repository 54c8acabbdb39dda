"""The guard, with each real CLI's own tools. The teammate is a stand-in, whose hooks are real."""

import json

import pytest

from tests.real_agents.clis import CLIS
from tests.real_agents.steps import Gate, Shell
from tests.support.editors import Editor, changed
from tests.support.team import eventually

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


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_lost_edit_reaches_the_model_and_its_own_revert_does_not(real_team, cli):
    team, own = real_team, real_team.repo / "own.py"
    (team.home / "tidy.sh").write_text("rm own.py\n")
    team.git("commit", "-q", "--allow-empty", "-m", "Begin")
    team.set_up()
    team.agent(cli, "bob", flags=CLIS[cli].without_dialogs)
    alice, gate = Editor(team, "alice"), Gate()
    write = CLIS[cli].write(own, "by bob\n")
    team.model.on("get to work", *write, Shell(f"sh {team.home}/tidy.sh; echo plum-$?"), *write, gate, "Done.")
    team.say("bob", "get to work")
    eventually(gate.reached.is_set, "bob has written the file again", 120)
    assert team.model.hearing("plum-0")
    assert not team.model.hearing("have vanished")
    alice.bash("sh tidy.sh", own.unlink)
    gate.set()  # its turn would end now, with no further tool call
    team.hears("edits in own.py have vanished")
    team.rests("bob")
    (folder,) = (team.repo / ".git" / "agentmail-copies").glob("2*/")
    team.hears(f"agentmail recover {folder}")
    team.model.on("bring it back", Shell(f"agentmail recover {folder}"))
    team.say("bob", "bring it back")
    team.hears(f"Restored {own}")
    assert own.read_text() == "by bob\n"


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_changed_signature_reaches_the_model(real_team, cli):
    team = real_team
    (team.repo / "shop.py").write_text("def total(items):\n    return sum(items)\n")
    team.git("add", "shop.py")
    team.git("commit", "-qm", "Add the shop")
    team.git("worktree", "add", "-q", team.root / "alice")
    team.set_up()
    team.agent(cli, "bob", flags=CLIS[cli].without_dialogs)
    alice = Editor(team, "alice", team.root / "alice")
    alice.write("shop.py", "def total(items, tax):\n    return sum(items) + tax\n")
    team.git("commit", "-qam", "Add the tax", cwd=alice.folder)
    team.model.on("get to work", *CLIS[cli].write(team.repo / "page.py", "print(total([1]))\n"))
    team.say("bob", "get to work")
    team.hears("def total(items, tax):")
    team.hears("def total(items):")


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
