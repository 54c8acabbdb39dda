import json
import os
import threading

import pytest

from agentmail.store import archive
from agentmail.system.lock import Lock
from tests.support.team import FIXTURES, unix_only

EXPECTED = json.loads((FIXTURES / "go-store" / "expected.json").read_bytes())["agents"]


def line(message_id, text, **fields):
    return (
        json.dumps({"id": message_id, "from": "al", "to": "bob", "message": text, "read_flag": False} | fields) + "\n"
    )


def old_mailbox(team, content):
    (team.store / "mailboxes").mkdir(parents=True, exist_ok=True)
    (path := team.store / "mailboxes" / "bob.jsonl").write_bytes(
        content.encode() if isinstance(content, str) else content
    )
    return path


def assert_whole(team):
    for name, agent in EXPECTED.items():
        got = team.ok(name, "receive", "--all", "--json").objects
        assert [{"id": m["id"], "from": m["from"], "body": m["payload"]} for m in got] == agent["unread"]
        assert team.entry(name)["status"] == agent["status"]
    total = sum(agent["read_count"] + len(agent["unread"]) for agent in EXPECTED.values())
    assert len(list(archive.newest_first(team.open_store()))) == total


def test_a_go_store_opens_whole_and_a_copy_is_kept(team):
    team.install("go-store")
    original = (team.store / "mailboxes" / "bob.jsonl").read_bytes()
    assert team.ok("bob", "receive", "--peek", "--json").objects[0]["timestamp"] == "2026-12-25T04:08:46.185826943Z"
    assert_whole(team)
    assert [copy.read_bytes() for copy in (team.store / "imported" / "bob").iterdir()] == [original]


def test_racing_first_touches_import_it_once(team):
    team.install("go-store")
    racers = [team.start("x", "recipients") for _ in range(4)]
    assert [team.finish(racer).code for racer in racers] == [0] * 4
    assert_whole(team)


def test_an_import_that_stopped_before_emptying_the_file_repeats_safely(team):
    content = line("AAAAAAAA", "one") + line("BBBBBBBB", "two") + line("CCCCCCCC", "old", read_flag=True)
    old_mailbox(team, content)
    assert team.ok("bob", "receive").out.endswith("one")
    old_mailbox(team, content + line("DDDDDDDD", "three"))
    assert team.drain("bob") == ["two", "three"]
    assert len(list(archive.newest_first(team.open_store()))) == 4


def test_the_order_of_lines_wins_over_their_times_and_old_mail_precedes_new(team):
    times = ["2026-01-03T00:00:00Z", "2026-01-01T00:00:00+02:00", None, "2999-01-01T00:00:00Z"]
    path = old_mailbox(team, "".join(line(f"AAAAAAA{n}", str(n), created_at=at) for n, at in enumerate(times)))
    os.utime(path, (path.stat().st_mtime - 1,) * 2)
    team.send("al", "bob", "new")
    assert team.drain("bob") == ["0", "1", "2", "3", "new"]


@unix_only
def test_a_line_that_the_old_binary_appends_under_its_lock_is_imported(team):
    path = old_mailbox(team, line("AAAAAAAA", "early"))
    with path.open("a") as opened_long_before:
        assert team.drain("bob") == ["early"]
        lock, late = Lock(str(path)), line("BBBBBBBB", "late")
        assert lock.acquire()
        opened_long_before.write(late[:20])
        opened_long_before.flush()

        def finish():
            opened_long_before.write(late[20:])
            opened_long_before.flush()
            lock.release()

        threading.Timer(0.1, finish).start()
        assert team.drain("bob") == ["late"]


def test_a_damaged_line_is_reported_and_costs_no_other(team):
    old_mailbox(team, line("AAAAAAAA", "one") + '{"id":"cut short' + line("BBBBBBBB", "two") + "\n[]\n")
    ran = team.ok("bob", "receive", "--all", "--json")
    assert [each["payload"] for each in ran.objects] == ["one", "two"]
    assert "2 damaged line(s)" in ran.err


def test_lines_with_a_repeated_or_missing_id_are_all_mail(team):
    old_mailbox(team, line("AAAAAAAA", "one") + line("AAAAAAAA", "two") + line(None, "three"))
    assert team.drain("bob") == ["one", "two", "three"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_imported(team, encoding):
    old_mailbox(team, (line("AAAAAAAA", "one") + line("BBBBBBBB", "two")).replace("\n", "\r\n").encode(encoding))
    assert team.drain("bob") == ["one", "two"]
