import os

from agentmail.identity.caller import Caller
from agentmail.mail import cleanup
from agentmail.mail.cleanup import Removed
from agentmail.mail.receiving import Reader

HOUR = 3600
SWEEP = """
import os
from agentmail.cli.main import run
while not os.path.exists("enough"):
    assert run(["cleanup", "--stale-hours", "0", "--delivered-hours", "0"]) == 0
"""


def clean(store, dry_run=False):
    return cleanup.clean(store, 48 * HOUR, 2 * HOUR, dry_run=dry_run)


def test_read_mail_goes_after_two_hours_and_unread_mail_never(team, store, clock):
    team.drop("bob", "sent long ago, read now", 1000000000000)
    team.drain("bob")
    team.drop("bob", "unread", 1000000000001)
    clock.advance(2 * HOUR - 60)
    assert clean(store) == Removed()
    clock.advance(1000 * HOUR)
    assert clean(store) == Removed(messages=1)
    assert os.listdir(store.path("archive")) == os.listdir(store.path("receipts")) == []
    assert team.drain("bob") == ["unread"]


def test_a_closed_pane_loses_its_entry_and_its_mailbox_if_that_is_empty(team, store):
    team.windows("stays", "empty", "has-mail")
    team.join("stays", "empty", "has-mail")
    team.send("stays", "has-mail", "keep")
    for label in ("empty", "has-mail"):
        team.on_pane(label, "kill-pane")
    before = team.snapshot()
    assert clean(store, dry_run=True) == Removed(offline=2, mailboxes=1)
    assert team.snapshot() == before
    assert clean(store) == Removed(offline=2, mailboxes=1)
    assert sorted(os.listdir(store.path("mailboxes"))) == ["has-mail", "stays"]


def test_an_agent_with_no_pane_goes_after_48_unused_hours(team, store, clock):
    team.ok("script", "status", "ready")
    clock.advance(47.9 * HOUR)
    assert clean(store) == Removed()
    clock.advance(0.2 * HOUR)
    assert clean(store) == Removed(stale=1, mailboxes=1)


def test_reading_an_empty_mailbox_counts_as_use(team, store):
    reader = Reader(store, Caller("worker"))
    os.utime(reader.mailbox.folder, (0, 0))
    reader.take(print)
    assert clean(store) == Removed()


def test_a_live_pane_keeps_its_mailbox_and_a_tmux_that_cannot_be_asked_removes_nobody(team, store, clock):
    team.windows("bob")
    team.join("bob")
    with team.acting_as("bob", {"PATH": ""}):
        assert clean(store) == Removed()
    clock.advance(49 * HOUR)
    assert clean(store) == Removed(stale=1)


def test_leftovers_of_killed_processes_are_swept_and_live_ones_are_not(team, store, clock):
    (team.store / "tmp" / "1-dead.part").touch()
    (team.store / "locks" / "claim-dead").touch()
    with store.lock("claim-live", transient=True):
        clean(store)
        assert os.listdir(store.path("tmp")) == ["1-dead.part"]
        clock.advance(2 * HOUR)
        clean(store)
        assert os.listdir(store.path("tmp")) == []
        assert sorted(os.listdir(store.path("locks"))) == ["claim-live", "recipients"]


def test_a_racing_cleanup_costs_no_mail(team, store):
    sweeper = team.python(None, SWEEP)
    sweeper.stdout.readline()
    for number in range(100):
        team.send("alice", "bob", f"m{number}")
        assert team.drain("bob") == [f"m{number}"]
        os.read(sweeper.stdout.fileno(), 2**16)
    (team.repo / "enough").touch()
    assert team.finish(sweeper)[::2] == (0, "")


def test_bad_hours_are_refused(team):
    for hours in ("-1", "nan", "soon"):
        team.run(None, "cleanup", "--stale-hours", hours).refused("--stale-hours")
