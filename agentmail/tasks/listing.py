"""Tasks and questions as `pending` and `show` tell of them, and waiting until no task is open."""

import threading
from typing import Any

from agentmail.errors import AgentmailError, TimedOut
from agentmail.identity.renames import party
from agentmail.mail import task_order, tracking
from agentmail.store import abort, tasks
from agentmail.store.destination import Tracked
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system.clock import parse_time, rfc3339
from agentmail.team import open_tasks, stalls
from agentmail.team.open_tasks import Debts
from agentmail.team.snapshot import Snapshot

_LOOK_EVERY = 0.1

Fields = dict[str, Any]


def _standing(store: Store, task: Envelope, stalled: dict[str, str]) -> Fields:
    outcome = None if task["id"] in stalled else tasks.outcome_of(store, task)
    earlier = [] if outcome else task_order.before(store, task)
    return {
        "from": party(store, task, "from"),
        "to": party(store, task, "to"),
        "outcome": outcome,
        "stalled": stalled.get(task["id"]) or None,
        "waits_for": [each["id"] for each in earlier if each["outcome"] != "done"],
    }


def _stalled(store: Store, still_open: list[Envelope]) -> dict[str, str]:
    """Return the cause for each open one, which is empty unless it has stalled."""
    found = stalls.Stalls(store, Snapshot(store, looks=False), Debts(store, still_open)).causes() if still_open else {}
    return {each["id"]: found.get(each["id"], "") for each in still_open}


def pending(store: Store, *, with_closed: bool = False) -> list[Fields]:
    """Return each message whole, oldest first, with its parties' present names and its `age` in seconds."""
    if not store.exists():
        return []
    listed, void = open_tasks.brought_up_to_date(store)
    stalled, finder, now = _stalled(store, listed), tracking.Finder(store), store.clock.time()
    if with_closed:
        ended = [each for each in (*void, *tasks.closed(store)) if each.get("task")]
        listed = sorted({each["id"]: each for each in listed + ended}.values(), key=lambda each: str(each["timestamp"]))
    found = []
    for task in listed:
        whole = finder.find(task["id"]) or tracking.from_its_record(store, task)
        age = max(0, round(now - (parse_time(task["timestamp"]) or 0)))
        found.append(whole.as_object() | _standing(store, task, stalled) | {"age": age})
    return found


def shown(store: Store, found: Tracked) -> Fields:
    """Return a message for `show`. A task has its standing too."""
    task = tasks.load_any(store, found.envelope["id"])
    if task is None or not task.get("task"):
        return found.as_object()
    stalled = {} if task.get("outcome") else _stalled(store, tasks.still_open(store))
    return found.as_object() | _standing(store, task, stalled)


def wait_for_all(store: Store, timeout: float | None) -> None:
    """Return when no task is open. Raise as soon as one fails, or none of those that are left can be delivered."""
    clock, began = store.clock, rfc3339(store.clock.time())
    deadline = clock.monotonic() + (float("inf") if timeout is None else timeout)
    follower, seen = open_tasks.Follower(store), None
    while store.exists():
        abort.check(store)
        debts = follower.debts()
        if debts is not seen:
            seen = debts
            _check_for_failures(store, began, debts)
        left = [each for each in debts.still_open if each.get("task")]
        if not left:
            return
        if clock.monotonic() >= deadline:
            why = next(iter(stalls.lines(store, Snapshot(store))), "see `agentmail pending` and `agentmail doctor`")
            raise TimedOut(f"timed out after {timeout:g} s with {len(left)} task(s) open; {why}")
        clock.wait(threading.Event(), _LOOK_EVERY)


def _check_for_failures(store: Store, began: str, debts: Debts) -> None:
    for each in tasks.closed(store):
        if each["outcome"] in ("failed", "expired") and str(each.get("closed_at")) >= began:
            raise AgentmailError(f"the task #{each['id']} for {each['to']} has {each['outcome']}: {each['payload']}")
    left = [each for each in debts.still_open if each.get("task")]
    if all(map(tasks.is_held, left)):
        for each in left:
            if cause := stalls.of_a_held_task(store, each):
                raise AgentmailError(f"all {len(left)} open task(s) are held, and #{each['id']} cannot start: {cause}")
