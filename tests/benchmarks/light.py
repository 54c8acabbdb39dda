"""What every session on the machine pays: the MCP server's start and its memory. And the size of the file."""

import re
import time
from functools import partial
from pathlib import Path

from tests.benchmarks.commands import BARE
from tests.benchmarks.rig import Figure, against, in_turn, run, scratch_team
from tests.benchmarks.sessions import new_store
from tests.support.wire import Wire

LARGEST = 20


def proportional_size(pid):
    return int(re.search(r"Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1]) / 1024


def connect(team, command, folder):
    """Start the server as `setup` has a CLI do, and wait for its answer to `initialize`."""
    return Wire(team, "bob", "--if-store", command=command, cwd=folder, bufsize=-1)


def first_answer(team, command, folder, *, has_store):
    began = time.perf_counter()
    client = connect(team, command, folder)
    took = time.perf_counter() - began
    assert bool(client.tools()) == has_store
    assert team.finish(client.server) == (0, "", "")
    return took


def memory(team, command, folder):
    client = connect(team, command, folder)
    assert client.tools()
    idle = proportional_size(client.server.pid)
    assert client.call("receive") == {"status": "No unread messages"}
    used = proportional_size(client.server.pid)
    return Figure("its memory (PSS)", "", f"{idle:.1f} MiB, and {used:.1f} MiB after a call", None)


def measure(command):
    with scratch_team() as team:
        new_store(team, "with")
        team.git("init", "-q", team.root / "without")
        run(team, command, None, "setup", "claude", "codex", cwd=team.root / "with")
        cases = {  # with no CLI above it and no store, the server reads Codex's settings, which is its slowest start
            "bare": lambda: run(team, BARE, None)[0],
            "with": partial(first_answer, team, command, team.root / "with", has_store=True),
            "without": partial(first_answer, team, command, team.root / "without", has_store=False),
        }
        took = in_turn(cases, 60)
        yield against("`agentmail mcp` to its first answer, against a bare Python", took["with"], took["bare"], 6)
        yield against("the same where there is no store", took["without"], took["bare"], 6)
        yield memory(team, command, team.root / "with")
    size = Path(command[0]).stat().st_size / 1e6
    yield Figure("the file", f"{LARGEST} MB", f"{size:.1f} MB", size <= LARGEST)
