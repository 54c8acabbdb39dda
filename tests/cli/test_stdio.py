"""`send --batch` and `receive --follow --ack`."""

import json
import subprocess

import pytest

from tests.support.team import eventually


def lines(*values):
    return "".join(f"{value if isinstance(value, str) else json.dumps(value)}\n" for value in values)


def say(child, line):
    child.stdin.write(f"{line}\n".encode())
    child.stdin.flush()


def hear(child):
    return json.loads(child.stdout.readline())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_batch_keeps_its_order_however_it_was_saved(team, encoding):
    written = lines(*({"to": "bob", "payload": f"é{number}"} for number in range(250)), "").replace("\n", "\r\n")
    ran = team.ok("alice", "send", "--batch", "--create", stdin=written.rstrip().encode(encoding))
    got = team.ok("bob", "receive", "--all", "--json").objects
    assert [each["payload"] for each in got] == [f"é{number}" for number in range(250)]
    assert ran.objects == [{"id": each["id"], "to": "bob"} for each in got]
    assert ran.err.count("\n") == 1


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ("{oops", "not valid JSON"),
        ("[]", '"payload"'),
        ({"payload": 1}, '"to"'),
        ({"to": "nobody", "payload": 1}, "recipient not found"),
        ({"to": "nobody", "payload": 1, "key": "k"}, "recipient not found"),
        ({"to": [1], "payload": 1}, '"to" cannot be'),
        ({"to": "bob", "payload": 1, "urgent": "yes"}, '"urgent" cannot be'),
        ({"to": "bob", "payload": 1, "expires": "soon"}, "not a duration"),
        ({"to": "bob", "payload": 1, "cc": "x"}, "not a field"),
        ('{"to": "bob", "payload": "\udcff"}', "not text"),
        ("x" * (9 * 2**20), "over 1 MiB"),
    ],
    ids=range(11),
)
def test_a_bad_line_gets_its_error_in_turn_and_stops_no_other(team, bad, words):
    team.join("bob")
    written = lines({"to": "bob", "payload": "before"}, "", bad, {"to": "bob", "payload": "after"})
    ran = team.run("alice", "send", "--batch", stdin=written.encode("utf-8", "surrogateescape"))
    assert ran.code == 1
    assert ran.objects[1]["line"] == 3
    assert words in ran.objects[1]["error"]
    assert team.drain("bob") == ["before", "after"]


def test_a_line_takes_what_the_flags_do_and_starts_at_zero_hops(team):
    team.join("a,b", "bob")
    team.drop("alice", "question", hops=50)
    question = team.ok("alice", "receive", "--json").objects[0]["id"]
    once = {"to": "bob", "payload": "once", "key": "k", "expires": 600, "urgent": None}
    written = lines(
        once, once, {"to": ["a,b", "bob"], "payload": "!", "urgent": True}, {"reply_to": question, "payload": 1}
    )
    team.ok("alice", "send", "--batch", stdin=written.encode())
    assert (team.drain("bob"), team.drain("a,b")) == (["!", "once"], ["!"])
    assert "hops" not in team.ok("other", "receive", "--json").objects[0]


def test_results_come_as_they_happen_until_an_abort(team):
    team.join("bob")
    batch = team.start("alice", "send", "--batch", stdin=subprocess.PIPE)
    say(batch, '{"to": "bob", "payload": 1}')
    assert hear(batch)["to"] == "bob"
    assert team.drain("bob") == [1]
    team.ok("bob", "abort", "stop")
    say(batch, '{"to": "bob", "payload": 2}')
    assert batch.wait(60) == 4
    assert team.drain("bob") == []


@pytest.mark.parametrize("argv", [["send", "--batch", "bob"], ["send", "--batch", "--key", "k"], ["receive", "--ack"]])
def test_flags_that_make_no_sense_are_refused(team, argv):
    team.run("alice", *argv).refused(argv[1])


def worker(team):
    return team.start("pool", "receive", "--follow", "--ack", stdin=subprocess.PIPE)


def test_a_message_stays_unread_until_its_id_comes_back(team):
    ids = [team.send("alice", "pool", word) for word in "abc"]
    one = worker(team)
    for sent, spelling in zip(ids, ("{}", '"{}"', '{{"id": "{}"}}'), strict=True):
        assert hear(one)["id"] == sent
        say(one, "wrong")
        assert b"not the id" in one.stderr.readline()
        assert team.ok(None, "show", sent, "--json").objects[0]["state"] == "unread"
        say(one, spelling.format(sent))
    assert team.finish(one) == (0, "", "")
    assert team.unread("pool") == []


@pytest.mark.parametrize("death", ["killed", "stdin closed"])
def test_workers_share_a_mailbox_and_one_that_dies_hands_its_message_on(team, death):
    for word in "ab":
        team.send("alice", "pool", word)
    first = worker(team)
    assert hear(first)["payload"] == "a"
    second = worker(team)
    job = hear(second)
    assert job["payload"] == "b"
    first.kill() if death == "killed" else first.stdin.close()
    say(second, job["id"])
    assert hear(second)["payload"] == "a"
    team.ok("alice", "abort", "stop")
    assert second.wait(60) == 4
    assert eventually(lambda: team.drain("pool")) == ["a"]


@pytest.mark.parametrize(("argv", "stream"), [("send --batch", "stdout"), ("receive --follow --ack", "stderr")])
def test_a_line_is_refused_as_it_passes_the_limit_and_the_next_one_counts(team, argv, stream):
    team.join("bob")
    child = team.start("alice", *argv.split(), stdin=subprocess.PIPE)
    child.stdin.write(b"x" * (9 * 2**20))
    child.stdin.flush()
    assert b"MiB" in getattr(child, stream).readline()
    say(child, 'xxx\n{"to": "bob", "payload": 1}')
    said = getattr(child, stream).readline()
    assert (b'"to": "bob"' in said, b"xxx" in said) == (True, False)
