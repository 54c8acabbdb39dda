"""The program from outside: which backend it runs, its wakes, both fallbacks, and its locks."""

import ctypes
import os
import shutil
import sys
from contextlib import contextmanager

import pytest

from agentmail.wake import WAKE_LINE
from tests.support.pane_agent import PaneAgent
from tests.support.running import Running
from tests.support.team import eventually, under_wine, unprivileged

pytestmark = pytest.mark.usefixtures("program")
NEVER = 3600  # for a timer that must not be what finds the mail
BACKLOG = 400 if under_wine() else 10_000  # Wine reads a whole folder for each file that it makes there
# macOS gives a process 256 descriptors. Windows has no such limit to lower.
AT_MACOS_LIMIT = [] if sys.platform == "win32" else ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh"]


@contextmanager
def unwatchable(folder):
    """Have the system itself refuse a watch on this folder, while the files in it stay usable."""
    if sys.platform == "win32":
        kernel32 = ctypes.WinDLL("kernel32")
        kernel32.CreateFileW.restype = ctypes.c_void_p
        # A watch must read the folder. The mailman must still be able to rename a file into it.
        listing, share_write_and_delete, existing, as_folder = 1, 0x2 | 0x4, 3, 0x02000000
        handle = kernel32.CreateFileW(str(folder), listing, share_write_and_delete, None, existing, as_folder, None)
        yield
        kernel32.CloseHandle(ctypes.c_void_p(handle))
    else:
        folder.chmod(0o300)
        yield
        folder.chmod(0o700)


def is_woken_and_reads(team, bob, mailman):
    assert team.call("alice", "send", "bob", "héllo 日本").code == 0
    mailman.until("woke bob")
    assert eventually(lambda: bob.lines) == [WAKE_LINE]
    return bob.run("receive", "--json").objects[0]["payload"] == "héllo 日本"


def test_an_event_from_this_backend_wakes_an_agent(team, backend):
    mailman = Running(team, safety_interval=NEVER)
    assert mailman.lines[1:3] == ["File watching enabled", f"watching with {backend}"]
    assert is_woken_and_reads(team, PaneAgent(team, "bob").ready_as("bob"), mailman)
    assert mailman.said("check (events)")
    assert not mailman.said("poll")


def test_a_burst_of_mail_causes_one_check(team, store, backend):
    team.drop("early", "hi")
    mailman = Running(team, safety_interval=NEVER, debounce=2)  # long enough to hold the burst on a busy machine
    mailman.until("wake early")  # so the first check is over
    for number in range(20):
        team.drop("bob", number, 1730000000000 + number)
    mailman.until("wake bob")
    assert team.call(None, "mailman", "--stop").code == 0
    mailman.until("stopped")
    assert mailman.said("check (events)") == 1


def test_a_refused_watch_means_polling_which_wakes(team, store, backend):
    bob = PaneAgent(team, "bob").ready_as("bob")
    with unwatchable(team.store):
        mailman = Running(team, before=unprivileged(), poll_interval=0.3)
    assert mailman.lines[1] == "File watching unavailable, using polling"
    assert is_woken_and_reads(team, bob, mailman)
    assert mailman.said("check (poll)")
    assert not mailman.said("check (events)")


def test_a_watch_that_fails_later_means_polling_which_wakes(team, backend):
    mailman = Running(team, safety_interval=NEVER, poll_interval=0.3)
    assert mailman.said(f"watching with {backend}")
    (team.store / "mailboxes").rename(team.root / "elsewhere")
    mailman.until("File watching failed, using polling")
    mailman.until("check (poll)")
    checks = mailman.said("check (events)")
    assert is_woken_and_reads(team, PaneAgent(team, "bob").ready_as("bob"), mailman)
    assert mailman.said("check (events)") == checks


def test_it_goes_on_watching_with_10000_unread_messages_and_256_descriptors(team, store, backend):
    first = team.drop("busy", "x", 1730000000000)
    for number in range(1, BACKLOG - 200):
        shutil.copyfile(first, first.with_name(f"{1730000000000 + number}-1.json"))
    mailman = Running(team, before=AT_MACOS_LIMIT, safety_interval=NEVER)
    for number in range(BACKLOG - 200, BACKLOG):
        shutil.copyfile(first, first.with_name(f"{1730000000000 + number}-1.json"))
    assert is_woken_and_reads(team, PaneAgent(team, "bob").ready_as("bob"), mailman)
    assert mailman.said(f"watching with {backend}")
    assert not mailman.said("poll")
    assert team.call("busy", "receive", "--wait", "--json", before=AT_MACOS_LIMIT).objects[0]["payload"] == "x"
    assert len(team.unread("busy")) == BACKLOG - 1


def test_it_goes_on_watching_with_more_mailboxes_than_descriptors(team, store, backend):
    for number in range(300):
        (team.store / "mailboxes" / f"agent-{number}").mkdir()
    soft_limit_only = [word.replace("-n", "-S -n") for word in AT_MACOS_LIMIT]
    mailman = Running(team, before=soft_limit_only, safety_interval=NEVER)
    team.drop("bob", "hi")
    mailman.until("wake bob")
    assert mailman.said(f"watching with {backend}")
    assert not mailman.said("poll")


def test_one_daemon_holds_the_store_and_none_of_its_callers_pipes_until_it_is_stopped(team):
    racers = [team.start(None, "mailman", "--daemon", "--json") for _ in range(3)]
    started, *refused = sorted(map(team.finish, racers))  # this reads each pipe to its end
    assert [started.code, *(each.code for each in refused)] == [0, 2, 2]
    assert team.call(None, "mailman", "--stop", "--json").objects == [{"stopped": True, **started.objects[0]}]
    assert (team.store / "mailman.log").read_text().endswith("[mailman] stopped\n")
    assert not (team.store / "mailman.pid").exists()


def test_a_killed_mailmans_lock_dies_with_it(team):
    Running(team)
    os.kill(int((team.store / "mailman.pid").read_text()), 9)
    eventually(lambda: team.run(None, "mailman", "--status").code == 1)
    assert Running(team).said("Mailman daemon started")


def test_racing_changes_of_status_lose_none(team):
    names = [f"agent-{number}" for number in range(8)]
    racers = [team.start(name, "status", "work") for name in names]
    assert [team.finish(racer) for racer in racers] == [(0, "", "")] * 8
    assert [team.entry(name)["status"] for name in names] == ["work"] * 8
