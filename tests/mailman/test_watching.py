"""When the mailman checks. The timers have their real values, on a fake clock."""

import os
import shutil

import pytest

from agentmail.mailman import daemon
from agentmail.mailman.events import EventFilter
from agentmail.store import mailman_lock
from tests.support.team import unix_only


def test_its_own_writes_and_files_that_are_not_mail_cause_no_check(team, mailman, clock):
    team.agents("bob")
    team.ok("bob", "status", "ready")
    team.send("alice", "bob", "hi")
    (broken := team.drop("bob", "x", 1000000000000)).write_text("{")
    os.utime(broken, (0, 0))
    mailman.open()
    assert team.entry("bob")["notified_at"]
    assert not broken.exists()
    broken.with_name(".DS_Store").touch()
    team.ok("bob", "receive", "--peek")
    mailman.pass_time(10)
    assert mailman.checks == [("start", 0)]


def test_the_safety_check_finds_what_no_event_told_of(team, mailman, monkeypatch):
    monkeypatch.setattr(EventFilter, "matters", lambda *_: False)
    team.agents("bob")
    mailman.open()
    team.send("alice", "bob", "hi")
    mailman.pass_time(59.9)
    assert team.wakes("bob") == 0
    mailman.pass_time(0.1)
    assert team.wakes("bob") == 1


@unix_only
def test_a_watch_that_the_kernel_refuses_means_polling_every_10_seconds(team, mailman, monkeypatch):
    import resource

    real, limits = daemon.Watch, resource.getrlimit(resource.RLIMIT_NOFILE)
    real({str(team.repo): False}, print).close()  # so that its modules are loaded

    def out_of_descriptors(*arguments):
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
        try:
            return real(*arguments)
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)

    monkeypatch.setattr("agentmail.system.watch.kqueue._allow_more_descriptors", lambda: None)
    monkeypatch.setattr(daemon, "Watch", out_of_descriptors)
    mailman.open()
    assert mailman.lines[0] == "File watching unavailable, using polling"
    assert "refused" in mailman.lines[1]
    mailman.pass_time(25)
    assert mailman.checks == [("start", 0), ("poll", 10), ("poll", 20)]


@unix_only
@pytest.mark.parametrize("watch", ["auto", "off"])
def test_a_deleted_store_is_made_again_and_its_lock_retaken(team, mailman, watch):
    mailman.open(watch=watch)
    shutil.rmtree(team.store)
    mailman.pass_time(3)
    assert mailman_lock.is_taken(team.open_store())
    assert (team.store / "mailman.pid").read_text() == str(os.getpid())


@unix_only
def test_it_leaves_if_another_took_the_remade_store_first(team, mailman):
    mailman.open()
    shutil.rmtree(team.store)
    (store := team.open_store()).make()
    (successor := mailman_lock.MailmanLock(store)).take()
    mailman.pass_time(3)
    assert mailman.daemon.stopping
    assert mailman.said("another mailman")
    mailman.close()
    assert successor.stands()
    successor.leave()


@unix_only
def test_it_leaves_when_the_whole_repository_goes(team, mailman):
    mailman.open()
    os.chdir(team.root)
    shutil.rmtree(team.repo)
    mailman.pass_time(3)
    assert mailman.daemon.stopping
    assert not team.repo.exists()
