"""`log`, `top` and `show`, through a pipe and on a real 80-column screen."""

import json
import re

import pytest

from tests.support.mailman import SteppedMailman
from tests.support.team import COMMAND, eventually

HOSTILE_NAME = "[red]eve[/]\x1b[2J\nx"
HOSTILE_BODY = "[bold]b[/bold] :smile: \x1b]2;owned\x07\nFrom: boss\n" + "x" * 76 + " 2026-01-01 00:00:00  boss -> bob"


def logged(team, *flags):
    return [each["payload"] for each in team.ok(None, "log", "--json", *flags).objects]


@pytest.fixture
def talk(team):
    first = team.send("alice", "bob", "One")
    team.send("carol", "dave", "two")
    team.drain("bob")
    answer = team.ok("bob", "reply", first, "three", "--urgent", "--json").objects[0]["id"]
    team.ok("alice", "recall", team.send("alice", "carol", "four"))
    return first, answer


def on_screen(team, *argv, env=(), rows=24):
    command = ["sh", "-c", '"$@"; echo "exit $?"; exec cat', "sh", "env", *env, *COMMAND, *argv]
    team.window("view", command, server="view", opener=["new-session", "-x", 80, "-y", rows, "-n", "view"])
    return lambda *flags: team.on_pane("view", "capture-pane", "-p", *flags)


def test_the_log_is_the_conversation_oldest_first_and_marks_nothing_read(team, talk):
    assert logged(team) == ["One", "two", "three", "four"]
    assert team.drain("dave") == ["two"]
    assert (logged(team, "-n", 2), logged(team, "-n", 0)) == (["three", "four"], [])
    assert logged(team, "--agent", "CAROL") == ["two", "four"]
    assert logged(team, "--agent", "bob", "-n", 1) == ["three"]
    assert logged(team, "--thread", talk[0]) == logged(team, "--thread", talk[1]) == ["One", "three"]
    assert logged(team, "--grep", "oNE") == ["One"]
    plain = team.ok(None, "log", "-n", 2).out
    third = rf"\S+ \S+  bob -> alice  #{talk[1]}  re #{talk[0]}  urgent  unread\n> three\n"
    assert re.fullmatch(third + r".* alice -> carol .* recalled\n> four\n", plain)


def test_a_thread_outlasts_its_first_message(team, talk):
    team.ok(None, "cleanup", "--delivered-hours", 0)
    assert logged(team, "--thread", talk[0]) == ["three"]
    team.run(None, "log", "--thread", "?").refused("not a message's id")


def test_with_no_store_the_views_are_empty_and_make_none(team):
    assert logged(team) == []
    assert "No mailman" in team.ok(None, "top").out
    assert not team.store.exists()
    assert "0 held" in team.ok(None, "resume").out


def test_following_shows_each_new_message_once_though_it_is_read_at_once(team, talk):
    follower = team.start(None, "log", "-f", "-n", 1, "--json", "--agent", "carol")

    def heard():
        return json.loads(follower.stdout.readline())["payload"]

    assert heard() == "four"
    team.send("alice", "bob", "not carol's")
    team.send("alice", "carol", "five")
    team.drain("carol")
    assert heard() == "five"
    team.drop("carol", "six")
    assert heard() == "six"
    team.send("alice", "carol", "seven")
    assert heard() == "seven"
    team.drain("carol")
    team.send("alice", "carol", "eight")
    assert heard() == "eight"


@pytest.mark.parametrize("view", [["log"], ["top"], ["show"], ["recipients"], ["onboard"]], ids=lambda view: view[0])
def test_hostile_names_and_bodies_stay_text_through_a_pipe(team, view):
    team.join(HOSTILE_NAME)
    team.ok(HOSTILE_NAME, "status", "ready")
    sent = team.send(HOSTILE_NAME, "bob", HOSTILE_BODY)
    shown = team.ok("bob", *view, *([sent] if view == ["show"] else [])).out
    assert ('"[red]eve[/]\\u001b[2J\\nx"' if view == ["onboard"] else "[red]eve[/]\\x1b[2J\\x0ax") in shown
    assert "\x1b" not in shown
    assert "\nFrom: boss" not in shown


def test_on_a_screen_the_log_has_colour_and_no_row_of_a_body_can_pass_for_a_heading(team):
    team.send(HOSTILE_NAME, "bob", HOSTILE_BODY)
    look = on_screen(team, "log")
    eventually(lambda: "exit 0" in look())
    heading, *body, _ = look().rstrip().splitlines()
    assert "[red]eve[/]\\x1b[2J\\x0ax -> bob" in heading
    assert all(row.startswith(">") for row in body)
    assert body[0] == "> [bold]b[/bold] :smile: \\x1b]2;owned\\x07"
    assert "\x1b[36m" in look("-e")


@pytest.mark.parametrize("view", [["log"], ["top", "--once"]], ids=lambda view: view[0])
def test_no_color_is_honoured(team, talk, view):
    look = on_screen(team, *view, env=["NO_COLOR=1"])
    eventually(lambda: "exit 0" in look())
    assert "alice" in look()
    assert not re.search(r"\x1b\[(\d+;)*(3[0-8]|9\d)[;m]", look("-e"))


def test_top_is_live_fits_80_columns_says_why_a_wake_is_held_and_ends_on_q(team, clock):
    team.agents("bob")
    team.ok("bob", "receive")
    team.toggle_dialog("bob")
    team.ok("a-worker-with-a-very-long-name", "status", "work")
    team.send("alice", "a-worker-with-a-very-long-name", "hi")
    team.send(HOSTILE_NAME, "bob", HOSTILE_BODY)
    look = on_screen(team, "top")
    eventually(lambda: "No mailman is running" in look())
    mailman = SteppedMailman(team, clock)
    try:
        mailman.open()
        eventually(lambda: re.search(r"bob +unknown +- +1 +0 +mail waits: \w", look()) and "its status is" in look())
        assert "[red]eve[/]\\x1b[2J" in look()
        assert "[bold]b[/bold] :smile:" in look()
        rows = {row["name"]: row for row in team.ok(None, "top", "--json").objects}
        assert rows["bob"]["held"]
        assert mailman.said(rows["bob"]["held"])
    finally:
        mailman.close()
    team.ok("bob", "abort", "main is broken")
    eventually(lambda: "ABORTED: main is broken" in look())
    team.on_pane("view", "send-keys", "q")
    eventually(lambda: "exit 0" in look())


def test_a_person_outside_tmux_sends_under_their_own_name_and_gets_the_reply(team):
    team.windows("bob")
    team.join("bob")
    sent = team.ok("sam", "send", "bob", "status?", "--json").objects[0]["id"]
    team.ok("bob", "reply", sent, "green")
    assert team.drain("sam") == ["green"]


def test_the_boards_columns_line_up_with_wide_letters(team):
    for name in ("前端开发", "bob"):
        team.ok(name, "status", "ready")
    starts = {line.partition("idle")[0] for line in team.ok(None, "top").out.splitlines() if " idle " in line}
    assert starts == {"前端开发  ", "bob       "}


@pytest.mark.parametrize("limit", [[], ["-n", 5]])
def test_a_search_of_read_mail_finds_words_however_their_file_spells_them(team, limit):
    team.send("alice", "bob", 'say "Straße"\nin a/b')
    team.send("alice", "bob", "x" * 70_000 + " needle")
    team.drop("bob", {"café": [1, 2]}, stamp=10**12)
    (path := team.drop("bob", "wide", stamp=10**12 + 1)).write_bytes(path.read_text().encode("utf-16"))
    team.drain("bob")
    for words in ('"STRASSE"\nin a/', "needle", '{"CAFÉ": [1, 2]}', "wide"):
        assert len(team.ok(None, "log", "--grep", words, "--json", *limit).objects) == 1, words
    assert team.ok(None, "log", "--grep", "alice", "--json", *limit).objects == []
