"""Senders, readers, `cleanup` and a mailman at once, killed at random: storm.py MESSAGES KILLS SEED.

It runs in an empty repository and prints its counts as JSON. Each worker is a fork, and keeps a journal. One
mailbox has a single reader, so its order is exact. Three readers share the other.
"""

import glob
import json
import os
import random
import signal
import sys
import time
import traceback
from collections import defaultdict
from itertools import count, pairwise
from pathlib import Path

from agentmail import Agent
from agentmail.cli import app, main  # noqa: F401 - loaded once, before the forks

SENDERS = [f"s{number}" for number in range(8)]
READERS = {"r0": "solo", "r1": "pool", "r2": "pool", "r3": "pool"}
JOURNALS = Path("journals")


def lines(name):
    return [line.split() for line in (JOURNALS / name).read_text().splitlines()]


def send(name, life, journal, quota):
    agent = Agent(name)
    for number in range(quota - len(lines(name))):
        to = ("solo", "pool")[number % 2]
        message_id = agent.send(to, [life, number], create=True)
        os.write(journal, f"{message_id}\n".encode())


def read(name, life, journal, quota):
    agent = Agent(READERS[name])
    while True:
        with agent.claim(None) as message:
            os.write(
                journal, f"{message.id} {life} {message.sender} {message.payload[0]} {message.payload[1]}\n".encode()
            )


def clean(*_):
    while True:
        assert main.run(["cleanup", "--stale-hours", "0", "--delivered-hours", "0"]) == 0
        time.sleep(0.1)


def deliver(*_):
    assert main.run(["mailman"]) == 0


WORK = dict.fromkeys(SENDERS, send) | dict.fromkeys(READERS, read) | {"cleanup": clean, "mailman": deliver}


class Storm:
    def __init__(self, messages):
        self.quota, self.lives, self.pids, self.killed = messages // len(SENDERS), count(), {}, defaultdict(int)
        JOURNALS.mkdir()
        for name in WORK:
            (JOURNALS / name).touch()
            self.start(name)

    def start(self, name):
        life = next(self.lives)
        if pid := os.fork():
            self.pids[name] = pid
            return
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            WORK[name](name, life, os.open(JOURNALS / name, os.O_WRONLY | os.O_APPEND), self.quota)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)

    def kill(self, name):
        os.kill(pid := self.pids.pop(name), signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert code in (0, -signal.SIGKILL), f"{name} failed by itself"
        return code != 0

    def sent(self):
        return sum((JOURNALS / name).stat().st_size for name in SENDERS) // 9

    def wait_until(self, condition):
        progress, since = None, 0
        while not condition():
            if (now := sum(path.stat().st_size for path in JOURNALS.iterdir())) != progress:
                progress, since = now, time.monotonic()
            assert time.monotonic() - since < 60, "nothing has moved for a minute"
            time.sleep(0.002)

    def blow(self, kills, chance):
        total = self.quota * len(SENDERS)
        while (done := sum(self.killed.values())) < kills:
            self.wait_until(lambda: self.sent() >= total * done / kills)
            name = chance.choice(list(WORK))
            self.killed[name] += self.kill(name)  # a sender that has finished is not counted
            self.start(name)
        self.wait_until(lambda: self.sent() == total)
        self.wait_until(lambda: time.sleep(0.2) or not glob.glob(".agentmail/mailboxes/*/*.json"))


def judge(killed):
    sent = {line[0] for name in SENDERS for line in lines(name)}
    showings, out_of_order = defaultdict(list), dict.fromkeys(READERS.values(), 0)
    for name, mailbox in READERS.items():
        seen, places = lines(name), defaultdict(list)
        for (message_id, life, sender, *place), following in zip(seen, [*seen[1:], None], strict=False):
            showings[message_id].append(following is None or following[1] != life)  # its reader's last
            places[sender].append(tuple(map(int, place)))
        out_of_order[mailbox] += sum(later < earlier for each in places.values() for earlier, later in pairwise(each))
    return {
        "sent": len(sent),
        "kills": sum(killed.values()),
        "lost": len(sent - set(showings)),
        "repeated by a killed reader": sum(len(each) - 1 for each in showings.values()),
        "repeated otherwise": sum(each.count(False) > 1 for each in showings.values()),
        "out of order with one reader": out_of_order["solo"],
        # What a killed reader held comes back behind what the others have read meanwhile.
        "put back behind later mail": out_of_order["pool"],
        "kills of sharing readers": sum(killed[name] for name, mailbox in READERS.items() if mailbox == "pool"),
    }


if __name__ == "__main__":
    messages, kills, seed = map(int, sys.argv[1:])
    storm = Storm(messages)
    try:
        storm.blow(kills, random.Random(seed))
    finally:
        for worker in list(storm.pids):
            storm.kill(worker)
    print(json.dumps(judge(storm.killed)))
