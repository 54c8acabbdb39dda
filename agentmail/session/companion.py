"""The one process beside a session. It keeps nothing that the disk does not, so it may die at any time.

It holds the session's lock, which dies with a container and so tells those outside what a pid cannot. It answers
hooks, runs the waiter, and follows the transcript for a turn that ends with no hook.
"""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from agentmail.clis.base import Adapter, Wake
from agentmail.clis.events import Event, Moment
from agentmail.errors import explain
from agentmail.identity import liveness, recovery, registry, sessions
from agentmail.identity.sessions import Held
from agentmail.session import door
from agentmail.session.enrolment import Found
from agentmail.store import entries, location
from agentmail.store.store import Store
from agentmail.system import memory
from agentmail.team import wakes

LOOK_EVERY = 1.0
_LOOK_IN_A_TURN_EVERY = 0.5


class Companion:
    def __init__(self, store: Store, adapter: Adapter, held: Held, program: str = "") -> None:
        self.store = store
        self.adapter = adapter
        self.token = held.session.token
        self.stepping = threading.Lock()
        """Held round each event, so that an old end in the transcript cannot be taken for that of a new turn."""
        self._held = held
        self._program = program
        self._lock = sessions.process_lock(store, self.token)
        self._version: object = None
        self._modules = 0
        self._waiter: threading.Thread | None = None

    @property
    def session(self) -> sessions.Session:
        return self._held.session

    @property
    def has_waiter(self) -> bool:
        return self._waiter is not None and self._waiter.is_alive()

    def serve(self, each_round: Callable[[], None] = lambda: None) -> None:
        """Stay for as long as the session's process runs, unless it has a companion already."""
        if not self._take_lock():
            return
        while liveness.is_running(self.session):
            if not (self._lock.stands() or self._follow_the_store()):
                return
            try:
                self._catch_up()
                each_round()
                self._give_memory_back()
            except Exception as error:  # whatever it is, the next round may fare better
                self.store.warn(f"the companion of {self._held.entry.name} failed: {explain(error)}")
            is_at_work = self._held.entry.status == "work"
            self.store.clock.wait(threading.Event(), _LOOK_IN_A_TURN_EVERY if is_at_work else LOOK_EVERY)
        with suppress(OSError):
            registry.release(self.store, self.token)
        self.leave()

    def _give_memory_back(self) -> None:
        if self._modules != len(sys.modules):  # imports are what makes us grow
            memory.give_back()
            self._modules = len(sys.modules)

    def _take_lock(self) -> bool:
        with suppress(FileNotFoundError):  # the store was deleted just now
            return self._lock.acquire(patience=0.2)
        return False

    def leave(self) -> None:
        self._lock.release()

    def _catch_up(self) -> None:
        with self.stepping:
            version = entries.version(self.store)
            if version != self._version and (held := sessions.load(self.store, self.token)):
                self._held, self._version = held, version
                if self.adapter.waker and self.adapter.waker.wake and held.session.keyless:
                    self.keep_waiter(self.adapter.waker.wake)
            if version == self._version and (failure := wakes.ending(self.store, self._held.entry)) is not None:
                is_an_esc = self.adapter.transcript.hides_an_esc
                end = Event(Moment.INTERRUPT, self.session.id, automatic=not is_an_esc, failed=failure, is_heard=False)
                door.answer(self.store, self.adapter, end, lambda _: None, Found(self._held))

    def _follow_the_store(self) -> bool:
        """Take the lock again after the project has moved, or the store has been made anew."""
        if place := location.moved(self.store.location):
            self.store = self.store.at(place)
            self._lock.path = sessions.process_lock(self.store, self.token).path
            recovery.refresh_backups(self.store)
        if not location.anchor(self.store.location):
            return False  # the project has gone
        if self._lock.stands() or not os.path.isdir(self.store.path("locks")):
            return True
        self._lock.abandon()
        return self._take_lock()

    def keep_waiter(self, wake: Wake) -> None:
        if not self.has_waiter:
            self._waiter = threading.Thread(target=self._wait, args=[wake], daemon=True)
            self._waiter.start()

    def _wait(self, wake: Wake) -> None:
        from agentmail.session.waiter import Waiter

        try:
            Waiter(self.store, self.adapter, self.token, wake).serve(self._program)
        except Exception as error:  # the mailman types meanwhile, and the next event starts another waiter
            door.log_failure(self.store, self.adapter, error)
