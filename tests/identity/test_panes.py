"""Who the caller is, and who can be written to."""

import os
import shutil

import pytest

from tests.support.team import eventually


def name(team, who, **options):
    return team.ok(who, "name", **options).out.removesuffix("\n")


def split(team, label, new_label):
    team.window(None, label=new_label, opener=["split-window", "-t", team.panes[label]["id"]])


def test_the_name_is_the_variable_else_the_binding_else_the_window_of_ones_own_pane(team):
    team.windows("alice", "bob")
    assert name(team, "bob") == "bob"
    team.ok("bob", "name", "Reviewer #{pid};")
    team.on_pane("bob", "rename-window", "node")
    assert name(team, "bob") == "Reviewer #{pid};"
    assert name(team, "bob", env={"AGENTMAIL_NAME": "script"}) == "script"
    team.run("bob", "name", "other", env={"AGENTMAIL_NAME": "script"}).refused("AGENTMAIL_NAME")


def test_a_binding_outlasts_the_store(team):
    team.windows("alice")
    team.ok("alice", "name", "lead")
    shutil.rmtree(team.store)
    assert name(team, "alice") == "lead"


def test_split_panes_can_be_separate_agents(team):
    team.windows("pair")
    split(team, "pair", "right")
    team.ok("pair", "name", "pair")
    team.ok("right", "name", "right")
    team.ok("pair", "send", "right", "hi")
    assert (team.drain("pair"), team.drain("right")) == ([], ["hi"])


def test_a_name_in_use_cannot_be_bound_until_its_pane_closes(team):
    team.windows("alice", "bob")
    team.run("alice", "name", "BOB").refused("taken by pane")
    team.on_pane("bob", "kill-pane")
    assert team.ok("alice", "name", "bob", "--json").objects == [{"name": "bob"}]


@pytest.mark.parametrize("command", [["name"], ["receive"], ["status", "work"]])
def test_these_make_the_mailbox_and_record_the_pane(team, command):
    team.windows("alice", "bob")
    team.ok("bob", *command)
    assert (team.store / "mailboxes" / "bob").is_dir()
    assert team.entry("bob")["pane"]["id"] == team.panes["bob"]["id"]


def test_with_no_name_there_is_one_clear_line(team):
    team.run(None, "name").refused("tmux", "AGENTMAIL_NAME", code=2)
    team.run(None, "name", "bob").refused("tmux", code=2)
    assert not team.store.exists()


def test_a_closed_pane_or_a_restarted_server_gives_no_name(team):
    team.windows("alice", "bob")
    team.on_pane("bob", "kill-pane")
    team.run("bob", "receive").refused("has closed", code=2)
    team.run("bob", "name", "x").refused("has closed", code=2)
    old = team.panes.pop("alice")
    team.tmux("kill-server")
    eventually(lambda: team.run(None, "name", env={"TMUX": old["TMUX"], "TMUX_PANE": old["id"]}).code == 2)
    team.panes.clear()
    team.windows("stranger")
    assert team.panes["stranger"]["id"] == old["id"]
    team.run(None, "receive", env={"TMUX": old["TMUX"], "TMUX_PANE": old["id"]}).refused("has closed", code=2)


def test_mail_works_where_tmux_cannot_be_reached(team):
    team.windows("alice", "bob", "carol")
    team.join("alice", "bob")
    team.run("carol", "recipients", env={"PATH": ""}).refused("tmux is not on PATH", "AGENTMAIL_NAME", code=2)
    os.rename(socket := team.root / "main.socket", hidden := team.root / "hidden.socket")
    team.ok("alice", "send", "bob", "by the recorded name")
    team.ok("carol", "send", "bob", "by the variable", env={"AGENTMAIL_NAME": "carol"})
    assert team.drain("bob") == ["by the recorded name", "by the variable"]
    os.rename(hidden, socket)


def test_recipients_are_the_sessions_windows_and_the_stores_names(team):
    team.windows("zed", "alice")
    team.window("far", opener=["new-session", "-n", "far"])
    team.join("script")
    team.ok("alice", "status", "work")
    team.send("zed", "alice", "hi")
    assert team.ok("zed", "recipients").out == "zed [you]\nalice\nscript\n"
    listed = team.ok("zed", "recipients", "--json").objects[1]
    assert {field: listed[field] for field in ("name", "is_current", "status", "unread")} == {
        "name": "alice",
        "is_current": False,
        "status": "work",
        "unread": 1,
    }
    team.run("zed", "send", "far", "hi").refused("recipient not found")
    team.join("far")
    team.ok("zed", "send", "far", "hi")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_ignored_windows_are_not_agents(team, encoding):
    team.windows("alice", "htop", "dev server")
    (team.repo / ".agentmailignore").write_bytes("HTOP\r\n\r\n  dev server \r\n".encode(encoding))
    assert team.ok("alice", "recipients", cwd=team.repo / "sub").out == "alice [you]\n"
    team.run("alice", "send", "--create", "htop", "hi").refused("recipient not found", ".agentmailignore")


def test_onboard_says_who_is_here(team):
    team.windows("alice", "bob", "notes")
    team.join("bob")
    briefing = team.ok("alice", "onboard").out
    assert "You are **alice**. Other agents: bob." in briefing
    assert "agentmail receive --all" in briefing
    assert team.ok(None, "onboard", "--json").objects[0]["name"] is None
