"""Edits that vanish, whatever did it, and the copies that bring them back."""

import os
import re
import shutil
import time
from pathlib import Path

import pytest

from agentmail.guard import calls, copies, overview, sweep, traces
from agentmail.guard.marks import A_WEEK
from agentmail.mailman.upkeep import Upkeep
from agentmail.store import git_head
from tests.guard.agents import Agent, folders_to_recover
from tests.support.editors import Use, changed
from tests.support.team import unix_only

ASK_FIRST = "Ask before you restore"


@pytest.fixture(autouse=True)
def every_command_is_brief(monkeypatch):
    """However busy the machine is."""
    monkeypatch.setattr(calls, "BRIEF", 60)


def kept(team):
    top = team.repo / ".git" / "agentmail-copies"
    return sorted(each.read_text() for each in top.rglob("*") if each.is_file() and each.suffix != ".json")


def restore(team, said):
    (folder,) = folders_to_recover(said)
    return team.run(None, "recover", folder)


def a_tick_passes():
    """The clock that stamps files is coarse."""
    time.sleep(0.02)


def test_edits_that_a_script_takes_are_told_once_and_come_back_with_one_command(team, alice, bob):
    alice.write("cart.py")
    alice.write("new/it's here.py", "new")
    bob.bash("sh tidy.sh", lambda: [team.git("reset", "--hard"), team.git("clean", "-fd")])
    said = alice.news()
    assert "edits in cart.py, new/it's here.py have vanished" in said
    assert "during a command of bob" in said
    assert ASK_FIRST not in said
    assert alice.news() == ""
    assert restore(team, said).code == 0
    assert [(team.repo / each).read_text() for each in ("cart.py", "new/it's here.py")] == [changed(3, "alice"), "new"]
    assert "alice" in bob.write("cart.py").refusal


def test_the_person_may_have_meant_it_and_a_stop_does_not_pass_it_over(team, alice, bob):
    alice.write("cart.py")
    bob.bash("ls")
    a_tick_passes()
    team.git("restore", ".")
    assert ASK_FIRST in alice.hook("stop")["additionalContext"]
    assert alice.hook("stop") == {}


def test_a_long_command_is_not_taken_to_have_done_it_unless_it_says_so(team, alice, bob, monkeypatch):
    monkeypatch.setattr(calls, "BRIEF", -1)
    quiet = ("git clean -f && npm test", "rm new.py; npm test", "echo >new.py; npm test")
    for line, is_told in ({"npm test": True, "npm test >> new.py": True} | dict.fromkeys(quiet, False)).items():
        alice.write("new.py")
        assert (ASK_FIRST in alice.bash(line, (team.repo / "new.py").unlink).said) == is_told, line


@pytest.mark.parametrize(
    ("line", "is_told"),
    [
        ("git restore tax.py && npm test", True),
        ("git checkout main && npm test", True),
        ("git commit -m Mine && npm test", True),
        ("git stash && npm test && git stash pop", True),
        ("git stash && git stash drop && npm test", False),
        ("sed -n 1,20p cart.py; npm test", True),
        ("cd sub && git checkout HEAD -- ../cart.py && npm test", False),
        ("git restore -- '*.py' && npm test", False),
        ("git checkout -f main && npm test", False),
        ("git restore $(cat list) && npm test", False),
    ],
)
def test_a_long_git_command_of_its_own_excuses_only_what_it_reaches(team, alice, bob, monkeypatch, line, is_told):
    monkeypatch.setattr(calls, "BRIEF", -1)
    alice.write("cart.py")
    assert (ASK_FIRST in alice.bash(line, lambda: team.git("restore", ".")).said) == is_told


def test_what_the_hooks_of_its_own_commit_rewrite_is_no_loss_but_what_they_drop_is(team, alice, bob, monkeypatch):
    def commit():
        (team.repo / "cart.py").write_text(changed(3, "rewritten"))
        team.git("commit", "-qm", "Hers", "cart.py")
        team.git("restore", "tax.py")

    monkeypatch.setattr(calls, "BRIEF", -1)
    alice.write("cart.py")
    alice.write("tax.py")
    assert "edits in tax.py have vanished" in alice.bash("git commit -m Hers cart.py", commit).said


@pytest.mark.parametrize("line", ["ls -la", "git status && git diff 2>&1 | head -20", "sed -n '1,9p' cart.py"])
def test_a_command_that_only_reads_is_blamed_for_nothing(team, alice, bob, line):
    for reader in (alice, bob):
        alice.write("cart.py")
        said = reader.bash(line, lambda: team.git("restore", ".")).said
        assert ASK_FIRST in said + alice.news()


def test_its_own_revert_is_no_loss_though_another_hook_comes_before_that_commands_end(team, alice, bob):
    alice.write("cart.py")
    meanwhile = []
    said = alice.bash("git restore .", lambda: [team.git("restore", "."), meanwhile.append(alice.news())]).said
    assert [*meanwhile, said, alice.news()] == [""] * 3


def test_a_command_that_no_hook_saw_begin_is_timed_by_the_clis_own_figure(team, alice, bob):
    for figure, is_told in (({"duration_ms": 5000}, False), ({"duration_ms": None}, True)):
        alice.write("cart.py")
        team.git("restore", ".")
        a_tick_passes()
        after = alice.hook("tool", figure, tool_name="Bash", tool_input={"command": "sh tidy.sh"})
        assert bool(after) == is_told


def test_its_own_revert_a_formatter_a_move_and_a_commit_are_no_loss(team, alice, bob):
    for path in ("cart.py", "tax.py", "sub/api.py"):
        alice.write(path, changed(3, "f('a',b)"))
    assert alice.script("restore", "cart.py") == ""
    bob.bash("format", lambda: (team.repo / "tax.py").write_text(changed(3, 'f(\n    "a",\n    b,\n)')))
    bob.script("mv", "sub/api.py", "api.py")
    assert alice.news() == ""
    assert overview.look(team.open_store())["alice"].files == ["api.py", "tax.py"]
    team.git("switch", "-c", "kept")
    team.git("commit", "-qam", "All")
    team.git("switch", "main")
    assert alice.news() == ""
    assert len(kept(team)) == 1  # that of the reverted edit, which a stash may yet bring back


def test_its_own_stash_is_guarded_again_once_it_is_popped(team, alice, bob):
    alice.write("cart.py")
    assert alice.git("stash") + alice.git("stash", "pop") == ""
    assert "alice" in bob.write("cart.py").refusal


def applied(team, said):
    """Follow the advice on an entry that has left the stash, and return what is then uncommitted."""
    (commit,) = re.findall(r"`git stash apply (\w+)`", said)
    team.git("stash", "apply", commit)
    return team.git("status", "--short").split()[1::2]


@pytest.mark.parametrize(("path", "line"), [("cart.py", "git stash -u && npm test"), ("new.py", "sh shelve.sh")])
def test_its_own_stash_is_no_loss_until_someone_else_drops_it(team, alice, bob, path, line):
    alice.write(path)
    assert alice.git("stash", "-u", line=line) + alice.write(path, "later").said + alice.git("stash", "-u") == ""
    a_tick_passes()
    team.git("stash", "drop", "stash@{1}")
    said = alice.news()
    assert (ASK_FIRST in said, alice.news(), applied(team, said)) == (True, "", [path])
    assert (team.repo / path).read_text() == changed(3, "alice")


@pytest.mark.parametrize("action", ["pop", "drop"])
def test_its_own_long_use_of_its_stash_is_no_loss(team, alice, bob, monkeypatch, action):
    monkeypatch.setattr(calls, "BRIEF", -1)
    alice.write("cart.py")
    assert alice.git("stash") + alice.git("stash", action) + alice.news() == ""


def test_a_script_that_drops_the_stash_of_an_ended_agent_is_told_to_its_runner_and_the_person(team, alice, bob):
    alice.write("cart.py")
    alice.git("stash")
    alice.hook("end")
    said = bob.script("stash", "drop")
    assert ("alice (which has ended) put into" in said, bob.news()) == (True, "")
    (news,) = team.drain("@user")
    assert applied(team, news) == ["cart.py"]


@pytest.mark.parametrize("mode", ["--soft", "--mixed"])
def test_work_whose_commit_is_taken_back_is_guarded_again(team, alice, bob, mode):
    alice.write("cart.py")
    alice.git("commit", "-am", "Hers")
    assert alice.git("reset", mode, "HEAD~1") == ""
    assert "alice" in bob.bash("git reset --hard").refusal
    bob.script("reset", "--hard")
    assert restore(team, alice.news()).code == 0
    assert (team.repo / "cart.py").read_text() == changed(3, "alice")


def test_a_later_commit_does_not_make_the_persons_change_of_a_committed_file_the_agents(team, alice, bob):
    def commit():
        team.git("commit", "-qam", "Hers")
        (team.repo / "cart.py").write_text(changed(3, "alice") + "by the person\n")

    alice.write("cart.py")
    alice.bash("git commit -am Hers", commit)
    alice.git("commit", "--allow-empty", "-m", "Later")
    assert overview.look(team.open_store()) == {}


def test_the_persons_stash_is_named(team, alice, bob):
    alice.write("cart.py")
    a_tick_passes()
    team.git("stash")
    assert "Git's stash has them" in alice.news()


@unix_only
def test_a_name_with_a_line_break_is_recovered_cleanly(team, alice, bob):
    (file := team.repo / "a\nb.py").write_text(changed(3, "first"))
    team.git("add", ".")
    team.git("commit", "-qm", "Odd")
    alice.write(file.name)
    bob.script("restore", ".")
    assert (restore(team, alice.news()).code, file.read_text()) == (0, changed(3, "alice"))


def test_the_person_hears_once_of_a_removed_worktree_whose_agent_runs_no_more_hooks(team, clock, alice, carol):
    carol.write("cart.py")
    team.git("worktree", "remove", "--force", carol.folder)
    clock.advance(time.time() - clock.time())
    upkeep = Upkeep(team.open_store(clock))
    upkeep.run()
    assert not team.unread("@user")
    for _ in range(2):
        clock.advance(60)
        upkeep.run()
    upkeep.close()
    (news,) = team.drain("@user")
    assert "That folder has been removed" in news
    assert restore(team, news).code == 0
    assert (carol.folder / "cart.py").read_text() == changed(3, "carol")


def test_a_loss_is_not_hidden_by_what_is_written_or_pulled_after_it(team, alice, bob):
    alice.write("cart.py")
    alice.write("tax.py")
    team.git("restore", ".")
    assert bob.write("cart.py", changed(30, "bob")) == Use()
    (team.repo / "tax.py").write_text(changed(3, "upstream"))
    team.git("commit", "-qm", "Upstream", "tax.py")
    ran = [team.run(None, "recover", each) for each in folders_to_recover(alice.news())]
    assert {"alice", "bob"} <= set((team.repo / "cart.py").read_text().split())
    assert {"alice", "upstream", "======="} <= set((team.repo / "tax.py").read_text().split())
    assert ["1 file(s) need a look" in each.err for each in ran if each.code] == [True]


def test_a_commit_of_an_earlier_stage_and_a_move_hide_no_loss(team, alice, bob):
    draft = "".join(f"word{number}\n" for number in range(100))
    alice.write("new.py", draft)
    team.git("add", "new.py")
    alice.write("new.py", f"{draft}last\n")
    bob.bash("sh tidy.sh", lambda: [team.git("commit", "-qm", "Draft"), team.git("reset", "--hard")])
    assert "edits in new.py have vanished" in alice.news()
    alice.write("cart.py")
    alice.git("mv", "cart.py", "basket.py")
    bob.script("restore", ".")
    assert restore(team, alice.news()).code == 0
    assert (team.repo / "basket.py").read_text() == changed(3, "alice")


def test_a_loss_is_not_hidden_by_a_later_change_or_by_its_own_partial_revert(team, alice, bob):
    alice.write("cart.py")
    bob.bash("sh tidy.sh", lambda: (team.repo / "cart.py").write_text(changed(30, "generated")))
    assert "edits in cart.py have vanished" in alice.news()
    alice.write("tax.py")
    alice.git("add", "tax.py")
    alice.write("tax.py", changed(3, "alice") + "more\n")
    assert alice.git("restore", "tax.py") == ""
    a_tick_passes()
    bob.script("reset", "--hard")
    assert "edits in tax.py have vanished" in alice.news()


def test_a_shared_file_that_is_moved_stays_the_work_of_both(team, alice, bob):
    alice.write("cart.py")
    for _ in range(2):
        bob.write("cart.py", changed(3, "alice") + "bob\n")
    alice.git("mv", "cart.py", "basket.py")
    assert [each.files for each in overview.look(team.open_store()).values()] == [["basket.py"]] * 2


def test_an_edit_that_a_teammate_writes_over_is_kept(team, alice, bob):
    alice.write("cart.py")
    for content in [changed(3, "alice") + "more\n"] * 2:
        bob.write("cart.py", content)
    assert "vanished" not in alice.news()
    bob.write("cart.py", changed(30, "bob"))
    assert restore(team, alice.news()).code == 0
    assert "alice" in (team.repo / "cart.py").read_text()


def test_a_removed_worktree_loses_only_what_was_not_committed(team, alice, carol):
    carol.write("cart.py")
    carol.write("tax.py")
    team.git("commit", "-qm", "Hers", "tax.py", cwd=carol.folder)
    team.git("worktree", "remove", "--force", carol.folder)
    gone, carol.folder = carol.folder, team.repo
    said = carol.news()
    assert "edits in cart.py have vanished" in said
    assert restore(team, said).code == 0
    assert (gone / "cart.py").read_text() == changed(3, "carol")
    assert (git_head.branch(str(gone)), (gone / "tax.py").read_text()) == ("carol", changed(3, "carol"))


def test_what_is_left_after_a_partial_loss_stays_guarded(team, alice, bob):
    alice.write("cart.py")
    stale = (team.repo / "cart.py").read_text()
    alice.write("cart.py", stale + "a second and much longer edit of the same file\n")
    a_tick_passes()
    (team.repo / "cart.py").write_text(stale)
    assert "have vanished" in alice.news()
    assert "alice" in bob.bash("git reset --hard").refusal
    bob.script("reset", "--hard")
    assert restore(team, alice.news()).code == 0
    assert (team.repo / "cart.py").read_text() == stale


def test_the_loss_of_an_ignored_file_is_told_though_it_has_no_copy(team, alice, bob):
    (team.repo / ".git" / "info" / "exclude").write_text(".env\n.agentmail\n")
    alice.write(".env", "KEY=1")
    bob.bash("sh tidy.sh", (team.repo / ".env").unlink)
    assert ("There is no copy of .env" in alice.news(), kept(team)) == (True, [])


def test_a_loss_of_an_agent_that_has_ended_is_told_to_its_cause_and_the_person_once(team, alice, bob):
    alice.write("cart.py")
    alice.hook("end")
    said = bob.script("restore", ".")
    assert "edits of alice (which has ended) in cart.py have vanished" in said
    assert bob.hook("tool", {"duration_ms": 5000}, tool_name="Bash", tool_input={"command": "make"}) == {}
    (news,) = team.drain("@user")
    assert "during a command of bob" in Agent(team, "alice").first_words
    assert restore(team, news).code == 0
    assert (team.repo / "cart.py").read_text() == changed(3, "alice")


@pytest.mark.parametrize(("words", "is_told"), [("tmp*.py", False), ("./new/", False), ("other/ *.txt", True)])
def test_a_long_command_of_its_own_that_names_the_file_is_no_loss(team, alice, bob, monkeypatch, words, is_told):
    monkeypatch.setattr(calls, "BRIEF", -1)
    alice.write("new/tmp1.py", "scratch")
    said = alice.bash(f"pytest; rm -rf {words}", lambda: shutil.rmtree(team.repo / "new")).said
    assert ("have vanished" in said) == is_told


def test_a_second_try_keeps_each_file_as_it_is_now(team, alice, bob):
    alice.write("cart.py")
    alice.write("tax.py")
    team.git("stash")
    team.git("stash", "pop")
    (team.repo / "tax.py").write_text(changed(3, "alice") + "by the person\n")
    assert bob.bash("git reset --hard").refusal
    folder = bob.bash("git reset --hard").said.rpartition(" is in ")[2]
    assert [each.read_text() for each in sorted(Path(folder).iterdir())] == [
        changed(3, "alice"),
        changed(3, "alice") + "by the person\n",
    ]


def test_a_refusal_does_not_let_the_same_line_take_later_work(team, alice, bob):
    alice.write("cart.py")
    assert bob.bash("git reset --hard").refusal
    alice.git("commit", "-am", "Hers")
    alice.write("cart.py", changed(9, "alice"))
    assert bob.bash("git reset --hard").refusal


def test_a_branch_that_is_switched_under_it_is_told(team, alice, bob):
    alice.write("cart.py")
    assert alice.git("switch", "-c", "mine") == ""
    a_tick_passes()
    team.git("switch", "-c", "hotfix")
    assert "from mine to hotfix" in alice.news()
    assert alice.news() == ""


def test_edits_from_before_a_teammate_came_are_copied_when_it_does(team, alice):
    alice.write("cart.py")
    assert kept(team) == []
    Agent(team, "bob").script("restore", ".")
    assert "during a command of bob" in alice.news()


def test_cleanup_removes_the_copy_of_work_that_was_committed_after_its_agent_ended(team, alice, bob):
    alice.write("cart.py")
    alice.end()
    team.git("commit", "-qam", "Hers")
    assert kept(team)
    team.ok(None, "cleanup")
    assert not kept(team)


@pytest.mark.parametrize("hook", ["prompt", "stop"])
def test_a_command_that_was_denied_excuses_no_later_loss(team, alice, bob, hook):
    alice.write("cart.py")
    alice.hook("before_tool", tool_name="Bash", tool_input={"command": "git restore cart.py"})
    a_tick_passes()
    team.git("restore", ".")
    assert alice.news() == ""
    assert ASK_FIRST in alice.hook(hook)["additionalContext"]


def test_a_teammates_script_is_not_hidden_by_a_command_of_its_own_that_is_running(team, alice, bob):
    alice.write("cart.py")
    said = alice.bash("git commit", lambda: [a_tick_passes(), bob.script("restore", ".")]).said
    assert "during a command of bob" in said


def test_where_no_copy_can_be_written_the_person_is_told_and_the_rest_works(team, alice, bob):
    (team.repo / ".git" / "agentmail-copies").touch()
    alice.write("cart.py")
    assert "cannot write to" in team.ok(None, "inbox").out
    assert bob.bash("git stash").refusal
    bob.script("restore", ".")
    assert "There is no copy of cart.py" in alice.news()


def test_a_copy_goes_once_git_ignores_its_file(team, alice, bob):
    alice.write("sub/keys.txt", "a secret")
    alice.write("local.env", "another")
    assert kept(team) == ["a secret"]
    alice.bash("echo", lambda: (team.repo / "sub" / ".gitignore").write_text("keys.txt\n"))
    alice.write("sub/keys.txt", "a new secret")
    assert kept(team) == []


@unix_only
def test_copies_are_private_and_follow_no_link(team, alice, bob):
    (team.home / "api.py").write_text("not of the repository")
    alice.write("sub/api.py")
    alice.write("run.sh", "echo")
    alice.bash("chmod", lambda: (team.repo / "run.sh").chmod(0o755))
    alice.write("run.sh", "echo again")
    team.git("clean", "-f")
    shutil.rmtree(team.repo / "sub")
    said = alice.news()
    (team.repo / "sub").symlink_to(team.home)
    assert bob.git("stash", "list", line="git stash") + alice.news() == ""
    assert "not of the repository" not in kept(team)
    top = team.repo / ".git" / "agentmail-copies"
    assert {each.stat().st_mode & 0o077 for each in [top, *top.rglob("*")]} == {0}
    assert "Skipped" in "".join(team.run(None, "recover", each).out for each in folders_to_recover(said))
    assert (team.home / "api.py").read_text() == "not of the repository"
    assert os.access(team.repo / "run.sh", os.X_OK)


def test_copies_are_bounded_and_a_loss_with_none_is_told_all_the_same(team, clock, alice, bob, monkeypatch):
    monkeypatch.setattr(copies, "MOST_OF_A_LEDGER", 10)
    alice.write("small.py", "12345678")
    alice.write("large.py", "12345678")
    team.git("clean", "-f")
    assert "There is no copy of large.py" in alice.news()
    assert "2 copies of agents' edits are kept in" in team.run(None, "doctor").out
    monkeypatch.setattr(copies, "MOST_IN_ALL", 10)
    assert team.ok(None, "cleanup", "--dry-run", "--json").objects[0]["copies"] == 1
    assert "Old copies of edits removed: 1" in team.ok(None, "cleanup").out
    clock.advance(time.time() - clock.time() + A_WEEK + 60)
    assert sweep.remove_old(team.open_store(clock)) == 1
    assert kept(team) == []
    team.run(None, "recover", "20270101-000000-abcdef").refused("kept for a week")


def test_work_outlasts_its_agent_while_it_is_as_it_was_left(team, alice):
    for path in ("cart.py", "tax.py", "sub/api.py"):
        alice.write(path)
    (team.repo / "cart.py").write_text(changed(3, "formatted"))
    alice.end()
    a_tick_passes()
    (team.repo / "tax.py").write_text(changed(3, "the person"))
    bob = Agent(team, "bob")
    assert "alice (which has ended) in cart.py, sub/api.py." in bob.bash("git reset --hard").refusal
    bob.script("restore", "sub")
    successor = Agent(team, "alice")
    assert "edits in sub/api.py have vanished" in successor.first_words
    assert successor.write("cart.py") == Use()
    assert "alice (at work)" in bob.write("cart.py").refusal


def test_what_an_agent_has_left_lapses_after_a_week(team, clock, alice, bob):
    alice.write("cart.py")
    alice.end()
    clock.advance(time.time() - clock.time() + A_WEEK - 60)
    store = team.open_store(clock)
    sweep.remove_old(store)
    assert overview.look(store)["alice"].files == ["cart.py"]
    clock.advance(120)
    assert overview.look(store) == {}
    sweep.remove_old(store)
    assert [kept(team), len(os.listdir(team.store / "guard" / "marks"))] == [[], 1]


@pytest.mark.parametrize(
    ("edited", "version", "has_it"),
    [
        ("a < b\nnew line", "x\na < b\n  new   line;", True),
        ("a < b\nalice was here", "a < b\nbob was here", False),
        ("a <= b", "a <= b\nx", True),
        ("a <= b", "a < b\nx", False),
        ("", "x", True),
        ("", "a < b\nx", False),
        ("a  <  b", "a < b", False),
    ],
)
def test_whether_a_version_has_an_edit(edited, version, has_it):
    assert traces.has_edit(b"a < b", edited.encode(), version.encode()) == has_it


def test_a_change_right_after_a_commands_start_falls_within_it(team, store):
    journal = calls.Journal(store, "token")
    for number in range(100):
        (folder := team.repo / str(number)).mkdir()
        (folder / "cart.py").touch()
        journal.begin("rm cart.py")
        (folder / "cart.py").unlink()
        call = journal.end("rm cart.py", 0)
        assert call.began <= folder.stat().st_mtime <= call.ended
