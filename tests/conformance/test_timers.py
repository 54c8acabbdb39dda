"""When the mailman checks, over each real backend. The timers have their real values, on a fake clock."""

import shutil
import threading

import pytest

from agentmail.mailman.events import EventFilter
from tests.support.mailman import SteppedMailman
from tests.support.team import deletes_a_watched_folder, eventually


@pytest.fixture
def mailman(team, clock, backend):
    made = SteppedMailman(team, clock)
    yield made
    made.close()


def test_it_makes_the_store_checks_at_the_start_and_then_every_60_seconds(team, mailman, backend):
    mailman.open()
    assert mailman.lines[0] == "File watching enabled"
    assert (team.store / "mailboxes").is_dir()
    assert mailman.lines[1] == f"watching with {backend}"
    mailman.pass_time(125)
    assert mailman.checks == [("start", 0), ("timer", 60), ("timer", 120)]


def test_events_within_500_ms_cause_one_check_500_ms_after_the_last(team, mailman):
    mailman.open()
    for number in range(3):
        team.drop("bob", number, 1730000000000 + number)
        mailman.pass_time(0.4)
    mailman.pass_time(3)
    assert mailman.checks[1:] == [("events", 1.3)]


def test_a_steady_stream_is_checked_1500_ms_after_its_first_event(team, mailman):
    mailman.open()
    for number in range(17):
        team.drop("bob", number, 1730000000000 + number)
        mailman.pass_time(0.2)
    assert mailman.checks[1:] == [("events", 1.5), ("events", 3.1)]


def test_it_sees_new_mailboxes_changed_mail_and_the_entries_from_their_first_creation(team, mailman):
    mailman.open()
    changes = [
        (team.store / "mailboxes" / "bob").mkdir,
        lambda: team.drop("bob", "new", 1730000000000),
        lambda: team.drop("bob", "changed", 1730000000000),
        lambda: team.ok("bob", "status", "work"),
        lambda: team.ok("bob", "status", "work"),
        lambda: (team.store / "mailboxes" / "bob.jsonl").write_text('{"id": "AAAAAAAA", "message": "go"}\n'),
    ]
    for count, change in enumerate(changes, 2):
        change()
        mailman.pass_time(2)
        assert len(mailman.checks) == count
    assert len(team.unread("bob")) == 2


def test_with_watching_off_it_polls_every_10_seconds(team, mailman):
    mailman.open(watch="off")
    team.drop("bob", "hi")
    mailman.pass_time(25)
    assert mailman.checks == [("start", 0), ("poll", 10), ("poll", 20)]


@pytest.mark.parametrize(
    "fault", [pytest.param("folder deleted", marks=deletes_a_watched_folder), "folder renamed", "thread dies"]
)
def test_a_watcher_that_fails_later_is_logged_and_polling_takes_over_for_good(team, mailman, monkeypatch, fault):
    mailman.open()
    if fault == "thread dies":
        monkeypatch.setattr(threading, "excepthook", lambda _: None)
        monkeypatch.setattr(EventFilter, "matters", lambda *_: 1 / 0)
        (team.store / "anything").touch()
    elif fault == "folder deleted":
        shutil.rmtree(team.store / "mailboxes")
    else:
        (team.store / "mailboxes").rename(team.root / "elsewhere")
    eventually(mailman.daemon.watch.failure)
    mailman.pass_time(3)
    assert mailman.said("File watching failed, using polling: ") == 1
    team.send("alice", "bob", "hi")
    mailman.pass_time(30)
    polls = [at for reason, at in mailman.checks if reason == "poll"]
    assert polls == pytest.approx([2.6, 12.6, 22.6, 32.6])
    assert mailman.checks[-4:] == [("poll", at) for at in polls]
    assert mailman.said("wake bob") == 1
