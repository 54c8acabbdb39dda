"""The long tests, for `python build/tasks.py relay`. Each mishap waits for mail to be in flight, not for a time."""

import json
import os
import subprocess
import threading
from collections import defaultdict
from pathlib import Path

import pytest

from agentmail.remote import outbox
from agentmail.store.mailbox import Mailbox
from tests.support.nats import Cable, cluster
from tests.support.nkeys import with_operator
from tests.support.team import eventually

BINARY = Path(__file__).parents[2] / "dist" / ("agentmail.exe" if os.name == "nt" else "agentmail")
pytestmark = pytest.mark.timeout(900)
LONG = 240


class Traffic:
    """Two senders on each host write to the reader of each other host, who reads all the while."""

    def __init__(self, hosts):
        self.hosts, self.sent, self.got = hosts, defaultdict(list), defaultdict(list)
        self._numbers = iter(range(10**9))
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._senders = [
            (host, name, host.spawn(name, "send", "--batch", "--create", env=host.settings, **pipes))
            for host in hosts
            for name in ("s1", "s2")
        ]
        for host in hosts:
            reader = host.spawn("reader", "receive", "--follow", "--json", stderr=subprocess.DEVNULL)
            threading.Thread(target=self._read, args=(host, reader), daemon=True).start()

    def _read(self, host, reader):
        for line in reader.stdout:
            envelope = json.loads(line)
            self.got[envelope["from"], host.name].append(envelope["payload"])

    @property
    def arrived(self):
        return sum(map(len, list(self.got.values())))

    @property
    def total(self):
        return sum(map(len, self.sent.values()))

    def send(self, each):
        """So many more on each of the twelve routes. Returns when all have been reported sent."""
        for host, name, sender in self._senders:
            for other in [other for other in self.hosts if other is not host] * each:
                self.sent[f"{name}@{host.name}", other.name].append(number := next(self._numbers))
                sender.stdin.write(b'{"to": "reader@%s", "payload": %d}\n' % (other.name.encode(), number))
            sender.stdin.flush()
        for _, _, sender in self._senders:
            assert all("id" in json.loads(sender.stdout.readline()) for _ in range(2 * each))

    def during(self, each, mishap):
        """Strike once some of a new wave has arrived and more is on its way."""
        before = self.arrived
        wave = threading.Thread(target=self.send, args=(each,))
        wave.start()
        self.hosts[0].until(lambda: self.arrived > before, "mail flows", LONG)
        mishap()
        wave.join()

    def catch_up(self):
        self.hosts[0].until(lambda: self.arrived >= self.total, "all has arrived", LONG)

    def verify(self):
        """Once every sender holds every receipt, nothing more can come."""
        self.catch_up()
        for host in self.hosts:
            host.until(lambda: not any(box.files() for box in outbox.boxes(host.store)), "all is receipted", LONG)  # noqa: B023
        for host in self.hosts:
            assert host.stop().code == 0
            eventually(lambda: not Mailbox.of(host.store, "reader").files())  # noqa: B023
            assert not (host.folder / ".agentmail" / "quarantine").exists()
        assert self.got == self.sent


def test_ten_thousand_messages_arrive_once_and_in_order_through_kills_and_a_cut_link(network):
    server = network.server()
    cable = network.keep(Cable(server))
    hosts = [network.host("a"), network.host("b"), network.host("c", relay=cable.url)]
    traffic = Traffic([host.start().connected() for host in hosts])
    for _ in range(2):
        for victim in (server, *hosts):
            traffic.during(60, victim.kill)
            traffic.send(20)
            victim.start()
            traffic.catch_up()
        traffic.during(80, lambda: setattr(cable, "is_cut", True))
        traffic.send(20)
        hosts[2].fault("does not answer")
        cable.is_cut = False
        traffic.catch_up()
    traffic.verify()
    assert traffic.arrived == traffic.total == 10_080


def test_a_cluster_loses_nothing_when_its_leader_is_killed(network):
    nodes = {f"n{n}": network.keep(node).start() for n, node in enumerate(cluster(network.team.root / "cluster"))}
    hosts = [network.host(name, relay=",".join(node.url for node in nodes.values())) for name in "abc"]
    traffic = Traffic([host.start().connected() for host in hosts])

    def leader():
        for name, node in nodes.items():
            state = (node.stream() or {}).get("cluster", {})
            if state.get("leader") == name and [each["current"] for each in state["replicas"]] == [True, True]:
                return node
        return None

    victim = eventually(leader, "the mail stream has a leader and two replicas", LONG)
    # This sender leaves for good and its reader is away, so only the cluster can have kept that mail.
    job, away = network.host("job", relay=hosts[0].settings["AGENTMAIL_RELAY"]), network.host("away", "reader")
    away.settings["AGENTMAIL_RELAY"] = job.settings["AGENTMAIL_RELAY"]
    job.start().connected()
    for number in range(50):
        job.reaches(job.send("ci", "reader@away", "--data", number, "--create"), "server")
    assert job.stop().code == 0

    traffic.during(100, victim.kill)
    traffic.send(50)
    traffic.verify()
    away.start().until(lambda: len(Mailbox.of(away.store, "reader").files()) >= 50, "the kept mail arrives", LONG)
    assert away.drain("reader") == list(range(50))


def test_the_frozen_binary_asks_across_two_hosts_with_a_real_wake(network, team):
    (creds := team.home / "user.creds").write_text(with_operator(network))  # so the frozen signing library is tried too
    a, b = network.host("a", relay_creds=creds), network.host("b", relay_creds=creds)
    a.command = b.command = [BINARY]
    team.agent("bob", cwd=b.folder)
    assert team.finish(b.spawn("bob", "status", "ready")).code == 0
    a.start(), b.start()
    a.sees("bob@b")
    asker = a.spawn("alice", "ask", "bob@b", "which port?", "--json", "--timeout", "2m")
    b.until(lambda: team.wakes("bob") == 1, "bob is woken")
    (question,) = team.finish(b.spawn("bob", "receive", "--json")).objects
    assert team.finish(b.spawn("bob", "reply", question["id"], "8080")).code == 0
    (answer,) = team.finish(asker).objects
    assert (question["from"], answer["from"], answer["payload"]) == ("alice@a", "bob@b", "8080")
