"""What the relay costs, beside the same work in one store."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from tests.benchmarks.rig import Figure
from tests.support.nats import NatsServer, program
from tests.support.team import eventually

DELIVERIES, SINGLES, BATCH, ROUNDS = 200, 2000, 10_000, 5
ADDED_MS, SHARE = 20, 0.5
FASTEST = 10_000  # messages a second, above any rate measured here


class Site:
    """Three stores: `here` stands alone with no mailman, and `a` and `b` are hosts of one team."""

    def __init__(self, stack: ExitStack, command: list[str], root: Path) -> None:
        self._stack, self._command, self.root = stack, command, root
        root.mkdir()
        server = NatsServer(self.root / "nats")
        stack.callback(server.kill)
        server.start()
        for host in "ab":
            self.start(host, "", "mailman", AGENTMAIL_RELAY=server.url, AGENTMAIL_TEAM="bench", AGENTMAIL_HOST=host)
        for host in "ab":
            link = self.root / host / "mailman.link"
            eventually(lambda link=link: link.exists() and json.loads(link.read_bytes())["connected"], seconds=300)

    def start(self, store: str, name: str, *arguments: str, **variables: str) -> subprocess.Popen[bytes]:
        env = {key: value for key, value in os.environ.items() if not re.match("AGENTMAIL_(?!CACHE)|TMUX", key)}
        env |= {"AGENTMAIL_DIR": str(self.root / store), "AGENTMAIL_NAME": name, **variables}
        env |= {"TMUX_TMPDIR": str(self.root), "XDG_CONFIG_HOME": str(self.root)}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        child = self._stack.enter_context(
            subprocess.Popen([*self._command, *arguments], env=env, cwd=self.root, **pipes)
        )
        self._stack.callback(child.kill)
        return child


def line(to: str, number: int) -> bytes:
    return json.dumps({"to": to, "payload": f"{number:0100d}"}).encode() + b"\n"


def delivery_ms(site: Site) -> tuple[float, float]:
    """From a line going into `send --batch` to its coming out of `receive --follow`, taking turns."""
    routes = [
        (
            site.start(near, "alice", "send", "--batch", "--create"),
            to,
            site.start(far, "bob", "receive", "--follow", "--json"),
        )
        for near, to, far in (("here", "bob", "here"), ("a", "bob@b", "b"))
    ]
    times: list[list[float]] = [[], []]
    for number in range(DELIVERIES):
        for (sender, to, reader), taken in zip(routes, times, strict=True):
            began = time.perf_counter()
            os.write(sender.stdin.fileno(), line(to, number))
            assert int(json.loads(reader.stdout.readline())["payload"]) == number
            taken.append(1000 * (time.perf_counter() - began))
            sender.stdout.readline()
            time.sleep(0.02)
    return median(times[0]), median(times[1])


def rate(site: Site, near: str, to: str, far: str, count: int) -> float:
    """Messages a second, from a running sender's first line until all are durable in the recipient's mailbox."""
    sender = site.start(near, "alice", "send", "--batch", "--create")
    mailbox = site.root / far / "mailboxes" / to.partition("@")[0]

    def send(one: bytes) -> None:
        os.write(sender.stdin.fileno(), one)
        assert b'"id"' in sender.stdout.readline()

    send(line("nobody", 0))
    lines = [line(to, number) for number in range(count)]
    began = time.perf_counter()
    if count == BATCH:
        assert sender.communicate(b"".join(lines))[0].count(b'"id"') == count
    else:
        list(map(send, lines))
    while missing := count - (len(os.listdir(mailbox)) if mailbox.exists() else 0):
        assert time.perf_counter() - began < 300, "the relay has stalled"
        time.sleep(max(0.005, missing / FASTEST))  # a listing takes time from the hosts
    return count / (time.perf_counter() - began)


def measure(command: list[str]):
    if not program():
        sys.exit("error: the relay benchmark needs nats-server")
    # All is deleted at the end, since ext4 is slow to make files just after many have gone.
    with tempfile.TemporaryDirectory(prefix="am-") as scratch:
        with ExitStack() as stack:
            local_ms, relayed_ms = delivery_ms(Site(stack, command, Path(scratch, "delivery")))
        measured = f"{(added := relayed_ms - local_ms):.1f} ms ({relayed_ms:.1f} against {local_ms:.1f})"
        yield Figure("what the relay adds to the median delivery", f"{ADDED_MS} ms", measured, added <= ADDED_MS)
        for what, count in (("durable sends, one at a time,", SINGLES), ("a batch", BATCH)):
            rounds = []
            for number in range(ROUNDS):
                with ExitStack() as stack:
                    site = Site(stack, command, Path(scratch, f"{count}-{number}"))
                    rounds.append((rate(site, "here", "bob", "here", count), rate(site, "a", "bob@b", "b", count)))
            local, relayed = map(median, zip(*rounds, strict=True))
            measured = f"{relayed / local:.2f}x ({relayed:,.0f}/s against {local:,.0f}/s)"
            yield Figure(f"{what} through the relay, against local", f"{SHARE}x", measured, relayed >= SHARE * local)
