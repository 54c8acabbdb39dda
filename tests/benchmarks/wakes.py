"""From mail stored to the wake submitted in a stand-in's pane."""

import json
import statistics
import time

from agentmail import Agent
from tests.benchmarks.rig import Figure, run, scratch_team, start_mailman
from tests.support.team import eventually

DEBOUNCE = 0.5


def last_wake(team, names, rounds, **options):
    sender, delays = Agent("sender"), []
    journals = [team.root / f"{name.encode().hex()}.journal" for name in names]
    for _ in range(rounds):
        before = [team.wakes(name) for name in names]
        sender.send(names, "hello", **options)
        stored = time.time()
        time.sleep(1.2)  # looking would take a core from the mailman
        eventually(lambda: [team.wakes(name) - 1 for name in names] == before)  # noqa: B023
        events = [json.loads(line) for journal in journals for line in journal.read_text().splitlines()]
        delays.append(max(event["at"] for event in events if event["kind"] == "line") - stored)
        for name in names:
            team.drain(name)
        time.sleep(1)
    return statistics.median(delays)


def measure(command):
    with scratch_team() as team:
        names = [f"agent-{number}" for number in range(50)]
        team.agents(*names)
        for name in names:
            team.ok(name, "status", "ready")
        start_mailman(team, command, names[0])
        for what, count, limit in (("one agent", 1, 0.15), ("the last of 10", 10, 0.4), ("the last of 50", 50, 1.5)):
            took = last_wake(team, names[:count], 5)
            yield Figure(
                f"stored to woken: {what}", f"{DEBOUNCE + limit:g} s", f"{took:.2f} s", took <= DEBOUNCE + limit
            )
        took = last_wake(team, names[:1], 5, urgent=True)
        yield Figure("stored to woken: `--urgent`", "0.15 s", f"{took:.2f} s", took <= 0.15)
        run(team, command, None, "mailman", "--stop")
        start_mailman(team, command, names[0], AGENTMAIL_DEBOUNCE="0")
        took = last_wake(team, names[:1], 5)
        yield Figure("stored to woken: `debounce` 0", "0.15 s", f"{took:.2f} s", took <= 0.15)
