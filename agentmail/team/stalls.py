"""Which open tasks have stalled, and why. `pending`, `top`, `doctor` and the mailman all ask here."""

from functools import cached_property
from typing import NamedTuple

from agentmail.identity import sessions
from agentmail.mail import task_order
from agentmail.store import records, tasks
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.team.open_tasks import Debts
from agentmail.team.snapshot import Snapshot
from agentmail.wake import activity

FILE = "mailman.tasks"
MOST_WAKES = 3


class Stall(NamedTuple):
    kind: str
    """`gone`, `failed` or `circle`."""
    text: str
    episode: str = ""
    """Tells it from an earlier one of its kind."""


class Holder(NamedTuple):
    """What the mailman has done about one agent's tasks."""

    session: str = ""
    """The last of its sessions that has had its chance of a wake at the start."""
    wakes: dict[str, int] = {}  # noqa: RUF012
    """How often it has been woken for each task."""
    woken_at: float = 0
    reminder: str = ""
    """The id of the last mail that was to wake it."""
    reminded_of: list[str] = []  # noqa: RUF012
    deaf_at: float = 0
    """When it was last found to have left its mail unread. Wakes that it has not heard are made up for."""
    reset: float = 0
    """The end of a usage limit after which it has been woken."""
    neglect: str = ""
    """The cause for the tasks in `neglected`."""
    neglected: list[str] = []  # noqa: RUF012
    """Those that are open after all their wakes."""
    told: dict[str, str] = {}  # noqa: RUF012
    """The stall that each task's sender has heard of."""


def holders(store: Store) -> dict[str, Holder]:
    return records.load(store, FILE, dict[str, Holder])


def of_a_held_task(store: Store, task: Envelope) -> str:
    ended = ((each["id"], task_order.ending_of(each)) for each in task_order.before(store, task))
    return next((f"it comes after #{task_id}, which {how}" for task_id, how in ended if how), "")


class Stalls:
    def __init__(self, store: Store, team: Snapshot, debts: Debts) -> None:
        self._store, self._team, self._debts = store, team, debts

    def of(self, key: str) -> Stall | None:
        """Return what keeps an agent from all its tasks."""
        entry = self._team.roster.entries.get(key)
        if entry is None:
            return None
        if how := self._team.roster.panes.why_gone(key, entry):
            session = sessions.of(self._store, entry)
            return Stall("gone", f"{entry.name} {how}", session.token if session else "")
        found = self._team.of(entry.name)
        if found.state == "failed":
            return Stall("failed", f"{entry.name} has been stopped by {found.detail}", f"{found.until:.0f}")
        if circle := self._circle(key):
            return Stall("circle", f"{entry.name} waits for {', which waits for '.join(circle)}, {activity.DEADLOCK}")
        return None

    @cached_property
    def _resting(self) -> set[str]:
        """The agents that wait for another and do nothing else. A script may act at any time."""
        known = self._team.roster.entries
        waiting = [key for key in self._debts.awaited if sessions.of(self._store, known.get(key))]
        return {key for key in waiting if self._team.of(known[key].name).state in ("idle", "waiting")}

    def _circle(self, key: str) -> list[str]:
        """Return the names by which its waits lead back to it, unless one leads to somebody who can act."""
        paths = {key: list[str]()}
        unseen = [key]
        circle: list[str] = []
        while unseen:
            if (waiter := unseen.pop(0)) not in self._resting:
                return []
            for awaited in sorted(self._debts.awaited[waiter]):
                if awaited == key and not circle:
                    circle = [*paths[waiter], key]
                elif awaited not in paths:
                    paths[awaited] = [*paths[waiter], awaited]
                    unseen.append(awaited)
        return [self._team.roster.entries[each].name for each in circle]

    def causes(self) -> dict[str, str]:
        """Return the cause for each task that has stalled, by its id."""
        found = {each["id"]: cause for each in self._debts.held if (cause := of_a_held_task(self._store, each))}
        for name, own in self._debts.elsewhere.items():  # the mailman there tells the sender
            told = self._team.of(name)
            if how := {"gone": "has gone", "failed": f"has been stopped by {told.detail}"}.get(told.state):
                found |= dict.fromkeys((each["id"] for each in own), f"{name} {how}")
        known = holders(self._store)
        for key, own in self._debts.tasks.items():
            if stall := self.of(key):
                found |= dict.fromkeys((each["id"] for each in own), stall.text)
            elif (holder := known.get(key)) and (entry := self._team.roster.entries.get(key)):
                neglected = set(holder.neglected if entry.status != "work" else ())
                found |= {each["id"]: holder.neglect for each in own if each["id"] in neglected}
        return found


def lines(store: Store, team: Snapshot) -> list[str]:
    """Return a sentence for each cause, with the tasks that it stalls."""
    by_cause: dict[str, list[str]] = {}
    for task_id, cause in Stalls(store, team, Debts(store, tasks.still_open(store))).causes().items():
        by_cause.setdefault(cause, []).append(task_id)
    return [
        f"{f'task #{first} and {len(others)} more have' if others else f'task #{first} has'} stalled: {cause}"
        for cause, (first, *others) in by_cause.items()
    ]
