"""The mailman as a process."""

import re
import signal
import time

import pytest

from agentmail.mailman import log
from agentmail.mailman.log import Log
from agentmail.system.clock import parse_time
from tests.support.team import eventually, linux_only, namespace, unix_only, unprivileged


def until_line(child, words):
    lines = []
    while words not in "".join(lines):
        lines.append(child.stdout.readline().decode())
        assert lines[-1], lines
    return lines


def test_a_foreground_mailman_logs_line_by_line_and_refuses_a_second(team):
    first = team.start(None, "mailman", "--verbose")
    started, *lines = until_line(first, "check (start)")
    pid = (team.store / "mailman.pid").read_text()
    assert started == f"Mailman daemon started (PID: {pid})\n"
    assert all(line.startswith("[mailman] ") for line in lines)
    for flags in ([], ["--daemon"]):
        team.run(None, "mailman", *flags).refused(f"mailman daemon already running (PID: {pid})", code=2)
    assert team.ok(None, "mailman", "--status", "--json").objects[0]["pid"] == int(pid)
    assert team.ok(None, "mailman", "--stop").out == f"Mailman daemon stopped (PID: {pid})\n"
    assert first.wait(30) == 0
    assert not (team.store / "mailman.pid").exists()
    assert team.run(None, "mailman", "--status")[:2] == (1, "No mailman is running\n")


def test_of_racing_daemons_one_starts_and_it_logs_to_a_file_and_wakes(team):
    team.agents("alice", "bob")
    racers = [team.start("alice", "mailman", "--daemon") for _ in range(3)]
    results = sorted(map(team.finish, racers))  # this also shows that the daemon holds none of their pipes
    assert [result.code for result in results] == [0, 2, 2]
    assert re.fullmatch(r"Mailman daemon started in background \(PID: \d+\)\n", results[0].out)
    assert team.ok("alice", "send", "bob", "hi").err == ""
    eventually(lambda: "[mailman] woke bob\n" in (team.store / "mailman.log").read_text())
    assert team.wakes("bob") == 1


def test_a_daemon_that_cannot_start_says_why(team):
    team.run(None, "mailman", "--daemon", env={"AGENTMAIL_WATCH": "maybe"}).refused("AGENTMAIL_WATCH")
    team.run(None, "mailman", "--daemon", "--stop").refused("only one")


def test_a_stale_pid_blocks_no_start_and_stop_signals_no_stranger(team, store):
    stranger = team.python(None, "import time; time.sleep(100)")
    (team.store / "mailman.pid").write_text(str(stranger.pid))
    assert team.ok(None, "mailman", "--stop").out == "No mailman is running\n"
    assert stranger.poll() is None
    assert not (team.store / "mailman.pid").exists()
    (team.store / "mailman.pid").write_text(str(stranger.pid))
    (team.store / "mailman.stop").touch()
    killed = team.start(None, "mailman")
    until_line(killed, "File watching enabled")
    killed.kill()
    killed.wait()
    until_line(team.start(None, "mailman"), "File watching enabled")


@unix_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGHUP"])
def test_a_signal_stops_it_cleanly(team, name):
    mailman = team.start(None, "mailman", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    until_line(mailman, "File watching enabled")
    mailman.send_signal(getattr(signal, name))
    assert team.finish(mailman) == (0, "[mailman] stopped\n", "")
    assert not (team.store / "mailman.pid").exists()


def test_it_goes_on_when_nobody_reads_its_output_any_more(team):
    team.agents("alice", "bob")
    mailman = team.start("alice", "mailman")
    until_line(mailman, "File watching enabled")
    mailman.stdout.close()
    team.send("alice", "bob", "hi")
    eventually(lambda: (path := team.store / "mailman.log").exists() and "woke bob" in path.read_text())


@linux_only
def test_it_polls_when_the_kernel_has_no_inotify_to_give(team):
    team.agents("alice", "bob")
    no_inotify = [*namespace("-Ur"), "sh", "-c", 'echo 0 >/proc/sys/user/max_inotify_instances && exec "$@"', "sh"]
    mailman = team.start("alice", "mailman", "--verbose", before=no_inotify, env={"AGENTMAIL_POLL_INTERVAL": "0.2"})
    assert "[mailman] File watching unavailable, using polling\n" in until_line(mailman, "check (poll)")
    team.send("alice", "bob", "hi")
    until_line(mailman, "woke bob")


def test_the_error_that_kills_a_watcher_is_logged(team):
    sabotage = "from agentmail.mailman.events import EventFilter; EventFilter.matters = lambda *_: 1 / 0"
    mailman = team.python(None, f"{sabotage}; from agentmail.cli.main import main; main()", "mailman")
    until_line(mailman, "File watching enabled")
    team.drop("bob", "hi")
    assert "ZeroDivisionError" in "".join(until_line(mailman, "File watching failed, using polling"))


@unix_only
def test_an_unreadable_mailbox_is_logged_and_skipped(team):
    team.agents("alice", "bob")
    team.send("bob", "alice", "hi")
    team.send("alice", "bob", "hi")
    (team.store / "mailboxes" / "alice").chmod(0)
    lines = until_line(team.start("alice", "mailman", before=unprivileged()), "woke bob")
    (team.store / "mailboxes" / "alice").chmod(0o700)
    assert any("skipping the mailbox of alice" in line and "Permission denied" in line for line in lines)


def test_the_log_file_is_bounded_and_inert(tmp_path):
    write = log.Log(str(tmp_path), to_file=True)
    for _ in range(50):
        write("x" * 100_000)
    write("last\x1b[2J\nline")
    assert [path.stat().st_size <= log.LARGEST for path in tmp_path.iterdir()] == [True, True]
    assert (tmp_path / log.FILE).read_text().endswith("[mailman] last\\x1b[2J\\x0aline\n")


def test_the_log_file_gives_each_line_its_time(team, store):
    Log(store.root, to_file=True)("woke bob")
    stamp, line = (team.store / "mailman.log").read_text().split(" ", 1)
    assert abs(parse_time(stamp) - time.time()) < 600
    assert line == "[mailman] woke bob\n"
