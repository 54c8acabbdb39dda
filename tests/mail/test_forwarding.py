"""Waiting mail and open tasks follow a rename."""

import pytest

from agentmail.identity.caller import Caller
from agentmail.mail import forwarding
from agentmail.mail.roster import Target
from agentmail.mail.sending import Draft, Sender
from tests.support.clis import Cli
from tests.support.team import eventually, unix_only

pytestmark = unix_only


@pytest.fixture(params=["a session", "a pane"])
def bob(request, team, no_mailman_starts):
    """Runs commands as an agent called bob, for whom a task was waiting before it came."""
    team.send("lead", "bob", "--task", "port the parser")
    if request.param == "a pane":
        team.windows("bob")
        team.join("bob")
        return lambda *words: team.run("bob", *words)
    cli = Cli(team, "claude", "bob")
    cli.hook("start")
    return cli.run


def payloads(bob):
    return [each["payload"] for each in bob("receive", "--all", "--json").objects]


def test_mail_and_tasks_follow_through_two_renames(team, bob):
    team.send("lead", "bob", "and the lexer")
    team.send("lead", "bob", "--urgent", "first this")
    assert bob("name", "parser") == (0, "parser\n", "")
    assert bob("name", "robert").code == 0
    assert payloads(bob) == ["first this", "port the parser", "and the lexer"]
    (task,) = team.ok(None, "pending", "--json").objects
    assert task["to"] == "robert"
    assert bob("done", task["id"], "ported").code == 0
    assert team.drain("lead") == ["ported"]
    assert team.ok("lead", "recipients").out == "lead [you]\nrobert\n"


def test_whoever_writes_to_the_old_name_is_told_the_new(team, bob):
    bob("name", "parser")
    team.run("lead", "send", "bob", "hi").refused("it is now called parser")


def test_a_message_that_raced_the_rename_follows_too(team, store, bob):
    sender = Sender(store, Caller("lead"))
    copies = sender.compose(Draft([Target("bob")], "late"))
    bob("name", "parser")
    sender.deliver(copies)
    forwarding.forward(store)
    assert len(team.unread("parser")) == 2
    assert not (team.store / "mailboxes" / "bob").exists()


def test_the_next_holder_of_the_old_name_keeps_its_own_mail_and_owes_nothing_else(team, bob):
    bob("name", "parser")
    team.send("lead", "bob", "--task", "for the next bob")
    assert payloads(bob) == ["port the parser"]
    assert [each["to"] for each in team.ok(None, "pending", "--json").objects] == ["parser", "bob"]
    assert len(team.unread("bob")) == 1


def test_a_sender_recalls_what_it_sent_under_its_old_name(team, bob):
    sent = bob("send", "lead", "--create", "oops", "--json").objects[0]["id"]
    bob("name", "parser")
    assert bob("recall", sent).out == f"Message #{sent} recalled\n"


def test_other_programs_files_of_one_name_are_both_kept(team, bob):
    team.drop("bob", "one", stamp=10**12)
    team.drop("parser", "two", stamp=10**12)
    bob("name", "parser")
    assert sorted(payloads(bob)) == ["one", "port the parser", "two"]


def test_an_ask_that_is_blocked_still_gets_its_reply(team, no_mailman_starts):
    team.join("lead")
    cli = Cli(team, "claude", "bob")
    cli.hook("start")
    answer = cli.begin([*team.command, "ask", "lead", "which port?", "--json"])
    eventually(lambda: team.unread("lead"))
    cli.run("name", "parser")
    team.ok("lead", "reply", team.ok("lead", "receive", "--json").objects[0]["id"], "8080")
    assert answer().objects[0]["payload"] == "8080"
    team.run("lead", "send", "bob", "hi").refused("it is now called parser")
