"""Shell commands that would take a teammate's work."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentmail.guard import commands, shell, threats
from agentmail.guard.verdict import Actor
from tests.support.editors import Use, changed
from tests.support.team import unix_only

pytestmark = unix_only

COMMIT = '"$(cat <<\'EOF\'\nIt\'s "done" (at last)\n\ngit reset --hard\nEOF\n)"'
TAKES_THE_CART = [
    "git stash",
    "git stash push -m 'my work'",
    "git stash save wip",
    "git fetch && git reset --hard origin/main 2>&1 | tail -1",
    "git checkout -- .",
    "git checkout HEAD cart.py",
    "git checkout cart.py",
    "git checkout -f other",
    "git switch --discard-changes other",
    "git restore -s HEAD -- '*.py'",
    "git restore {cart,tax}.py",
    "git rm -rf .",
    "git add -A",
    "git add *.py",
    f"git commit -qam {COMMIT}",
    "cd sub; git add -u",
    "cd sub\ngit restore ../cart.py",
    "(cd sub && ls); git add .",
    "pushd sub; popd; git add .",
    "git -C sub --no-pager -c a=b checkout :/",
    'cd "$(git rev-parse --show-toplevel)" && git add .',
    "A=1 timeout 5 /usr/bin/git stash",
    "if true; then git \\\n stash; fi",
    "bash -lc 'git stash'",
    'eval "git stash"',
    'echo "$(git stash)"',
    "git diff --name-only | xargs git restore",
    'git checkout -- "$file"',
]
SPARES_IT = [
    "git stash list",
    "git stash pop",
    "git stash push -- tax.py",
    "git stash --staged",
    "git stash --help",
    "git reset HEAD~1",
    "git checkout other",
    "git checkout -b cart.py",
    "git checkout $branch",
    "git checkout other -- tax.py",
    "git restore --staged .",
    "git rm cart.py",
    "git rm -f --cached cart.py",
    "git add -n .",
    "git add . ':!cart.py' ':!sub'",
    "git clean -nfd",
    "git commit -m -a",
    f"git commit -m {COMMIT}",
    "git commit -m 'a; git stash' tax.py > cart.py",
    "echo git stash # ; git stash",
    "echo '$(git stash)'",
    "cat <<EOF\ngit stash\nEOF",
    "cd .. && git stash",
    "cd nowhere && git stash",
]


@pytest.fixture
def refusal(team, project, alice):
    """What Bob is told of a line, while Alice has edited a tracked, an untracked and an ignored file."""
    team.git("branch", "other")
    for path in ("cart.py", 'sub/new/a"b.py', "local.env"):
        alice.write(path)
    return lambda line: commands.before(team.open_store(), Actor("bob", "b", "", True), line, str(project)).text


def test_commands_as_people_write_them(refusal):
    assert [line for line in TAKES_THE_CART if "in cart.py" not in refusal(line)] == []
    assert [line for line in SPARES_IT if refusal(line)] == []


def test_only_the_files_that_a_command_reaches_are_named(refusal):
    for line, expected in {
        "git reset --hard": "in cart.py.",
        "git stash -u": 'in cart.py, sub/new/a"b.py.',
        "git stash --all": 'in cart.py, local.env, sub/new/a"b.py.',
        "git clean -fd": 'in sub/new/a"b.py.',
        "git clean -f sub/new/*": 'in sub/new/a"b.py.',
        "git clean -fX": "in local.env.",
        "cd sub && git add .": 'in sub/new/a"b.py.',
    }.items():
        assert expected in refusal(line), line
    assert refusal("git clean -fd -e new") == ""


def test_the_second_try_passes_after_a_copy_and_the_third_is_refused(team, alice, bob):
    alice.write("cart.py")
    bob.write("tax.py")
    assert "`git restore --staged --worktree -- tax.py`" in bob.bash("git reset --hard").refusal
    assert bob.bash("git stash").refusal
    said = bob.bash("git reset --hard", lambda: team.git("reset", "--hard")).said
    copies = said.rpartition(" is in ")[2]
    assert Path(copies, "cart.py").read_text() == changed(3, "alice")
    assert copies in alice.write("cart.py").said
    assert bob.bash("git reset --hard").refusal


def test_work_in_another_worktree_is_only_in_reach_from_there(team, alice, carol):
    alice.write("cart.py")
    assert carol.bash("git stash") == Use()
    assert "cart.py" in carol.bash(f"git -C {team.repo} stash").refusal


def test_a_clean_that_would_delete_tasks_or_pins_is_refused(team, bob):
    team.ok("alice", "pin", "money is integer cents")
    team.drain("bob")
    assert "1 file(s)" in bob.bash("git clean -f --force -dx").refusal
    team.send("alice", "dave", "--task", "port the parser")
    team.drain("dave")
    assert "2 file(s)" in bob.bash("git clean -ffdX").refusal


def test_a_clean_that_would_delete_unread_mail_keeps_a_copy_that_outlasts_it(team, bob):
    assert bob.bash("git clean -xdff") == Use()
    team.send("alice", "dave", "do not lose me")
    for harmless in ("clean -df", "clean -xdf", "clean -xdff sub", "clean -xdff -e .agentmail", "stash --all"):
        assert bob.bash(f"git {harmless}") == Use(), harmless
    assert "1 file(s) of unread mail" in bob.bash("git clean -xdff").refusal
    copies = bob.bash("git clean -xdff", lambda: team.git("clean", "-xdff")).said.rpartition(" is in ")[2]
    assert ["do not lose me" in each.read_text() for each in Path(copies).rglob("*.json")] == [True]


@given(st.lists(st.sampled_from([*"'\"\\`$(){};&|<>#\n -", "git ", "stash ", "add ", "cd ", "sh -c ", "<<", "-C "])))
def test_any_line_is_read_without_a_fault(pieces):
    for call in shell.git_calls("".join(pieces), "/nowhere"):
        threat = threats.of_call(call)
        assert threat is None or threat.verb in ("stash", "stage")
