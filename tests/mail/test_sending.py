import json
import subprocess

import pytest

from agentmail.identity import liveness
from agentmail.store.mailman_lock import MailmanLock
from tests.support.team import eventually, new_repository, unix_only

TRICKY = "-rf `date` $HOME \"a\" 'b' \\n\r\n日本語 🚀 \u2028 \x1b[31m end"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_text_arrives_as_sent_and_only_stdin_loses_a_newline(team, encoding):
    (team.repo / "letter").write_bytes(data := f"{TRICKY}\n\n".encode(encoding))
    team.send("alice", "bob", stdin=data)
    team.send("alice", "bob", "--file", "-", stdin=data)
    team.send("alice", "bob", "--file", "letter")
    assert team.drain("bob") == [f"{TRICKY}\n", f"{TRICKY}\n", f"{TRICKY}\n\n"]


@pytest.mark.parametrize("text", [TRICKY, "- item", "-5", "-m is a flag", "--- a/file", "->"])
def test_text_may_start_with_a_dash(team, text):
    for words in ([text], ["--", text], ["-m", text], [f"--message={text}"]):
        team.send("alice", "bob", *words)
    assert team.drain("bob") == [text] * 4


@pytest.mark.parametrize("locale", [{"LC_ALL": "C"}, {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}])
def test_the_locale_does_not_matter(team, locale):
    assert team.finish(team.start("zoë", "send", "--create", "日本", TRICKY, env=locale)).code == 0
    got = team.finish(team.start("日本", "receive", env=locale)).out
    assert got.startswith("From: zoë\n")
    assert got.endswith(f"\n\n{TRICKY}")


def test_an_idle_stdin_does_not_block_a_message_given_as_an_argument(team):
    assert team.start("alice", "send", "--create", "bob", "hi", stdin=subprocess.PIPE).wait(60) == 0


@pytest.mark.parametrize("value", [{"a": [1, None]}, 0, False, None, "text", 10**30])
def test_data_is_any_json_value(team, value):
    team.send("alice", "bob", "--data", json.dumps(value))
    team.send("alice", "bob", "--data", "-", stdin=json.dumps(value).encode())
    assert team.drain("bob") == [value, value]


def test_the_limits_themselves_are_allowed(team):
    team.send("alice", "bob", stdin=b"\x01" * 2**20)
    team.send("alice", "bob", "--data", deep := "[" * 100 + "]" * 100)
    assert team.drain("bob") == ["\x01" * 2**20, json.loads(deep)]


@pytest.mark.parametrize(
    ("arguments", "stdin", "words"),
    [
        ([], b"\n", "no message provided"),
        ([], b"x" * (2**20 + 1), "over 1 MiB"),
        ([], "é".encode() * (2**19 + 1), "over 1 MiB"),
        ([], b"x" * 2**23, "over 1 MiB"),
        ([], b"\x89PNG\xff", "not text"),
        ([], b"a\0b", "not text"),
        (["a\udcffb"], b"", "not text"),
        (["--data", "[" * 101 + "]" * 101], b"", "nested over 100"),
        (["--data", "[" * 9000 + "]" * 9000], b"", "nested over 100"),
        (["--data", "{oops"], b"", "not valid JSON"),
        (["--data", "NaN"], b"", "not valid JSON"),
        (["--data", "1e999"], b"", "too large"),
        (["--data", '"\\ud800"'], b"", "not text"),
        (["--file", "missing.txt"], b"", "missing.txt"),
        (["--file", "sub"], b"", "sub"),
        (["fix", "the", "-m", "flag"], b"", "both give the message"),
        (["--file"], b"", "--file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_content_is_refused_in_one_line(team, arguments, stdin, words):
    team.join("bob")
    team.run("alice", "send", "bob", *arguments, stdin=stdin).refused(words)
    assert team.drain("bob") == []


@unix_only
def test_endless_input_is_refused(team):
    team.run("alice", "send", "--create", "bob", "--file", "/dev/zero").refused("over 1 MiB")


def test_an_unknown_name_is_told_the_nearest_and_leaves_nothing_behind(team):
    team.run("alice", "send", "bob", "hi").refused("recipient not found: bob", "--create")
    assert not team.store.exists()
    team.join("bob", "reviewer")
    team.run("alice", "send", "reveiwer", "hi").refused("did you mean reviewer?")


def test_mail_to_oneself_is_refused(team):
    team.run("alice", "send", "--create", "ALICE", "hi").refused("recipient not found: cannot send message to self")


@pytest.mark.parametrize("name", ["a,b", "me@home"])
def test_commas_and_ats_are_syntax_in_to_and_literal_after_r(team, name):
    team.join(name)
    assert team.run("alice", "send", name, "hi").code == 1
    team.ok("alice", "send", "-r", name, "hi")
    assert team.drain(name) == ["hi"]


def test_go_spellings_of_the_flags_work(team):
    team.join("bob")
    team.ok("alice", "send", "-recipient", "bob", "-message", "one")
    team.ok("alice", "send", "-r=bob", "-m=two")
    assert team.run("bob", "receive", "-hook").err.endswith("one")
    assert team.drain("bob") == ["two"]


def test_the_sender_is_told_why_mail_will_wait(team, store):
    def note(recipient):
        return team.ok("alice", "send", recipient, "hi").err

    other = new_repository(team.root / "other")
    team.windows("alice", "bob", "twin", "renamed")
    team.window("twin", label="second twin")
    team.window("away", cwd=other)
    team.join("renamed")
    team.on_pane("renamed", "rename-window", "different")
    assert "no mailman runs" in note("bob")
    (lock := MailmanLock(store)).take()
    assert note("bob") == ""
    team.ok("bob", "status", "offline")
    assert "bob is offline" in note("bob")
    assert "works in another repository" in note("away")
    team.join("away")
    assert "works in another repository" in note("away")
    assert "2 panes have that name" in note("twin")
    assert "no pane has that name" in note("renamed")
    lock.leave()


def test_mail_for_a_reader_that_is_waiting_gets_no_note_though_no_mailman_runs(team, store):
    reader = team.start("bob", "receive", "--follow")
    eventually(lambda: liveness.has_listener(store, "bob"))
    assert team.ok("alice", "send", "bob", "hi").err == ""
    reader.kill()
    reader.wait()
    eventually(lambda: "no mailman runs" in team.ok("alice", "send", "bob", "hi").err)


def test_the_error_for_no_message_tells_of_powershells_quotes(team):
    team.run("alice", "send", "the build is broken").refused("no message provided", "'@user'")
