"""The Python API, `send --batch` and MCP, each beside the disk or the call that it rests on."""

import json
import statistics
import subprocess
import threading
import time
from functools import partial
from itertools import count

from agentmail import Agent
from tests.benchmarks.rig import BareDisk, Figure, batch_of, in_turn, ms, run, scratch_team, seconds

RECEIVER = """
import time
from agentmail import Agent
agent = Agent("bob")
print(flush=True)
while message := agent.receive(None):
    print(time.time() - message.payload, flush=True)
"""


def latency(team):
    receiver, sender, disk = team.python(None, RECEIVER), Agent("alice"), BareDisk(team.home)
    receiver.stdout.readline()
    delays, bare = [], []
    for _ in range(520):
        time.sleep(0.025)  # until the receiver is blocked again
        bare.append(seconds(disk.write))
        time.sleep(0.005)
        sender.send("bob", time.time())
        delays.append(float(receiver.stdout.readline()))
    receiver.kill()
    net = [delay - statistics.median(bare) for delay in delays[20:]]
    middle, tail = statistics.median(net), statistics.quantiles(net, n=100)[98]
    yield Figure("API `send` to a blocked `receive`, less a bare write: median", "3 ms", ms(middle), middle <= 0.003)
    yield Figure("the same, 99th percentile", "20 ms", ms(tail), tail <= 0.02)


def throughput(team, command):
    (folder := team.home / "rate").mkdir()
    sender, disk, size = Agent("alice"), BareDisk(folder), 1000
    batch = team.start("carol", "send", "--batch", command=command, stdin=subprocess.PIPE)

    def feed():
        batch.stdin.write(batch_of(size, "sink"))
        batch.stdin.flush()

    def through_batch():
        threading.Thread(target=feed).start()
        results = b""
        while results.count(b"\n") < size:
            results += batch.stdout.read1()
        assert b"error" not in results

    took = in_turn(
        {
            "bare": lambda: seconds(lambda: [disk.write() for _ in range(size)]),
            "api": lambda: seconds(lambda: [sender.send("bob", "hello") for _ in range(size)]),
            "batch": lambda: seconds(through_batch),
        },
        9,
    )
    for what, case, least in (("API durable sends", "api", 0.7), ("`send --batch`", "batch", 3)):
        ratio = took["bare"] / took[case]
        measured = f"{ratio:.2f}x ({size / took[case]:,.0f}/s against {size / took['bare']:,.0f}/s)"
        yield Figure(f"{what}, against a bare loop", f"{least:g}x", measured, ratio >= least)


def draining(team, command):
    reader = Agent("drainer")

    def drain(size):
        run(team, command, "carol", "send", "--batch", stdin=batch_of(size, "drainer"))
        return seconds(lambda: [reader.receive().payload for _ in range(size)]) / size

    few, many = in_turn({size: partial(drain, size) for size in (1000, 10_000)}, 3).values()
    measured = f"{many * 1e6:.0f} µs a message, against {few * 1e6:.0f} µs for 1,000"
    yield Figure("draining 10,000 with the API's `receive`", "linear (within 1.25x)", measured, many <= 1.25 * few)


def mcp(team, command):
    server = team.start("dave", "mcp", command=command, stdin=subprocess.PIPE, bufsize=-1)
    numbers, peer, other = count(), Agent("erin"), Agent("frank")

    def request(method, **params):
        server.stdin.write(
            json.dumps({"jsonrpc": "2.0", "id": next(numbers), "method": method, "params": params}).encode()
        )
        server.stdin.write(b"\n")
        server.stdin.flush()
        return json.loads(server.stdout.readline())["result"]

    def tool(name, expect, **arguments):
        assert expect in request("tools/call", name=name, arguments=arguments)["content"][0]["text"]

    request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "bench", "version": "1"})
    server.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
    took = in_turn(
        {
            "API send": lambda: seconds(lambda: peer.send("dave", "hello", create=True)),
            "MCP receive": lambda: seconds(lambda: tool("receive", "hello")),
            "MCP send": lambda: seconds(lambda: tool("send", "message_id", recipient="frank", message="hello")),
            "API receive": lambda: seconds(lambda: other.receive().payload),
        },
        300,
    )
    for call in ("send", "receive"):
        more = took[f"MCP {call}"] - took[f"API {call}"]
        yield Figure(
            f"MCP `{call}`, above the API's", "3 ms", f"{ms(more)} ({ms(took[f'MCP {call}'])} in all)", more <= 0.003
        )


def measure(command):
    with scratch_team() as team:
        yield from latency(team)
        yield from throughput(team, command)
        yield from mcp(team, command)
        yield from draining(team, command)
