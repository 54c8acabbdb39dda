"""Who owes what to whom: the tasks that are not done, and the questions that are not answered."""

import time
from collections import defaultdict

from agentmail.identity import renames
from agentmail.mail import task_changes, task_order
from agentmail.store import names, tasks
from agentmail.store.mailbox import held_tasks
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.system.clock import parse_time

_READ_ANYWAY_EVERY = 120  # a refusal from another host changes no folder that is looked at
_SETTLES_WITHIN = 2
"""A folder's time moves in steps, so a second change within one may not show."""


class Debts:
    """The open records, by the parties' present names."""

    def __init__(self, store: Store, still_open: list[Envelope]) -> None:
        self.still_open = still_open
        self.held = [each for each in still_open if tasks.is_held(each)]
        self.tasks: dict[str, list[Envelope]] = defaultdict(list)
        """Those that an agent of this store has been given, by its key."""
        self.elsewhere: dict[str, list[Envelope]] = defaultdict(list)
        """Those of other hosts' agents, by name."""
        self.awaited: dict[str, set[str]] = defaultdict(set)
        """The keys of those from whom each waits for an answer, or for a task to be done."""
        for task in still_open:
            if not tasks.is_held(task):
                holder = names.key(renames.party(store, task, "to"))
                self.awaited[names.key(renames.party(store, task, "from"))].add(holder)
                if task.get("task"):
                    (self.elsewhere[str(task["to"])] if "to_host" in task else self.tasks[holder]).append(task)


def brought_up_to_date(store: Store) -> tuple[list[Envelope], list[Envelope]]:
    """Follow up what has ended. Then return the open records and the void ones."""
    task_order.follow_up(store)
    still_open, void = tasks.open_and_void(store)
    if not void:
        return still_open, void
    task_order.follow_up(store, void)
    return tasks.open_and_void(store)


class Follower:
    """Keeps the debts up to date for a process that lasts. A look that finds no change reads no record."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._debts = Debts(store, [])
        self._versions: object = None
        self._good_until = 0.0

    def _present_versions(self) -> list[tuple[int, int, int] | None]:
        store = self._store
        paths = (store.path(tasks.FOLDER), held_tasks(store).folder, store.path(renames.FILE))
        return [files.version(each) for each in paths]

    def may_have_changed(self) -> bool:
        return self._present_versions() != self._versions or self._store.clock.time() >= self._good_until

    def debts(self) -> Debts:
        """Return the same object for as long as nothing has changed."""
        if self.may_have_changed():
            store, versions, now = self._store, self._present_versions(), self._store.clock.time()
            still_open = brought_up_to_date(store)[0]
            self._debts = Debts(store, still_open)
            is_settled = all(time.time() - each[1] / 1e9 > _SETTLES_WITHIN for each in versions if each)
            self._versions = versions if is_settled and not task_changes.is_unfinished(store) else None
            expiries = (parse_time(each["expires_at"]) or 0 for each in still_open if "expires_at" in each)
            self._good_until = min([now + _READ_ANYWAY_EVERY, *(each for each in expiries if each > now)])
        return self._debts
