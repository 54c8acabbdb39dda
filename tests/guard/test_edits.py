"""Edits of a file that a teammate has edited."""

import json
import os
import shutil
import subprocess

import pytest

from agentmail import clis
from agentmail.clis.events import Moment, Reply
from agentmail.clis.plugins import PluginAdapter
from agentmail.guard import overview
from tests.support.clis import hooks_in, recorded
from tests.support.editors import Editor, Use, changed
from tests.support.team import lacking, unix_only


def test_the_first_edit_is_refused_and_the_second_is_told_to_the_owner(team, alice, bob):
    alice.write("cart.py")
    refusal = bob.write("cart.py").refusal
    assert "alice (at work) has uncommitted edits in cart.py" in refusal
    assert "agentmail ask alice" in refusal
    assert alice.news() == ""
    assert bob.write("cart.py") == Use()
    assert "bob has also edited cart.py" in alice.news()
    assert [bob.write("cart.py"), alice.write("cart.py")] == [Use(), Use()]
    assert overview.look(team.open_store())["bob"] == (["cart.py"], [], [{"file": "cart.py", "with": "alice"}])


def test_top_shows_each_agents_files_and_collisions(team, alice, bob):
    team.ok("alice", "reserve", "docs/**")
    alice.write("tax.py")
    for agent in (alice, bob, bob):
        agent.write("cart.py")
    shown = team.ok(None, "top").out
    assert "Collision: cart.py (alice and bob)" in shown
    assert "edits cart.py, tax.py; reserved docs/**" in shown
    assert [row["files"] for row in team.ok(None, "top", "--json").objects] == [["cart.py", "tax.py"], ["cart.py"]]


def test_a_refusal_says_what_the_owner_is_doing(team, alice, bob):
    team.ok("alice", "status", "work", "--doing", "the cart total")
    alice.write("cart.py")
    assert "alice (at work: the cart total)" in bob.write("cart.py").refusal


@pytest.mark.parametrize("ending", ["commit -qam done", "restore cart.py", "stash -q"])
def test_a_mark_ends_with_its_change(team, alice, bob, ending):
    alice.write("cart.py")
    team.git(*ending.split())
    assert overview.look(team.open_store()) == {}
    assert [bob.write("cart.py"), bob.write("cart.py")] == [Use(), Use()]
    assert "bob" in alice.write("cart.py").refusal


def test_a_persons_change_after_the_commit_is_not_the_agents(team, alice, bob):
    team.git("pack-refs", "--all")
    alice.write("cart.py")
    alice.write("tax.py")
    team.git("commit", "-qm", "Cart", "cart.py")
    for name in ("cart.py", "tax.py"):
        (team.repo / name).write_text(changed(3, "alice") + "by hand")
    assert bob.write("cart.py") == Use()
    assert "alice" in bob.write("tax.py").refusal


@unix_only
def test_new_and_ignored_files_count_under_any_spelling(team, alice, bob):
    (team.repo / "link").symlink_to("sub")
    for path, spelling in [("sub/new [1].py", "link/new [1].py"), ("a.env", "sub/../a.env")]:
        alice.write(path)
        assert path in bob.write(spelling).refusal
    alice.write("../outside.txt")
    assert bob.write("../outside.txt") == Use()


def test_a_subagent_edits_as_its_parent_and_takes_none_of_its_news(alice, bob):
    subagent = {"agent_id": "a1"}
    alice.write("cart.py", extra=subagent)
    assert "alice" in bob.write("cart.py", extra=subagent).refusal
    bob.write("cart.py", extra=subagent)
    assert alice.write("tax.py", extra=subagent) == Use()
    assert "cart.py" in alice.news()


def test_an_edit_that_fails_marks_nothing(team, alice, bob):
    (team.repo / "cart.py").write_text("by hand")
    alice.hook("failed_tool", tool_name="Edit", tool_input={"file_path": "cart.py"})
    assert bob.write("cart.py") == Use()


def test_two_hooks_give_one_call_one_answer(team, alice, bob):
    alice.write("cart.py")
    call = {"tool_name": "Edit", "tool_input": {"file_path": "cart.py"}}
    assert [bob.hook("before_tool", **call)["permissionDecision"] for _ in range(2)] == ["deny", "deny"]


def test_edits_at_the_same_moment_are_told_to_both(team, alice, bob):
    said = bob.use("Write", {"file_path": "cart.py"}, lambda: alice.write("cart.py")).said
    assert "alice has also edited cart.py" in said
    assert "bob has also edited cart.py" in alice.news()


def test_warn_refuses_nothing_and_off_leaves_no_trace(team, alice, bob):
    (team.store / "config.toml").write_text('guard = "off"')
    before = team.snapshot(team.store / "guard")
    alice.write("tax.py")
    assert team.snapshot(team.store / "guard") == before
    (team.store / "config.toml").write_text('guard = "warn"')
    alice.write("cart.py")
    assert "no edit of a reserved file is refused" in team.ok("alice", "reserve", "sub").err
    assert "alice" in bob.write("cart.py").said
    assert "alice has reserved sub" in bob.write("sub/api.py").said
    assert "A copy from before it" in bob.bash("git stash").said


def test_a_lone_agent_needs_no_git_and_gets_no_copies(team, alice):
    alice.env = {"PATH": ""}
    alice.write("cart.py")
    for line in ("git add -A", "git pull", "git stash pop", "git alias", "git commit -m all"):
        assert alice.bash(line) == Use()
    team.git("restore", ".")
    assert [alice.hook("stop"), alice.hook("prompt"), alice.news()] == [{}, {}, ""]
    assert not (team.store / "mailman.log").exists()
    assert not (team.repo / ".git" / "agentmail-copies").exists()


def test_a_guard_that_cannot_work_lets_the_call_through_and_tells_the_person_once(team, alice, bob):
    alice.write("cart.py")
    bob.env = {"PATH": ""}
    for line in ("git add tax.py sub", "git status"):
        assert bob.bash(line) == Use()
    assert not team.unread("@user")
    event = recorded("claude", "before_tool", session_id=f"bob-{id(bob)}", cwd=str(team.repo), tool_name="Bash")
    stdin = json.dumps(event | {"tool_input": {"command": "git stash"}}).encode()
    first, second = (team.ok("bob", "hook", "claude", stdin=stdin, env=bob.env).out for _ in range(2))
    assert "guard cannot work" in json.loads(first)["systemMessage"]
    assert second == ""
    assert ["git is not on the PATH" in each["payload"] for each in team.ok(None, "inbox", "--json").objects] == [True]
    assert "let bob's call through: git is not on the PATH" in (team.store / "mailman.log").read_text()
    assert "cannot protect the edits" in team.run(None, "doctor", env=bob.env).out


@unix_only
def test_the_repository_chooses_no_program_and_its_index_stays_as_it_is(team, alice, bob):
    (program := team.repo / "git").write_text(f"#!/bin/sh\ntouch {team.root}/ran\n")
    program.chmod(0o755)
    (team.repo / ".gitattributes").write_text("* filter=own\n")
    for setting in ("core.fsmonitor", "filter.own.clean", "filter.own.process"):
        team.git("config", setting, program)
    team.git("config", "filter.own.required", "true")
    bob.env = {"PATH": f".:{team.repo}:{os.environ['PATH']}"}
    alice.write("cart.py", changed(3, "LINE 3"))
    os.utime(team.repo / "tax.py", (1, 1))
    shutil.rmtree(team.repo / ".git" / "agentmail-copies")
    before = team.snapshot(team.repo / ".git")
    assert bob.write("cart.py").refusal
    assert bob.bash("git stash").refusal
    assert not (team.root / "ran").exists()
    assert team.snapshot(team.repo / ".git") == before


PATCH = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b c.py\n+x\n*** Delete File: /d\n*** End Patch"


@unix_only
@pytest.mark.parametrize(
    ("cli", "tool", "given", "files"),
    [
        ("claude", "NotebookEdit", {"notebook_path": "/a.ipynb"}, ["/a.ipynb"]),
        ("claude", "Read", {"file_path": "/a"}, None),
        ("claude", "Bash", {"command": "ls"}, []),
        ("claude", "Edit", "text", None),
        ("codex", "apply_patch", {"command": PATCH}, ["/r/a.py", "/r/b c.py", "/d"]),
        ("codex", "Bash", {"command": f"cd s && apply_patch <<'E'\n{PATCH}\nE"}, ["/r/s/a.py", "/r/s/b c.py", "/d"]),
        ("gemini", "replace", {"file_path": "a.py"}, ["/r/a.py"]),
    ],
)
def test_each_cli_names_the_files_of_an_edit(cli, tool, given, files):
    event = clis.named(cli).parse(recorded(cli, "before_tool", cwd="/r", tool_name=tool, tool_input=given))
    assert (event and list(event.tool.files)) == files


@pytest.mark.parametrize("cli", [each.name for each in clis.every() if not isinstance(each, PluginAdapter)])
def test_each_cli_is_given_a_refusal_and_is_hooked_only_for_edits_and_the_shell(team, cli):
    adapter = clis.named(cli)
    event = adapter.parse(recorded(cli, "before_tool"))
    assert event.moment is Moment.BEFORE_TOOL
    written = json.dumps(adapter.render(event, Reply(refusal="because")))
    assert '"deny"' in written
    assert '"because"' in written
    hooks = hooks_in(team.ok(None, "setup", cli, "--json").objects[0]["path"])
    assert all(group["matcher"] for group in hooks[event.name])


@unix_only
def test_a_repository_in_the_reftable_format_has_its_branch_and_its_commits(team, no_mailman_starts, monkeypatch):
    monkeypatch.setenv("PATH", os.pathsep.join(filter(None, map(os.environ.get, ("PYTEST_NEW_GIT", "PATH")))))
    shutil.rmtree(team.repo / ".git")
    try:
        team.git("init", "-q", "--ref-format=reftable", "-b", "feature/cart")
    except subprocess.CalledProcessError:
        lacking("git 2.45 or later")
    team.git("commit", "-q", "--allow-empty", "-m", "Begin")
    alice, bob = Editor(team, "alice"), Editor(team, "bob")
    assert team.ok("bob", "recipients", "--json").objects[0]["branch"] == "feature/cart"
    alice.write("cart.py")
    team.git("add", "cart.py")
    team.git("commit", "-qm", "Hers")
    (team.repo / "cart.py").write_text("the person's\n")
    assert bob.write("cart.py") == Use()
    team.git("checkout", "-q", "--detach")
    assert team.ok("bob", "recipients", "--json").objects[0]["branch"] == team.git("rev-parse", "HEAD")[:8]
