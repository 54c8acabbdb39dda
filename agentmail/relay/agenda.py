"""The relay's jobs, and when each is due."""

import asyncio
from contextlib import suppress

from agentmail.relay.server import MAIL, RECEIPTS
from agentmail.store.store import Store

OUTBOX, DUE_RECEIPTS, SURVEY, HEARTBEAT = "outbox", "due_receipts", "survey", "heartbeat"
NAME, AUDIT, TIDY = "name", "audit", "tidy"
EVERY = {NAME: 5, OUTBOX: 1, MAIL: 5, RECEIPTS: 5, DUE_RECEIPTS: 2, SURVEY: 5, HEARTBEAT: 5, AUDIT: 30, TIDY: 3600}
"""The seconds after which each is done though nothing has called for it."""
_REST = {DUE_RECEIPTS: 0.1, SURVEY: 0.25}
"""The least time between two runs of a job that lists folders."""
_AGENTS_SURVEYED_A_SECOND = 4


class Agenda:
    """It belongs to the event loop, but for `is_called`."""

    def __init__(self, store: Store) -> None:
        self._now = store.clock.monotonic
        self._every: dict[str, float] = dict(EVERY)
        self._done: dict[str, float] = {}
        self._called: set[str] = set()
        self._not_before: dict[str, float] = {}
        self._bell = asyncio.Event()
        self.stopping = asyncio.Event()

    def call(self, job: str) -> None:
        self._called.add(job)
        self._bell.set()

    def put_off(self, job: str, seconds: float) -> None:
        self._not_before[job] = self._now() + seconds

    def pace_surveys(self, agents: int) -> None:
        """Space out the surveys that nothing has called for, so that they cost a large team no more than a small."""
        self._every[SURVEY] = max(EVERY[SURVEY], agents / _AGENTS_SURVEYED_A_SECOND)

    def is_called(self, job: str) -> bool:
        return job in self._called

    def stop(self) -> None:
        self.stopping.set()
        self._bell.set()

    def _due_at(self, job: str) -> float:
        interval = _REST.get(job, 0) if job in self._called else self._every[job]
        due = self._done.get(job, float("-inf")) + interval
        return max(due, self._not_before.get(job, due))

    def take(self, job: str) -> bool:
        if due := self._due_at(job) <= self._now():
            self._called.discard(job)
            self._done[job] = self._now()
        return due

    async def wait(self) -> None:
        self._bell.clear()
        if (seconds := min(map(self._due_at, EVERY)) - self._now()) > 0 and not self.stopping.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._bell.wait()
