"""`pending` and the idle mailman, with 2,000 open tasks among 50 sessions."""

import json
import time

from agentmail.store import entries
from tests.benchmarks.footprint import IDLE_FOR, busy
from tests.benchmarks.rig import Figure, against, in_turn, run, scratch_team
from tests.benchmarks.sessions import add_idle_agents, new_store

HOLDERS, TASKS = 50, 2000


def measure(command):
    with scratch_team() as team:
        store = new_store(team, "tasks", locked=False)
        add_idle_agents(team, store, HOLDERS)
        names = [each.name for each in entries.load(store).values()]
        folder = team.root / "tasks"

        def timed(who, *words, **options):
            return run(team, command, who, *words, cwd=folder, **options)[0]

        lines = (json.dumps({"to": names[n % HOLDERS], "payload": f"job {n}", "task": True}) for n in range(TASKS))
        timed("lead", "send", "--batch", stdin="\n".join(lines).encode())
        cases = {
            "send": lambda: timed("lead", "send", "--create", "other", "hello"),
            "pending": lambda: timed(None, "pending", expect=b"job 1999"),
        }
        for state in ("unread", "read"):
            took = in_turn(cases, 15)
            yield against(f"`pending` with 2,000 {state} tasks, against `send`", took["pending"], took["send"], 10)
            for name in [*names, "other"]:
                timed(name, "receive", "--all", "--json")
        mailman = team.start(None, "mailman", command=command, cwd=folder, env={"AGENTMAIL_TASK_WAIT": "1h"})
        time.sleep(10)
        before = busy(mailman.pid)
        time.sleep(2 * IDLE_FOR)  # it reads every record once in two minutes
        share = 100 * (busy(mailman.pid) - before) / (2 * IDLE_FOR)
        assert mailman.poll() is None
        yield Figure("the idle mailman with 2,000 open tasks: share of a core", "0.5%", f"{share:.3f}%", share < 0.5)
