import json

import pytest

from agentmail.store import entries

RACE = """
import sys
from agentmail.cli.main import run
import os
for number in range(15):
    os.environ["AGENTMAIL_NAME"] = f"{sys.argv[1]}-{number}"
    assert run(["status", "work"]) == 0
"""


def test_racing_changes_all_land_and_a_reader_never_sees_half_of_one(team, store):
    racers = [team.python(None, RACE, name) for name in "abcd"]
    most = 0
    while any(racer.poll() is None for racer in racers):
        seen = len(entries.load(store))
        assert seen >= most
        most = seen
    assert [team.finish(racer).code for racer in racers] == [0] * 4
    assert len(entries.load(store)) == 60


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_damaged_line_costs_that_line_alone_and_unknown_fields_are_kept(team, store, encoding):
    lines = [
        '{"recipient": "a", "status": "ready", "mine": [1]}',
        '{"recipient": "b", "sta',
        "",
        "[]",
        '{"recipient": "c"}',
    ]
    (team.store / "recipients.jsonl").write_bytes("\r\n".join(lines).encode(encoding))
    assert "2 damaged line(s)" in team.ok("a", "recipients").err
    assert "2 damaged line(s)" in team.ok("a", "status", "work").err
    assert team.entry("a")["mine"] == [1]
    assert team.entry("c") == {"recipient": "c"}
    assert (team.store / "quarantine" / "recipients.jsonl").read_text().splitlines() == [lines[1], "[]"]


def test_fields_of_the_wrong_type_are_forgiven(team, store):
    odd = {"recipient": "bob", "status": 5, "updated_at": [], "notified_at": 1, "last_read_at": "x", "pane": "%1"}
    (team.store / "recipients.jsonl").write_text(json.dumps(odd))
    team.ok("alice", "send", "bob", "hi")
    assert team.ok("alice", "cleanup", "--json").objects[0]["stale"] == 1


def test_an_unreadable_file_stops_a_status_but_no_mail(team, store):
    (team.store / "recipients.jsonl").mkdir()
    team.run("bob", "status", "ready").refused("recipients.jsonl")
    assert "warning" in team.ok("alice", "send", "bob", "hi").err
    assert team.drain("bob") == ["hi"]
