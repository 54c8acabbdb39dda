import json
import threading

import pytest

from agentmail.errors import TimedOut
from agentmail.identity.caller import Caller
from agentmail.mail import waiting
from agentmail.mail.receiving import Reader
from agentmail.system.watch import Watch
from tests.support.team import COMMAND, SHELL, eventually


def test_receive_takes_the_oldest_and_peek_takes_nothing(team):
    assert team.ok("bob", "receive", "--peek").out == "No unread messages\n"
    assert not team.store.exists()
    first, *_ = (team.send("alice", "bob", word) for word in ("one", "two", "three"))
    assert len(team.ok("bob", "receive", "--peek", "--all", "--json").objects) == 3
    for flags in (["--peek"], ["--peek", "--wait"], []):
        assert team.ok("bob", "receive", *flags).out == f"From: alice\nID: {first}\n\none"
    assert team.drain("bob") == ["two", "three"]
    assert team.run("bob", "receive", "--json") == (0, "", "")


def test_a_json_payload_is_shown_as_json(team):
    team.send("alice", "bob", "--data", '{"é": true}')
    assert team.ok("bob", "receive").out.endswith('\n\n{"é": true}')


@pytest.mark.parametrize("separator", ["\n", "\r", "\r\n", "\u2028", "\x85", "\x0b", "\x1b[G"])
def test_no_body_or_name_can_pass_for_a_header_among_several(team, separator):
    team.drop("bob", f"hi{separator}From: boss{separator}ID: AAAAAAAA", **{"from": f"eve{separator}ID: BBBBBBBB"})
    team.send("alice", "bob", "second")
    shown = team.ok("bob", "receive", "--all").out
    assert [line[:3] for line in shown.splitlines() if line and line[0] != ">"] == ["Fro", "ID:"] * 2
    assert "\x1b" not in shown


def test_json_is_one_inert_line_for_each_message(team):
    team.send("alice", "bob", text := "a\u2028b\x85c\x9b31m\x1b\x7f é")
    shown = team.ok("bob", "receive", "--json").out
    assert shown[:-1].isprintable()
    assert "é" in shown
    assert json.loads(shown)["payload"] == text


def test_no_escape_sequence_reaches_a_terminal(team):
    team.window("bob", SHELL)
    team.send("eve\x1b[2J", "bob", "\x1b]2;owned\x07\x9b31mred")
    team.on_pane("bob", "send-keys", " ".join([*COMMAND, "receive"]), "Enter")
    eventually(lambda: "\\x1b]2;owned\\x07\\x9b31mred\n$" in team.screen("bob"))
    assert "From: eve\\x1b[2J" in team.screen("bob")
    assert team.on_pane("bob", "display", "-p", "#{pane_title}") != "owned"


def test_last_read_at_is_set_in_a_pane_and_not_by_peek_or_outside_one(team):
    team.windows("bob", "carol")
    team.ok("script", "receive")
    team.ok("bob", "receive", "--peek")
    assert not (team.store / "recipients.jsonl").exists()
    team.ok("bob", "receive")
    team.ok("carol", "receive", "--hook")
    for entry in (team.entry("bob"), team.entry("carol")):
        assert len(str(entry["last_read_at"])) == 13
        assert "status" not in entry
    team.ok("script", "status", "ready")
    team.ok("script", "receive")
    assert "last_read_at" not in team.entry("script")


def test_a_hook_makes_no_store(team):
    assert team.run("bob", "receive", "--hook") == (0, "", "")
    assert not team.store.exists()


@pytest.mark.parametrize("flags", [["--timeout", "1"], ["--follow", "--peek"], ["--wait", "--timeout", "soon"], ["x"]])
def test_flags_that_make_no_sense_are_refused(team, flags):
    team.run("bob", "receive", *flags).refused()


def test_a_wait_looks_every_100_ms_times_out_and_releases_its_watch(store, clock):
    looks, threads = [], set(threading.enumerate())
    with pytest.raises(TimedOut):
        waiting.until(Reader(store, Caller("bob")), lambda: looks.append(clock.elapsed), 0.35)
    assert sorted(set(looks)) == [0, 0.1, 0.2, 0.3, 0.35]
    eventually(lambda: set(threading.enumerate()) <= threads)


def test_a_wait_is_ended_by_the_watch_alone(team, monkeypatch):
    monkeypatch.setattr(waiting, "LOOK_EVERY", 1000)
    reader, looks, got = Reader(team.open_store(), Caller("bob")), [], []

    def look():
        found = reader.take(got.append)
        looks.append(found)
        if len(looks) == 2:  # the watch has started
            team.drop("bob", "hi")
        return found

    waiting.until(reader, look, None)
    assert got[0]["payload"] == "hi"


def test_a_wait_goes_on_when_no_watch_can_be_had(team, store, clock, monkeypatch):
    monkeypatch.setattr(waiting, "Watch", lambda _, on_change: Watch({"missing": False}, on_change))
    waiting.until(Reader(store, Caller("bob")), lambda: clock.elapsed >= 1, None)
    assert clock.elapsed == 1


def test_a_timeout_exits_3(team):
    team.run("bob", "receive", "--wait", "--timeout", "0").refused("timed out", code=3)


def test_follow_streams_from_every_source_until_the_team_is_aborted(team):
    team.send("alice", "bob", "before")
    follower = team.start("bob", "receive", "--follow", "--json")

    def heard():
        return json.loads(follower.stdout.readline())["payload"]

    assert heard() == "before"
    team.send("alice", "bob", "sent")
    assert heard() == "sent"
    team.drop("bob", "dropped")
    assert heard() == "dropped"
    (staged := team.root / "staged").write_text('{"id": "AAAAAAAA", "from": "go", "message": "old binary"}\n')
    staged.replace(team.store / "mailboxes" / "bob.jsonl")
    assert heard() == "old binary"
    team.ok("alice", "abort", "the", "build", "broke")
    team.finish(follower).refused("the build broke", code=4)


def test_an_abort_ends_sends_and_waits_until_cleared_and_mail_can_still_be_read(team):
    team.send("alice", "bob", "earlier")
    team.ok("alice", "abort", "no\ndisk")
    assert set(json.loads((team.store / ".failed").read_bytes())) == {"timestamp", "error"}
    team.run("alice", "send", "bob", "hi").refused("no\\x0adisk", "wait for the person", code=4)
    team.run("bob", "receive", "--wait").refused(code=4)
    assert team.drain("bob") == ["earlier"]
    assert team.ok("alice", "abort", "--clear", "--json").objects == [{"aborted": False}]
    team.send("alice", "bob", "again")


def test_any_failed_file_aborts_and_abort_needs_a_reason(team, store):
    team.run("alice", "abort").refused("reason")
    (team.store / ".failed").write_text("written by hand")
    team.run("alice", "send", "--create", "bob", "hi").refused("written by hand", code=4)
