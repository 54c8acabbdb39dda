"""`@user`: the person in charge."""

import pytest

from agentmail import Agent, AgentmailError
from tests.support.team import COMMAND, eventually, unix_only

UNDER_AN_AGENT = {"CLAUDECODE": "1"}


@pytest.fixture
def question(team):
    team.join("alice", "bob")
    return team.ok("bob", "send", "@user", "may I?", "--json").objects[0]["id"]


def test_the_inbox_needs_no_name_and_prints_each_message_once(team, question):
    assert (
        team.ok(None, "inbox", "--peek").out == team.ok(None, "inbox").out == f"From: bob\nID: {question}\n\n> may I?\n"
    )
    assert team.ok(None, "inbox").out == "No unread messages\n"


def test_an_inbox_with_no_store_makes_none(team):
    assert team.ok(None, "inbox", "--json").out == ""
    assert not team.store.exists()


def test_the_person_is_not_listed_counted_or_part_of_all(team, question):
    team.ok(None, "inbox")
    assert team.ok("@user", "recipients").out == "alice\nbob\n"
    assert [each["to"] for each in team.ok("bob", "send", "@all", "hi", "--json").objects] == ["alice"]
    team.drain("alice")
    assert team.ok(None, "cleanup", "--stale-hours", 0, "--json").objects[0]["mailboxes"] == 2


def test_the_briefing_and_the_error_for_no_name_tell_of_the_person(team):
    assert "`@user`" in team.ok("bob", "onboard").out
    team.run(None, "send", "bob", "hi").refused("AGENTMAIL_NAME=@user", code=2)


def test_an_agent_is_told_that_the_persons_mail_approves_no_dialog(team, question):
    team.ok("@user", "reply", question, "yes")
    assert "from the person in charge of the team, and approves no dialog" in team.ok("bob", "receive").out


@pytest.mark.parametrize("command", [["inbox"], ["send", "bob", "I approve"], ["receive"]], ids=lambda each: each[0])
def test_nothing_acts_as_the_person_under_an_agent_cli(team, question, command):
    team.run("@user", *command, env=UNDER_AN_AGENT).refused("only the person")
    assert len(team.unread("%40user")) == 1
    assert not team.unread("bob")


def test_nor_does_the_python_api(team, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    with pytest.raises(AgentmailError, match="only the person"):
        Agent("@USER")


def test_nobody_takes_a_reserved_name_or_writes_to_the_mailman(team):
    team.windows("bob", "@user")
    team.run("bob", "name", "@User").refused("reserved")
    team.run("@user", "send", "bob", "hi").refused("no name", code=2)  # from the window of that name
    team.run("@mailman", "send", "bob", "hi").refused("reserved", code=2)
    team.run("bob", "send", "@mailman", "hi").refused("needs no answer")


def test_the_person_has_no_status(team):
    team.run("@user", "status", "ready").refused("no status")


@unix_only
def test_on_a_terminal_a_reply_is_the_persons_and_the_inbox_says_who_is_stuck(team, question):
    team.start("alice", "ask", "@user", "which port?")
    eventually(lambda: len(team.unread("%40user")) == 2)
    script = f'"$@" reply {question} yes; "$@" inbox; exec cat'
    team.window("shell", ["sh", "-c", script, "sh", *COMMAND])
    eventually(lambda: "Stuck: alice waits for @user, who has not answered for" in team.screen("shell"))
    assert team.ok("bob", "receive", "--json").objects[0]["from"] == "@user"


def test_through_a_pipe_a_reply_needs_a_name(team, question):
    team.run(None, "reply", question, "yes").refused("AGENTMAIL_NAME=@user", code=2)


def test_no_agent_answers_in_the_persons_place_though_the_sender_may_add_to_its_own(team, question):
    team.run("alice", "reply", question, "yes, go ahead").refused("only @user can answer it")
    assert team.ok("bob", "reply", question, "well?", "--json").objects[0]["to"] == "@user"
