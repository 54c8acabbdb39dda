"""When the mailman checks. The timers have their real values, on a fake clock."""

import os
import shutil
import threading

import pytest

from agentmail.mailman.events import Sieve
from agentmail.store import duty
from tests.support.team import eventually, unix_only


def test_it_makes_the_store_checks_at_the_start_and_then_every_60_seconds(team, office):
    office.open()
    assert office.lines[0] == "File watching enabled" and (team.store / "mailboxes").is_dir()
    office.pass_time(125)
    assert office.checks == [("start", 0), ("timer", 60), ("timer", 120)]


def test_events_within_500_ms_cause_one_check_500_ms_after_the_last(team, office):
    office.open()
    for number in range(3):
        team.drop("bob", number, 1730000000000 + number)
        office.pass_time(0.4)
    office.pass_time(3)
    assert office.checks[1:] == [("events", 1.3)]


def test_a_steady_stream_is_checked_1500_ms_after_its_first_event(team, office):
    office.open()
    for number in range(17):
        team.drop("bob", number, 1730000000000 + number)
        office.pass_time(0.2)
    assert office.checks[1:] == [("events", 1.5), ("events", 3.1)]


def test_it_sees_new_mailboxes_changed_mail_and_the_entries_from_their_first_creation(team, office):
    office.open()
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
        office.pass_time(2)
        assert len(office.checks) == count
    assert len(team.unread("bob")) == 2


def test_its_own_writes_and_files_that_are_not_mail_cause_no_check(team, office, clock):
    team.agents("bob")
    team.ok("bob", "status", "ready")
    team.send("alice", "bob", "hi")
    (broken := team.drop("bob", "x", 1000000000000)).write_text("{")
    os.utime(broken, (0, 0))
    office.open()
    assert team.entry("bob")["notified_at"] and not broken.exists()
    broken.with_name(".DS_Store").touch()
    team.ok("bob", "receive", "--peek")
    office.pass_time(10)
    assert office.checks == [("start", 0)]


def test_the_safety_check_finds_what_no_event_told_of(team, office, monkeypatch):
    monkeypatch.setattr(Sieve, "matters", lambda *_: False)
    team.agents("bob")
    office.open()
    team.send("alice", "bob", "hi")
    office.pass_time(59.9)
    assert team.wakes("bob") == 0
    office.pass_time(0.1)
    assert team.wakes("bob") == 1


def test_with_watching_off_it_polls_every_10_seconds(team, office):
    office.open(watch="off")
    team.drop("bob", "hi")
    office.pass_time(25)
    assert office.checks == [("start", 0), ("poll", 10), ("poll", 20)]


@unix_only
def test_a_watch_that_the_kernel_refuses_means_polling_every_10_seconds(team, office, monkeypatch):
    import resource

    from agentmail.mailman import loop

    real, limits = loop.Watch, resource.getrlimit(resource.RLIMIT_NOFILE)
    real({str(team.repo): False}, print).close()  # so that its modules are loaded

    def out_of_descriptors(*arguments):
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
        try:
            return real(*arguments)
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)

    monkeypatch.setattr(loop, "Watch", out_of_descriptors)
    office.open()
    assert office.lines[0] == "File watching unavailable, using polling" and "refused" in office.lines[1]
    office.pass_time(25)
    assert office.checks == [("start", 0), ("poll", 10), ("poll", 20)]


@pytest.mark.parametrize("fault", ["folder deleted", "folder renamed", "thread dies"])
def test_a_watcher_that_fails_later_is_logged_and_polling_takes_over_for_good(team, office, monkeypatch, fault):
    team.agents("bob")
    office.open()
    if fault == "thread dies":
        monkeypatch.setattr(threading, "excepthook", lambda _: None)
        monkeypatch.setattr(Sieve, "matters", lambda *_: 1 / 0)
        (team.store / "anything").touch()
    elif fault == "folder deleted":
        shutil.rmtree(team.store / "mailboxes")
    else:
        (team.store / "mailboxes").rename(team.root / "elsewhere")
    eventually(office.mailman.watch.failure)
    office.pass_time(2)
    assert office.said("File watching failed, using polling: ") == 1
    team.send("alice", "bob", "hi")
    office.pass_time(30)
    polls = [at for reason, at in office.checks if reason == "poll"]
    assert polls == [1.5, 11.5, 21.5, 31.5] and office.checks[-4:] == [("poll", at) for at in polls]
    assert team.wakes("bob") == 1


@unix_only
@pytest.mark.parametrize("watch", ["auto", "off"])
def test_a_deleted_store_is_made_again_and_its_lock_retaken(team, office, watch):
    office.open(watch=watch)
    shutil.rmtree(team.store)
    office.pass_time(2)
    assert duty.is_taken(team.open_store()) and (team.store / "mailman.pid").read_text() == str(os.getpid())


@unix_only
def test_it_leaves_if_another_took_the_remade_store_first(team, office):
    office.open()
    shutil.rmtree(team.store)
    (store := team.open_store()).make()
    (successor := duty.Duty(store)).take()
    office.pass_time(2)
    assert office.mailman.stopping and office.said("another mailman")
    office.close()
    assert successor.stands()
    successor.leave()


@unix_only
def test_it_leaves_when_the_whole_repository_goes(team, office):
    office.open()
    os.chdir(team.root)
    shutil.rmtree(team.repo)
    office.pass_time(2)
    assert office.mailman.stopping and not team.repo.exists()
