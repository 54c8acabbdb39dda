"""Mail for other hosts before any server has it."""

import errno
import json
import os

import pytest

from agentmail.errors import RecipientNotFound
from agentmail.identity.caller import Caller
from agentmail.mail.roster import targets
from agentmail.mail.sending import Draft, Sender
from agentmail.relay import wire
from agentmail.relay.agenda import OUTBOX, SURVEY, Agenda
from agentmail.relay.departures import Departures
from agentmail.remote import hosts, outbox
from agentmail.system import files
from tests.support.team import linux_only

RELAY = {"AGENTMAIL_RELAY": "nats://127.0.0.1:1", "AGENTMAIL_TEAM": "real_team", "AGENTMAIL_HOST": "a"}


def batch(team, payloads):
    lines = "".join(json.dumps({"to": "bob@b", "payload": each}) + "\n" for each in payloads).encode()
    return team.run("alice", "send", "--batch", "--create", stdin=lines, env=RELAY)


def forwarded(store):
    parcels = Departures(store, "real_team").due("b", 2**20)
    return [wire.item(line)["payload"] for each in parcels for line in wire.lines(each.data)]


def refuse(number):
    def refused(*_):
        raise OSError(number, os.strerror(number))

    return refused


@pytest.mark.parametrize("hard_links", [True, False])
def test_each_message_of_a_batch_is_shown_recalled_and_forwarded_alone(team, store, monkeypatch, hard_links):
    if not hard_links:
        monkeypatch.setattr(os, "link", refuse(errno.EPERM))
    payloads = ["one", 'two\n{"id": "', {"id": "three"}, "x" * 20_000, "five"]
    ids = [each["id"] for each in batch(team, payloads).objects]
    assert [team.ok(None, "show", each, "--json").objects[0]["payload"] for each in ids] == payloads
    team.ok("alice", "recall", ids[1])
    assert [each["payload"] for each in team.ok(None, "log", "--json").objects] == payloads
    assert forwarded(store) == payloads[:1] + payloads[2:]


@linux_only  # Windows syncs no folder, and macOS does it by another call
def test_a_batch_is_reported_only_after_its_file_and_folder_are_synced(team, store, monkeypatch):
    batch(team, ["makes the folders"])
    synced, real = [], files.sync
    monkeypatch.setattr(
        files, "sync", lambda descriptor: (synced.append(os.fstat(descriptor).st_ino), real(descriptor))
    )
    batch(team, range(50))
    (box,) = outbox.boxes(store)
    assert {os.stat(box.path(file)).st_ino for file in box.in_order()[1:]} == set(synced[:-1])
    assert synced[1:] == [os.stat(box.folder).st_ino]
    monkeypatch.setattr(files, "sync_folder", refuse(errno.EIO))
    batch(team, range(2)).refused("2 may arrive all the same")


def test_a_damaged_file_in_the_outbox_is_set_aside_and_holds_up_nothing(team, store, clock):
    batch(team, [1, 2])
    (box,) = outbox.boxes(store)
    os.link(box.path(box.files()[0]), box.path("1000000000000-1-000000-NotInIt1.json"))
    clock.advance(3600)
    assert forwarded(store) == [1, 2]
    assert "quarantine" in team.warnings[0]


def test_an_address_is_checked_and_a_literal_name_stays_local(team):
    team.run("alice", "send", "bob@", "x", env=RELAY).refused("`@` is reserved", "NAME@HOST")
    team.run("alice", "send", "bob@b", "x").refused("no relay is set", "-r")
    assert not team.store.exists()
    team.ok("alice", "send", "-r", "bob@b", "literal", "--create", env=RELAY)
    team.ok("alice", "send", "carol@A", "own host", "--create", env=RELAY)
    assert (team.drain("bob@b"), team.drain("carol")) == (["literal"], ["own host"])
    team.ok("alice", "reply", team.send("bob@b", "alice", "from here"), "answer", env=RELAY)
    assert team.drain("bob@b") == ["answer"]
    assert not (team.store / "relay").exists()


def test_a_job_that_is_put_off_runs_after_that_time_and_not_before(store, clock):
    agenda = Agenda(store)
    agenda.put_off(OUTBOX, 0.1)
    agenda.call(OUTBOX)
    clock.advance(0.09)
    assert not agenda.take(OUTBOX)
    clock.advance(0.02)
    assert agenda.take(OUTBOX)
    assert not agenda.take(OUTBOX)


@pytest.mark.parametrize(("agents", "seconds"), [(3, 5), (20, 5), (100, 25)])
def test_a_larger_team_is_surveyed_less_often_unless_something_changes(store, clock, agents, seconds):
    agenda = Agenda(store)
    agenda.take(SURVEY)
    agenda.pace_surveys(agents)
    clock.advance(seconds - 0.1)
    assert not agenda.take(SURVEY)
    clock.advance(0.2)
    assert agenda.take(SURVEY)
    agenda.call(SURVEY)
    clock.advance(0.3)
    assert agenda.take(SURVEY)


def test_a_running_sender_can_write_to_an_agent_as_soon_as_it_has_been_seen(team, store):
    with team.acting_as(None, RELAY):
        sender, draft = Sender(store, Caller("alice")), Draft(targets("bob@b"), "hi")
        with pytest.raises(RecipientNotFound):
            sender.send(draft)
        hosts.save(store, "real_team", hosts.Host("b", 0.0, {"bob": "ready"}))
        assert sender.send(draft)[0]["to"] == "bob@b"
