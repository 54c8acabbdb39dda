"""The mailman's memory and idle cost, with 100 agents. It reads Linux's /proc."""

import re
import time
from pathlib import Path

from tests.benchmarks.rig import Figure, batch_of, run, scratch_team, start_mailman

IDLE_FOR = 62  # so that a safety check falls inside


def resident(pid):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def busy(pid):
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def measure(command):
    with scratch_team() as team:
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
