"""The memory and the idle cost of what keeps running, with 100 agents. It reads Linux's /proc."""

import re
import time
from contextlib import ExitStack
from pathlib import Path

from tests.benchmarks.rig import Figure, batch_of, run, scratch_team, start_mailman
from tests.benchmarks.sessions import add_idle_agents, new_store
from tests.support.nats import NatsServer

IDLE_FOR = 62  # so that a safety check falls inside


def resident(pid):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def busy(pid):
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def while_idle(command):
    """Each process has a store of its own with 100 idle sessions, and all are measured over the same minute."""
    with scratch_team() as team, ExitStack() as stack:
        stack.callback((server := NatsServer(team.root / "nats")).kill)
        server.start()
        stores = {name: new_store(team, name, locked=False) for name in ("waiter", "hooked", "relayed")}
        tokens = {name: add_idle_agents(team, store, 100) for name, store in stores.items()}
        relay = {"AGENTMAIL_RELAY": server.url, "AGENTMAIL_TEAM": "bench", "AGENTMAIL_HOST": "here"}

        def start(name, *words, **env):
            return team.start(None, *words, command=command, cwd=team.root / name, env=env)

        companion = ["hook", "codex", "companion", tokens["waiter"][0], 0, "codex"]
        running = {
            ("an idle agent's companion, with its waiter", 0.05): start("waiter", *companion),
            ("a hook's mailman with 100 idle sessions", 0.1): start("hooked", "hook", "mailman"),
            ("a mailman on a relay with 100 idle sessions", 0.1): start("relayed", "mailman", **relay),
        }
        time.sleep(10)
        before = {row: busy(each.pid) for row, each in running.items()}
        time.sleep(IDLE_FOR)
        for (what, most), process in running.items():
            assert process.poll() is None, what
            share = 100 * (busy(process.pid) - before[what, most]) / IDLE_FOR
            yield Figure(f"{what}: share of a core", f"{most:g}%", f"{share:.3f}%", share <= most)


def with_panes(command):
    with scratch_team() as team:
        (config := team.home / ".config" / "agentmail").mkdir(parents=True)
        (config / "config.toml").write_text('agent_programs = ["cat"]')
        names = [f"agent-{number}" for number in range(100)]
        team.windows(*names)
        for name in names:
            team.ok(name, "status", "ready")
        pid = start_mailman(team, command, names[0])
        sizes = []
        for _ in range(11):  # the first round warms it up
            run(team, command, "sender", "send", "--batch", stdin=batch_of(100, "@all"))
            time.sleep(2)
            for name in names:
                assert len(team.drain(name)) == 100
            time.sleep(2)
            sizes.append(resident(pid))
        assert (team.store / "mailman.log").read_text().count("woke") >= 100
        before = busy(pid)
        time.sleep(IDLE_FOR)
        share = 100 * (busy(pid) - before) / IDLE_FOR
        growth = sizes[-1] - sizes[0]
        yield Figure(
            "the mailman with 100 agents: resident memory", "30 MiB", f"{max(sizes):.1f} MiB", max(sizes) <= 30
        )
        yield Figure("its share of a core, idle", "0.1%", f"{share:.3f}%", share < 0.1)
        yield Figure("its growth over 100,000 messages", "none (under 1 MiB)", f"{growth:+.1f} MiB", growth < 1)


def measure(command):
    yield from while_idle(command)
    yield from with_panes(command)
