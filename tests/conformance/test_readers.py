"""Readers and senders as real processes, racing and killed."""

import json
import random
import subprocess
import time

import pytest

from tests.support.team import eventually

pytestmark = pytest.mark.usefixtures("program")

SEND = """
import sys
from agentmail.cli.main import run
for number in range(100):
    assert run(["send", "bob", f"{sys.argv[1]}:{number}"]) == 0
"""


def start_senders(team):
    """Each send notes that no mailman runs, and a pipe on Windows holds only 4 KB."""
    return [team.python(name, SEND, name, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for name in "abc"]


def payloads(output):
    return [json.loads(line)["payload"] for line in output.split("\n")[:-1]]


def test_racing_senders_and_readers_show_each_message_once(team, backend):
    team.join("bob")
    outputs = [team.root / f"reader-{number}" for number in range(3)]
    for path in outputs:
        with path.open("wb") as file:
            team.start("bob", "receive", "--follow", "--json", stdout=file)
    assert [sender.wait() for sender in start_senders(team)] == [0] * 3
    eventually(lambda: not team.unread("bob"))
    shares = [payloads(path.read_text()) for path in outputs]
    assert sorted(each for share in shares for each in share) == sorted(f"{n}:{i}" for n in "abc" for i in range(100))


def test_a_reader_beside_busy_senders_sees_each_ones_mail_in_order(team):
    team.join("bob")
    reader = team.start("bob", "receive", "--follow", "--json")
    start_senders(team)
    seen = [json.loads(reader.stdout.readline())["payload"] for _ in range(300)]
    for name in "abc":
        assert [each for each in seen if each[0] == name] == [f"{name}:{number}" for number in range(100)]


def test_killed_readers_lose_nothing_and_repeat_at_most_one_message_each(team):
    for number in range(600):
        team.drop("bob", number, 1730000000000 + number)
    chance, seen = random.Random(7), []
    for _ in range(6):
        reader = team.start("bob", "receive", "--all", "--json")
        first = reader.stdout.readline()
        time.sleep(chance.uniform(0, 0.005))
        reader.kill()
        seen += payloads((first + reader.stdout.read()).decode())
        reader.wait()
    seen += team.drain("bob")
    assert set(seen) == set(range(600))
    assert len(seen) <= 606


def test_a_reader_stuck_on_a_full_pipe_stalls_nobody_and_its_message_outlives_it(team):
    team.send("alice", "bob", stdin=b"x" * 2**20)
    team.send("alice", "bob", "small")
    stuck = team.start("bob", "receive")
    stuck.stdout.read(1)
    assert team.drain("bob") == ["small"]
    stuck.kill()
    stuck.wait()
    assert eventually(lambda: team.drain("bob")) == ["x" * 2**20]
