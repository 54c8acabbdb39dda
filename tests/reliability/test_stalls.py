"""A clock that steps, a suspend, and a tmux that hangs or restarts stall nobody."""

import os
import signal
import subprocess

import pytest

from agentmail.terminals import tmux
from tests.support.mailman import SteppedMailman
from tests.support.team import eventually, unix_only

pytestmark = unix_only


@pytest.fixture
def mailman(team, clock):
    team.agents("alice", "bob")
    made = SteppedMailman(team, clock)
    made.open()
    yield made
    made.close()


@pytest.mark.parametrize("step", [-86400, 86400])
def test_a_step_of_the_clock_moves_no_wake_and_no_reminder(team, mailman, clock, step):
    team.send("alice", "bob", "before")
    mailman.pass_time(0.5)
    clock.start += step
    team.send("bob", "alice", "after")
    mailman.pass_time(0.5)
    assert (team.wakes("alice"), team.wakes("bob")) == (1, 1)
    mailman.pass_time(60)
    assert (team.wakes("alice"), team.wakes("bob")) == (2, 2)


def test_after_a_suspend_there_is_one_check_and_one_reminder_and_no_burst(team, mailman, clock):
    team.send("alice", "bob", "hi")
    mailman.pass_time(0.5)
    checks = len(mailman.checks)
    clock.advance(8 * 3600)
    mailman.pass_time(59)
    assert team.wakes("bob") == 2
    assert len(mailman.checks) == checks + 1


def test_a_suspended_mailman_stalls_no_mail_and_catches_up(team):
    team.agents("alice", "bob")
    mailman = team.start("alice", "mailman")
    while b"watching" not in mailman.stdout.readline():
        pass
    mailman.send_signal(signal.SIGSTOP)
    team.ok("bob", "status", "ready")
    for word in ("one", "two"):
        team.send("alice", "bob", word)
    assert team.ok("bob", "receive").out.endswith("one")
    mailman.send_signal(signal.SIGCONT)
    eventually(lambda: team.wakes("bob"))


def test_mail_moves_while_tmux_hangs(team, monkeypatch):
    team.windows("alice", "bob")
    team.join("alice", "bob")
    monkeypatch.setattr(tmux, "TIMEOUT", 0.2)
    os.kill(server := int(team.panes["bob"]["TMUX"].split(",")[1]), signal.SIGSTOP)
    try:
        team.ok("alice", "send", "bob", "hi")
        assert team.drain("bob") == ["hi"]
        assert team.ok("bob", "cleanup", "--json").objects[0]["recipients"] == 0
    finally:
        os.kill(server, signal.SIGCONT)


def test_a_restarted_tmux_gets_its_wakes_and_a_stranger_with_the_old_pane_id_gets_none(team, mailman):
    team.ok("bob", "status", "ready")
    old = team.panes["bob"]
    team.tmux("kill-server")
    probe = ["tmux", "-S", team.root / "main.socket", "list-panes"]
    eventually(lambda: b"no server" in subprocess.run(probe, capture_output=True).stderr)
    team.panes.clear()
    team.send("alice", "bob", "hi")
    mailman.pass_time(1)
    team.agents("first", "stranger", "bob")
    assert team.panes["stranger"]["id"] == old["id"]
    mailman.pass_time(10)
    assert team.wakes("bob") == 1
    assert team.journal("stranger", "keys") == []
