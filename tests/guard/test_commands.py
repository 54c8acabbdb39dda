"""Shell commands that would take a teammate's work."""

import re
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentmail.guard import commands, git_commands, shell
from agentmail.guard.verdict import Actor
from tests.support.editors import Editor, Use, changed
from tests.support.team import under_wine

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
    "git checkout other",
    "git checkout -b cart.py",
    "git checkout $branch",
    "git switch -c new",
    "git switch -",
    "git reset --har",
    "cd nowhere; git stash",
    "git add ../outside ':(bad)' cart.py",
    "git checkout-index -af",
    "git read-tree --reset -u HEAD",
    "git mv cart.py sub",
    "git pull --autostash",
    "git -c rebase.autoStash pull --rebase",
    "git -c merge.autostash=yes merge other",
    "git undo",
    "git wipe",
    "rtk proxy git reset --hard",
    "uv run --frozen git stash",
    "find . -name '*.py' -exec git checkout -- {} +",
    "g=git; $g stash",
    "files='tax.py cart.py'; git add $files",
    "for f in *.py; do git add $f; done",
    'top=$(pwd); cd sub; git -C "$top" add .',
    "cd sub; GIT_WORK_TREE=.. git add .",
    "bash <<'EOF'\ngit stash\nEOF",
    "cat <<EOF | wc\ntext\nEOF\ngit stash",
    "echo $((1 << 2))\ngit stash",
    "echo `git stash`",
    "cleanup() { git stash; }; cleanup",
    "if ($?) { & git.exe stash }",
    "Set-Location sub; git add ..",
    "pwsh -Command git stash",
]
SPARES_IT = [
    "git stash list",
    "git stash pop",
    "git stash push -- tax.py",
    "git stash --staged",
    "git stash --help",
    "git reset HEAD~1",
    "git switch main",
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
    'cd "$(mktemp -d)" && git init && git add .',
    'dir=$(mktemp -d); git -C "$dir" add .',
    'export own=tax.py; git add "${own}"',
    "env -C .. git stash",
    "git restore --stage .",
    "git reset --merge",
    "git rebase --abort",
    "git rebase other",
    "git -c rebase.autoStash=true rebase --no-autostash other",
    "git -c rebase.autoStash=true pull",
    "git clean -d",
    'git clean -f -e "$keep" tax.py',
    "mkdir new; cd new; git init; git add .",
    "cd ~ && git stash",
    "git st",
    "git worktree remove elsewhere",
    "ssh build git reset --hard",
    "grep -rn git stash docs",
    "agentmail send bob do not git stash",
    "sudo echo git stash",
]


@pytest.fixture
def refusal(team, project, alice):
    """What Bob is told of a line, while Alice has edited a tracked, an untracked and an ignored file."""
    team.git("branch", "other")
    for name, alias in {"undo": "reset --hard", "wipe": "!git fetch && git undo", "st": "status"}.items():
        team.git("config", f"alias.{name}", alias)
    for path in ("cart.py", "sub/new/a b.py", "local.env"):
        alice.write(path)
    return lambda line: commands.before(team.open_store(), Actor("bob", "b", "", True), line, str(project)).text


def test_commands_as_people_write_them(refusal):
    assert [line for line in TAKES_THE_CART if "in cart.py" not in refusal(line)] == []
    assert [line for line in SPARES_IT if refusal(line)] == []


def test_only_the_files_that_a_command_reaches_are_named(refusal):
    for line, expected in {
        "git reset --hard": "in cart.py.",
        "git stash -u": "in cart.py, sub/new/a b.py.",
        "git stash --all": "in cart.py, local.env, sub/new/a b.py.",
        "git clean -fd": "in sub/new/a b.py.",
        "git clean -f sub/new/*": "in sub/new/a b.py.",
        "git clean -fX": "in local.env.",
        "cd sub && git add .": "in sub/new/a b.py.",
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


def test_a_second_try_passes_only_what_the_first_one_named(alice, bob):
    alice.write("cart.py")
    assert bob.bash("git stash").refusal
    alice.write("tax.py")
    assert "cart.py, tax.py" in bob.bash("git stash").refusal
    assert not bob.bash("git stash").refusal


def test_a_second_try_keeps_each_file_as_it_is_now(team, alice, bob):
    alice.write("cart.py")
    alice.write("deep/er/tax.py", "hers")
    with (team.repo / "cart.py").open("a") as file:
        file.write("the person's line\n")
    assert bob.bash("git stash -u").refusal
    folder = Path(bob.bash("git stash -u").said.rpartition(" is in ")[2])
    assert (folder / "cart.py").read_text().endswith("the person's line\n")
    assert (folder / "deep/er/tax.py").read_text() == "hers"


def test_an_ignored_file_is_never_copied_and_so_never_let_go(team, alice, bob):
    alice.write("local.env", "a secret")
    for _ in range(2):
        assert "No copy can be kept of local.env" in bob.bash("git clean -fX").refusal
    assert bob.bash("git clean -fx -e local.env") == Use()
    assert bob.bash("git stash --all").refusal
    assert "let through" in bob.bash("git stash --all").said
    assert not (team.repo / ".git" / "agentmail-copies").exists()


def test_what_a_teammate_has_staged_is_not_committed_or_thrown_away_with_a_merge(team, alice, bob):
    alice.write("cart.py")
    team.git("add", "cart.py")
    for line in ("git commit -m mine", "git commit --amend", "git commit -i tax.py", "git reset --merge"):
        assert "in cart.py" in bob.bash(line).refusal, line
    for line in ("git commit -m mine tax.py", "git commit --amend --only", "git merge --abort"):
        assert bob.bash(line) == Use(), line
    (team.repo / ".git" / "MERGE_HEAD").write_text(team.git("rev-parse", "HEAD"))
    assert "in cart.py" in bob.bash("git merge --abort").refusal


def test_the_users_own_settings_count_and_may_come_from_variables(team, alice, bob):
    alice.write("new.py")
    alice.write("cart.py")
    team.git("config", "clean.requireForce", "no")
    assert "new.py" in bob.bash("git clean").refusal
    if not under_wine():  # its git sees none of our variables
        bob.env = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "rebase.autoStash", "GIT_CONFIG_VALUE_0": "true"}
        assert "--no-autostash" in bob.bash("git rebase main").refusal


def test_a_submodules_edits_are_in_reach_of_what_recurses(team, alice, bob):
    team.git("clone", "-q", team.repo, team.root / "library")
    team.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "lib")
    alice.write("lib/cart.py")
    for line in (
        "git reset --hard --recurse-submodules",
        "git -c submodule.recurse=true checkout -f main",
        "git submodule update --init --force",
        "git submodule deinit -f lib",
        "git submodule foreach --recursive git reset --hard",
        "git submodule foreach 'git fetch; git stash'",
    ):
        assert "in cart.py" in bob.bash(line).refusal, line
    for line in ("git reset --hard", "git submodule update", "git submodule update -f sub", "git submodule foreach ls"):
        assert bob.bash(line) == Use(), line


def test_a_worktree_is_not_removed_or_cleaned_away_with_work_in_it(team, bob):
    team.git("worktree", "add", "-q", "trees/dora")
    dora = Editor(team, "dora", team.repo / "trees" / "dora")
    assert bob.bash("git worktree remove -f dora") == Use()
    dora.write("cart.py")
    (dora.folder / "generated.py").write_text("by her shell")
    assert [bob.bash("git worktree remove dora"), bob.bash("git clean -fd")] == [Use(), Use()]
    assert "in cart.py" in bob.bash("git clean -ffd").refusal
    assert "in cart.py, generated.py" in bob.bash("git worktree remove -f dora").refusal


def test_an_entry_of_the_stash_is_its_makers(team, alice, bob, carol):
    for agent, path in ((bob, "tax.py"), (alice, "cart.py")):
        agent.write(path)
        agent.git("stash", "push", path)
    assert bob.bash("git stash pop stash@{1}") == Use()
    for line in ("git stash pop", "git stash apply 0", "git stash drop", "git stash clear", "git stash; git stash pop"):
        assert "stash@{0}, which alice" in bob.bash(line).refusal, line
    bob.write("sub/api.py")
    assert bob.bash("git stash && git pull && git stash pop") == Use()
    bob.git("stash", "drop", line="git stash drop")
    team.git("stash", "apply", re.search(r"git stash apply (\w+)", alice.news())[1])
    assert (team.repo / "cart.py").read_text() == changed(3, "alice")
    carol.write("tax.py")
    team.git("stash", cwd=carol.folder)
    assert "which carol" in bob.bash("git stash apply").refusal


def test_a_reserved_file_is_not_moved_or_removed_with_git(team, bob):
    team.ok("alice", "reserve", "cart.py", "sub/tax.py")
    for line in ("git mv cart.py basket.py", "git mv cart.py basket.py", "git rm '*.py'", "git mv tax.py sub"):
        assert "alice has reserved" in bob.bash(line).refusal, line
    assert bob.bash("git mv tax.py vat.py") == Use()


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
        assert {each.verb for each in git_commands.threats_of(call, lambda _folder, _name: "")} <= {"stash", "stage"}


@pytest.mark.parametrize(
    "line",
    [
        "git status; " + "a" * shell.LONGEST,
        "git add " + "a " * shell.MOST_PIECES,
        "git status" + "$(" * 100,
        "git status; x=ab; " + "x=$x$x; " * 100,
        "".join(f"git add {each};" for each in range(commands.MOST_THREATS + 1)),
    ],
    ids=["bytes", "words", "depth", "variables", "commands"],
)
def test_a_line_past_a_limit_is_taken_to_do_the_worst(alice, bob, line):
    assert bob.bash(line) == Use()
    alice.write("cart.py")
    assert "too long to check" in bob.bash(line).refusal


def test_many_paths_are_judged_by_their_names(alice, bob):
    alice.write("sub/api.py")
    many = " ".join(f"own/{each}.py" for each in range(3000))
    assert bob.bash(f"git add {many}") == Use()
    for paths in (many, "a" * 200_000):
        assert "sub/api.py" in bob.bash(f"git add {paths} sub").refusal


@pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")
def test_windows_has_paths_of_git_bash_and_a_tool_for_powershell(team, alice, bob):
    alice.write("cart.py")
    drive, _, rest = team.repo.as_posix().partition(":")
    assert bob.bash(f"cd .. && cd /{drive.lower()}{rest} && git stash").refusal
    assert bob.use("PowerShell", {"command": f"cd ..; git -C {team.repo} reset --hard"}).refusal
