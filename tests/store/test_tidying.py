"""The store outlives git's tidying, and a pause or an abort outlives the store."""

import json
import shutil

import pytest

from agentmail.store import location
from tests.support.clis import Cli
from tests.support.team import FIXTURES, new_repository, unix_only


@pytest.fixture
def project(team):
    (team.repo / "cart.py").write_text("one\n")
    team.git("add", ".")
    team.git("commit", "-qm", "Begin")
    return team.repo


def fill(team, **options):
    team.ok("lead", "pin", "money is integer cents", **options)
    team.send("lead", "bob", "--task", "port the parser", **options)


def is_whole(team, **options):
    counts = [len(team.ok(None, command, "--json", **options).objects) for command in ("pins", "pending")]
    return counts == [1, 1] and team.drain("bob", **options) == ["port the parser"]


def findings(team):
    return [each for each in team.run(None, "doctor", "--json").objects if each["topic"] == "store"]


@pytest.mark.parametrize("command", ["clean -fdx", "clean -fdX", "clean -ffd", "stash --all"])
def test_mail_tasks_and_pins_outlive(team, project, command):
    fill(team)
    (project / "cart.py").write_text("two\n")
    team.git(*command.split())
    if "stash" in command:
        team.git("stash", "pop")
    team.git("add", "-A")
    assert team.git("status", "--short") == "M  cart.py\n"
    assert is_whole(team)


@unix_only
def test_so_do_those_of_a_folder_that_was_chosen_inside_the_repository(team, project):
    chosen = {"env": {"AGENTMAIL_DIR": str(project / "sub" / "[my] mail")}}
    fill(team, **chosen)
    team.git("clean", "-fdx")
    assert team.git("status", "--short") == ""
    assert is_whole(team, **chosen)


def test_a_folder_with_other_uses_is_not_made_a_repository(team, project):
    (project / "sub" / "notes.txt").write_text("mine")
    fill(team, env={"AGENTMAIL_DIR": str(project / "sub")})
    assert not (project / "sub" / ".git").exists()


def test_a_command_inside_the_store_uses_that_store(team, project):
    fill(team)
    assert location.of_folder(str(team.store / "mailboxes")).root == str(team.store)


def test_the_users_own_excludes_stay_and_ours_is_added_once(team, project):
    (exclude := project / ".git" / "info" / "exclude").parent.mkdir()
    exclude.write_bytes(b"*.log\r\nnotes")
    fill(team)
    assert exclude.read_bytes() == b"*.log\r\nnotes\n/.agentmail/\n"


@unix_only
def test_git_works_as_ever_after_its_folder_is_made_anew_and_the_store_is_hidden_again(team, project):
    fill(team)
    shutil.rmtree(project / ".git")
    team.git("init", "-q")
    team.git("add", "-A")
    assert team.git("status", "--short") == "A  cart.py\n"
    team.join("bob")
    team.git("clean", "-fdx")
    assert is_whole(team)


def test_a_gitignore_that_lets_every_folder_in_breaks_no_add_and_doctor_gives_the_remedy(team, project):
    team.join("bob")
    (project / ".gitignore").write_text("*\n!*/\n!*.py\n")
    team.join("bob")
    team.git("add", "-A")
    assert team.git("status", "--short") == ""
    assert "the line !*/" in findings(team)[-1]["text"]
    (project / ".gitignore").write_text("*\n!*/\n!*.py\n.agentmail/\n")
    fill(team)
    team.git("clean", "-fdx")
    assert is_whole(team)


@unix_only
def test_committed_settings_stop_no_mail_and_have_a_home_beside_the_store(team, project, no_mailman_starts):
    (team.store / "config.toml").write_text("max_hops = 7\n")
    blob = team.git("hash-object", "-w", ".agentmail/config.toml").strip()
    team.git("update-index", "--add", "--cacheinfo", f"100644,{blob},.agentmail/config.toml")
    bob = Cli(team, "gemini", "bob")
    bob.hook("start")
    team.send("alice", "bob", "hello")
    assert "> hello" in bob.context("stop")
    assert findings(team)[-1]["fix"].startswith("git mv .agentmail/config.toml .agentmail.toml")
    team.git("mv", ".agentmail/config.toml", ".agentmail.toml")
    assert [each["level"] for each in findings(team)] == ["ok"]


@unix_only
@pytest.mark.parametrize("in_git", [True, False])
def test_a_pause_and_an_abort_stand_after_a_deletion_and_the_person_is_told_once(team, in_git):
    if not in_git:
        shutil.rmtree(team.repo / ".git")
    team.ok(None, "pause", "tidying")
    team.ok(None, "abort", "main is broken")
    shutil.rmtree(team.store)
    assert "was deleted" in team.ok(None, "inbox").err
    assert findings(team)[0]["level"] == "fault"
    assert team.run("alice", "send", "bob", "hi").code == 4
    assert "only the person" in team.run("bob", "abort", "--clear", env={"CLAUDECODE": "1"}).err
    assert team.ok(None, "abort", "--clear").out == "Abort cleared\n"
    assert "PAUSED: tidying" in team.ok(None, "top").out
    assert "was deleted" in findings(team)[-1]["text"]
    (news,) = team.ok(None, "inbox", "--json").objects
    assert (news["from"], "was deleted" in news["payload"]) == ("@mailman", True)
    assert team.ok(None, "resume").err == ""
    shutil.rmtree(team.store)
    team.send("alice", "bob", "hi")
    assert "PAUSED" not in team.ok(None, "top").out


@unix_only
def test_a_working_agent_is_stopped_after_a_deletion_and_told_to_go_on(team, project, no_mailman_starts):
    bob = Cli(team, "claude", "bob", env={"AGENTMAIL_WAKE": "no mailman starts with this"})
    bob.hook("start")
    bob.hook("prompt")
    Cli(team, "claude", "idle", env={"AGENTMAIL_WAKE": "no mailman starts with this"}).hook("start")
    team.ok(None, "pause")
    team.git("clean", "-ffdx")
    answer = bob.begin([*team.command, "hook", "claude"], bob.event("tool"))()
    assert json.loads(answer.out)["continue"] is False
    team.git("clean", "-ffdx")
    assert team.ok(None, "resume", "--json").objects[0]["woken"] == ["bob"]
    team.ok(None, "pause")
    team.git("clean", "-ffdx")
    assert team.ok(None, "resume", "--json").objects[0]["woken"] == []


@unix_only
def test_a_cli_that_starts_where_the_store_was_deleted_tells_the_person_and_makes_none(team, project):
    fill(team)
    team.git("clean", "-ffdx")
    assert "was deleted" in Cli(team, "claude").hook("start")["systemMessage"]
    assert not team.store.exists()


def test_a_store_of_1_1_0_opens_whole_and_is_hidden_from_git_by_its_first_command(team, project):
    team.install("release-1.1.0")
    expected = json.loads((FIXTURES / "release-1.1.0" / "expected.json").read_bytes())
    team.join("bob")
    team.git("clean", "-fdx")
    for command, objects in expected.items():
        found = team.ok(None, command, "--json").objects
        assert [{name: new[name] for name in old} for new, old in zip(found, objects, strict=True)] == objects, command
    assert [len(objects) for objects in expected.values()] == [3, 1, 1, 5]
    backend = new_repository(team.root / "backend")
    team.ok("api", "name", cwd=backend)
    team.ok(None, "link", backend)
    team.ok(None, "unlink", "backend")  # this carries what waits
    assert team.drain("api", cwd=backend) == ["which port?"]


@unix_only
@pytest.mark.parametrize("has_moved_in", [False, True])
def test_an_abort_from_before_git_init_stands_after_a_deletion(team, has_moved_in):
    shutil.rmtree(team.repo / ".git")
    team.ok(None, "abort", "main is broken")
    team.git("init", "-q")
    if has_moved_in:
        team.open_store().make()
    team.git("clean", "-ffdx")
    refused = team.run("alice", "send", "bob", "hi")
    assert (refused.code, "was deleted" in refused.err) == (4, True)
    team.ok(None, "abort", "--clear")
    team.git("clean", "-ffdx")
    team.send("alice", "bob", "hi")


@unix_only
def test_the_mailman_hides_a_store_that_is_older_than_its_repository(team, mailman):
    shutil.rmtree(team.repo / ".git")
    fill(team)
    mailman.open()
    team.git("init", "-q")
    mailman.pass_time(11)
    team.git("clean", "-fdx")
    assert is_whole(team)
