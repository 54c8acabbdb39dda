"""What the mailman tells the person."""

import json
import os
import select
import subprocess

import pytest

from agentmail.mailman import team_watch
from tests.session.test_team import Hooked
from tests.support.team import eventually, linux_only, require, unix_only

pytestmark = unix_only


def configure(team, line):
    (config := team.home / ".config" / "agentmail").mkdir(parents=True, exist_ok=True)
    (config / "config.toml").write_text(line + "\n")


@pytest.fixture
def told(team):
    (path := team.root / "told").touch()
    configure(team, f'notify_command = "cat >> {path}"')
    return lambda: [(each["event"], each["agent"]) for each in map(json.loads, path.read_text().splitlines())]


@pytest.fixture
def bob(team, clock, mailman, monkeypatch):
    mailman.open()
    return Hooked(team, clock, monkeypatch, "claude")


def test_mail_for_the_person_is_told_once_even_across_a_restart_and_without_its_text(team, mailman, told):
    team.ok("bob", "send", "@user", "plum")
    team.ok("eve", "send", "@user", "--quiet", "no hurry")
    for _ in range(2):
        mailman.open()
        mailman.pass_time(3)
        mailman.close()
    assert told() == [("mail", "bob")]
    assert "plum" not in (team.root / "told").read_text()
    assert not mailman.said("wake")


def test_a_dialog_is_told_after_30_seconds_and_once(mailman, told, bob):
    bob.hook("dialog")
    mailman.pass_time(29)
    assert told() == []
    mailman.pass_time(4)
    assert told() == [("blocked", "bob")]
    mailman.pass_time(25)
    assert len(told()) == 1
    bob.hook("tool")
    bob.hook("dialog")
    mailman.pass_time(31)
    assert len(told()) == 2


def test_tries_that_keep_failing_are_one_cause(mailman, told, bob):
    for _ in range(2):
        bob.hook("prompt")
        mailman.pass_time(team_watch.LOOK_AT_AGENTS_EVERY)
        bob.hook("stop", hook_event_name="StopFailure", error="rate_limit")
        mailman.pass_time(31)
    assert told() == [("failed", "bob")]


def test_the_loop_breaker_is_told(team, mailman, told):
    team.drop("bob", "thanks", hops=101)
    mailman.open()
    mailman.pass_time(3)
    assert told() == [("loop", "bob")]


@pytest.mark.parametrize(("line", "words"), [('"exit 7"', "it exited with 7"), ("[1]", "must be text")])
def test_a_command_that_fails_is_logged(team, mailman, line, words):
    configure(team, f"notify_command = {line}")
    team.ok("bob", "send", "@user", "hi")
    mailman.open()
    assert mailman.said(words) == 1


def test_a_repository_cannot_name_a_command(team, store):
    (team.store / "config.toml").write_text('notify_command = "touch owned"\n')
    team.run(None, "mailman").refused("'notify_command' is not a setting")


def test_quiet_mail_and_a_pause_wake_nobody_until_the_person_resumes(team, mailman):
    team.agents("bob")
    team.ok("bob", "status", "ready")
    team.send("alice", "bob", "--quiet", "main is green")
    mailman.open()
    team.ok(None, "pause")
    team.send("alice", "bob", "--urgent", "go")
    mailman.pass_time(2)
    assert team.wakes("bob") == 0
    team.ok(None, "resume")
    mailman.pass_time(2)
    assert eventually(lambda: team.wakes("bob")) == 1


def test_a_tmux_client_is_shown_the_notice_and_a_name_stays_text(team, mailman):
    team.windows("bob")
    attach = ["env", "-u", "TMUX", "tmux", "-S", team.root / "main.socket", "attach"]
    team.window("person", attach, server="outer")
    eventually(lambda: team.tmux("list-clients"))
    team.ok("#(touch owned)", "send", "@user", "hi")
    mailman.open()
    eventually(lambda: "agentmail: ??touch owned? has written to you" in team.screen("person"))
    eventually(lambda: team.on_pane("person", "display", "-p", "#{window_bell_flag}") == "1", "the bell rings")


def read_until(stream, words):
    heard = b""
    while words not in heard:
        assert select.select([stream], [], [], 30)[0], heard
        chunk = os.read(stream.fileno(), 4096)
        assert chunk, heard
        heard += chunk
    return heard.decode()


@linux_only
def test_a_real_notification_daemon_gets_the_notice(team, mailman, monkeypatch):
    for program in ("dbus-daemon", "dbus-send", "Xvfb", "dunst", "notify-send"):
        require(program)
    (config := team.root / "bus.conf").write_text(
        f"<busconfig><type>session</type><listen>unix:path={team.root}/bus</listen><policy context='default'>"
        "<allow send_destination='*'/><allow receive_sender='*'/><allow own='*'/></policy></busconfig>"
    )
    bus = team.start(None, command=["dbus-daemon", "--nofork", "--print-address", f"--config-file={config}"])
    screen = team.start(None, command=["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "320x200x24"])
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", read_until(bus.stdout, b"\n").strip())
    monkeypatch.setenv("DISPLAY", ":" + read_until(screen.stdout, b"\n").strip())
    monkeypatch.delenv("AGENTMAIL_DESKTOP")
    daemon = team.start(None, command=["dunst", "-print"])
    ask = ["dbus-send", "--print-reply", "--dest=org.freedesktop.DBus", "/", "org.freedesktop.DBus.ListNames"]
    eventually(lambda: b"org.freedesktop.Notifications" in subprocess.run(ask, capture_output=True).stdout)
    team.ok("<b>bob</b>", "send", "@user", "plum")
    mailman.open()
    printed = read_until(daemon.stdout, b"}")
    screen.terminate()  # a killed one would leave its lock file
    screen.wait()
    assert "body: '?b?bob??b? has written to you; run agentmail inbox'" in printed
    assert "plum" not in printed
