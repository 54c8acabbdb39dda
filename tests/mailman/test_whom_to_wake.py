"""Real panes and a real store. The timers have their real values, on a fake clock."""

import os
import shutil
import signal

import pytest

from agentmail.mailman import typist
from agentmail.store import entries
from agentmail.store.mailbox import Mailbox
from agentmail.terminals import tmux
from tests.support.team import eventually, new_repository


@pytest.fixture
def bob(team, mailman):
    """Send bob mail, let time pass, and count his wakes."""
    team.agents("alice", "bob")

    def after(seconds, *, mail=0):
        for _ in range(mail):
            team.send("alice", "bob", "hi")
        mailman.pass_time(seconds)
        return team.wakes("bob")

    return after


def test_a_ready_agent_is_woken_once_and_again_only_when_rearmed(team, mailman, bob):
    team.ok("bob", "status", "ready")
    mailman.open()
    assert bob(0.49, mail=1) == 0
    assert bob(0.01) == 1
    assert bob(130, mail=1) == 1
    team.ok("bob", "receive")
    assert bob(2) == 1
    team.ok("bob", "status", "ready")
    assert bob(0.5) == 2
    team.ok("bob", "receive")
    assert bob(0.5, mail=1) == 3


def test_a_reader_outside_the_pane_rearms_too(team, mailman, bob):
    team.ok("bob", "status", "ready")
    mailman.open()
    assert bob(1, mail=1) == 1
    team.ok(None, "receive", env={"AGENTMAIL_NAME": "bob"})
    assert bob(1, mail=1) == 2


def test_a_mailbox_emptied_by_a_reader_that_was_then_killed_rearms(team, mailman, bob):
    team.ok("bob", "status", "ready")
    mailman.open()
    assert bob(1, mail=1) == 1
    box = Mailbox(team.open_store(), "bob")
    with box.claim(box.files()[0]) as claim:
        claim.settle()
    bob(1)
    assert bob(1, mail=1) == 2


def test_a_wake_is_not_recorded_over_a_rearming_that_came_meanwhile(team, mailman, bob, monkeypatch):
    real = typist.wake

    def interrupted(*arguments, **options):
        outcome = real(*arguments, **options)
        monkeypatch.setattr(typist, "wake", real)
        assert team.finish(team.start("bob", "status", "ready")).code == 0
        return outcome

    monkeypatch.setattr(typist, "wake", interrupted)
    team.ok("bob", "status", "ready")
    mailman.open()
    assert bob(0.5, mail=1) == 1
    assert "notified_at" not in team.entry("bob")
    assert bob(0.5) == 2


@pytest.mark.parametrize("change", [["receive"], ["status", "work"]])
def test_the_agent_is_looked_at_again_just_before_the_wake(team, mailman, bob, monkeypatch, change):
    real = typist.wake

    def overtaken(*arguments, **options):
        assert team.finish(team.start("bob", *change)).code == 0
        return real(*arguments, **options)

    monkeypatch.setattr(typist, "wake", overtaken)
    mailman.open()
    bob(2, mail=1)
    assert team.journal("bob", "keys") == []


@pytest.mark.parametrize("status", ["work", "offline"])
def test_an_agent_that_is_not_ready_is_left_alone_until_it_is(team, mailman, bob, status):
    team.ok("bob", "status", status)
    mailman.open()
    assert bob(50, mail=1) == 0
    assert mailman.said(f"not waking bob: {'it is offline' if status == 'offline' else 'its status is work'}") == 1
    team.ok("bob", "status", "ready")
    assert bob(0.5) == 1


def test_nobody_is_woken_without_whole_unread_mail(team, mailman, bob):
    team.ok("alice", "status", "ready")
    whole = (path := team.drop("bob", "slow")).read_bytes()
    path.write_bytes(whole[:9])
    mailman.open()
    assert bob(30) == team.wakes("alice") == 0
    path.write_bytes(whole)
    assert bob(1) == 1


def test_the_mailman_sets_aside_a_file_that_stays_broken(team, mailman, bob):
    (path := team.drop("bob", "x")).write_text("{")
    mailman.open()
    assert bob(70) == 0
    assert not path.exists()
    assert "quarantine" in team.warnings[-1]


@pytest.mark.parametrize("has_entry", [False, True])
def test_a_stateless_agent_is_woken_at_once_then_every_60_seconds_until_all_is_read(team, mailman, bob, has_entry):
    if has_entry:
        team.ok("bob", "receive")
    mailman.open()
    bob(7)
    assert bob(0.5, mail=1) == 1
    assert bob(59.9, mail=1) == 1
    assert bob(0.1) == 2
    team.ok("bob", "receive")
    assert (bob(59.9), bob(0.1)) == (2, 3)
    team.ok("bob", "receive")
    assert bob(130) == 3
    assert mailman.daemon.visits.memories == {}
    assert "notified_at" not in team.entry("bob")


def test_mail_after_all_was_read_wakes_at_once_however_soon(team, mailman, bob):
    mailman.open()
    assert bob(0.5, mail=1) == 1
    team.ok("bob", "receive")
    assert bob(0.5, mail=1) == 2


def test_reminders_can_be_limited(team, mailman, bob):
    mailman.open(remind_limit=1)
    assert bob(200, mail=1) == 2
    assert mailman.said("has had its 1 reminder") == 1


def test_a_restart_forgets_reminders_and_remembers_stated_wakes(team, mailman, bob):
    team.ok("alice", "status", "ready")
    team.send("bob", "alice", "hi")
    mailman.open()
    assert bob(1, mail=1) == 1
    mailman.close()
    mailman.open()
    assert (team.wakes("alice"), team.wakes("bob")) == (1, 2)


def test_reminder_times_go_with_the_window_and_the_mailbox(team, mailman, bob):
    mailman.open()
    assert bob(1, mail=1) == 1
    team.on_pane("bob", "kill-pane")
    team.agent("bob")
    assert bob(1, mail=1) == 1
    shutil.rmtree(team.store / "mailboxes" / "bob")
    bob(1)
    assert mailman.daemon.visits.memories == {}


def test_stated_agents_go_first_and_each_is_woken_once_by_a_check(team, mailman, bob, monkeypatch):
    order = []
    monkeypatch.setattr("agentmail.mailman.visits.Mailbox", lambda store, key: order.append(key) or Mailbox(store, key))
    team.ok("bob", "status", "ready")
    team.send("bob", "alice", "hi")
    team.send("alice", "bob", "hi")
    mailman.open()
    assert order == ["bob", "alice"]
    assert team.wakes("alice") == team.wakes("bob") == 1


def test_a_failed_wake_is_logged_once_not_recorded_and_tried_again_within_10_seconds(team, mailman):
    team.agents("alice")
    team.ok("bob", "status", "ready")
    team.send("alice", "bob", "hi")
    mailman.open()
    mailman.pass_time(21)
    assert mailman.said("could not wake bob: no pane has that name") == 1
    assert "notified_at" not in team.entry("bob")
    team.agent("bob")
    mailman.pass_time(10)
    assert team.wakes("bob") == 1


def test_a_wake_that_cannot_be_recorded_is_still_given_once(team, mailman, bob):
    team.ok("bob", "status", "ready")
    (team.store / "locks" / "recipients").unlink()
    (team.store / "locks" / "recipients").mkdir()
    mailman.open()
    assert bob(1, mail=1) == bob(70, mail=1) == 1
    assert "not recorded" in team.warnings[0]


def test_unreadable_entries_make_everyone_stateless(team, mailman, bob):
    team.ok("bob", "status", "work")
    (team.store / entries.FILE).unlink()
    os.mkfifo(team.store / entries.FILE)
    team.drop("bob", "hi")
    mailman.open()
    assert bob(60) == 2
    assert sum("as if no agent had a status" in each for each in team.warnings) == 1
    assert entries.FILE in team.warnings[0]


def test_an_unreadable_mailboxes_folder_is_logged_and_the_loop_goes_on(team, mailman, bob):
    mailman.open()
    (mailboxes := team.store / "mailboxes").rmdir()
    mailboxes.touch()
    bob(15)
    assert any("cannot read the mailboxes" in warning for warning in team.warnings)
    mailboxes.unlink()
    assert bob(10, mail=1) == 1


def test_wakes_can_be_turned_off_and_ignored_windows_get_none(team, mailman, bob):
    mailman.open(wake="off")
    assert bob(1, mail=1) == 0
    assert mailman.said("the setting wake is off")
    mailman.close()
    (team.repo / ".agentmailignore").write_text("bob\n")
    mailman.open()
    assert bob(1) == 0
    assert mailman.said("listed in .agentmailignore")


def test_two_panes_with_one_name_are_never_guessed_between(team, mailman, bob):
    team.agent("bob", label="twin")
    mailman.open()
    assert bob(1, mail=1) == team.wakes("twin") == 0
    assert mailman.said("2 panes have that name")
    team.join("twin")
    assert bob(1) == 0
    assert team.wakes("twin") == 1


def test_a_pane_of_that_name_in_another_repository_is_not_ours(team, mailman):
    other = new_repository(team.root / "other")
    team.agent("bob", cwd=other)
    team.send("alice", "bob", "hi")
    mailman.open()
    assert team.wakes("bob") == 0
    assert mailman.said("works in another repository")


def test_a_pane_recorded_in_a_copied_store_is_not_trusted(team, mailman, bob):
    team.ok("alice", "status", "ready", env={"AGENTMAIL_NAME": "victim"})
    team.send("bob", "victim", "hi")
    shutil.copytree(team.store.rename(team.root / "original"), team.store)
    mailman.open()
    assert team.journal("alice", "keys") == []
    assert mailman.said("no pane has that name")


@pytest.mark.parametrize("name", ["1", "a:b", "api.v2", "%0", "Enter", "{last}"])
def test_a_name_is_never_a_tmux_target(team, mailman, name):
    team.agents("first", "second", name)
    team.send("alice", name, "hi")
    mailman.open()
    assert team.wakes(name) == 1
    assert team.journal("first", "keys") == team.journal("second", "keys") == []


def test_a_hung_tmux_delays_no_pane_of_another(team, mailman, bob, monkeypatch):
    monkeypatch.setattr(tmux, "TIMEOUT", 100)
    team.agent("aaron", server="hung")
    team.ok("aaron", "status", "ready")
    server = int(team.panes["aaron"]["TMUX"].split(",")[1])
    mailman.open()
    os.kill(server, signal.SIGSTOP)
    try:
        team.send("alice", "aaron", "hi")
        team.send("alice", "bob", "hi")
        mailman.settle()
        mailman.clock.advance(0.5)
        eventually(lambda: mailman.daemon.step(0.01) or mailman.said("woke bob"))
        assert mailman.daemon.visits.busy == {"aaron"}
    finally:
        os.kill(server, signal.SIGCONT)
    mailman.settle()
    assert team.wakes("aaron") == 1
