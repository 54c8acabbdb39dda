"""The mailman's loop: take in events, check when one is due, and keep hold of the store."""

import os
import queue
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from agentmail.errors import AgentmailError, AlreadyRunning, explain
from agentmail.mail import forwarding
from agentmail.mailman.events import EventFilter
from agentmail.mailman.link_rounds import LinkRounds
from agentmail.mailman.schedule import Schedule
from agentmail.mailman.team_watch import TeamWatch
from agentmail.mailman.upkeep import Upkeep
from agentmail.mailman.visits import Visits
from agentmail.remote import hosts, relay_settings
from agentmail.store import intake, mailman_lock, mailman_notes, message, teams, tidying
from agentmail.store.settings import Settings
from agentmail.store.store import Store
from agentmail.system import memory
from agentmail.system.watch import Watch

if TYPE_CHECKING:
    from agentmail.relay.courier import Courier

UPKEEP_EVERY = 1.0
UPKEEP_WITH_A_WATCH_EVERY = 2.1
"""Waking is most of what an idle mailman costs. It is over 2 s, so that what is due every 2 s is due each time."""
_TEAM_WATCH = "the team watch"  # no agent has a key with a space
_LINKS = "the links"
GATHER_FOR = 0.01  # in a burst, so that the loop does not wake for each of its events
FOR_ATTEMPTS = 5.0  # at a stop, so that no line is left pasted and unsent


class Mailman:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        log: Callable[[str], None],
        *,
        verbose: bool = False,
        leaves_when_unused: bool = False,
    ) -> None:
        """Takes the mailman's lock, or raises AlreadyRunning."""
        self.store, self._settings, self._log, self._verbose = store, settings, log, verbose
        self._clock = store.clock
        store.make()
        if not store.is_local():
            raise AgentmailError(
                f"{store.root} is committed to git, so its mail may be a stranger's; "
                "delete it, or if it is yours run `git rm -r --cached .agentmail`"
            )
        relay = relay_settings.load(store)
        self._lock = mailman_lock.MailmanLock(store, for_agents=leaves_when_unused)
        self._lock.take()
        teams.note(store.root)
        tidying.note_made(store.location)
        self.courier: Courier | None = None
        if relay:
            from agentmail.relay import courier

            relay_settings.keep_host(store, relay)
            self.courier = courier.Courier(store, relay, log)
        else:
            hosts.save_link(store, None)
        self._inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self.visits = Visits(store, settings, log, self._inbox.put)
        self.watch: Watch | None = None
        self._schedule = Schedule(settings, self._clock.monotonic(), watching=False)
        self._upkeep_at = 0.0
        self._published: dict[str, str] | None = None
        self._sessions = Upkeep(store)
        self._team_watch = TeamWatch(store, log)
        self._links = LinkRounds(store)
        self._leaves_when_unused = leaves_when_unused
        self._may_have_grown = False
        self.stopping = False

    def start(self) -> None:
        if self._settings.watch == "off":
            self._log("File watching is off, using polling")
        else:
            self._start_watching()
        self._schedule = Schedule(self._settings, self._clock.monotonic(), watching=self.watch is not None)
        if self.courier:
            self.courier.start()
        self._check("start")

    def _start_watching(self) -> None:
        folders = {self.store.root: False, self.store.path("mailboxes"): True}
        try:
            self.watch = Watch(folders, partial(self._on_change, EventFilter(self.store)))
        except Exception as error:
            self._log("File watching unavailable, using polling")
            self._log(f"the watch was refused: {explain(error)}")
        else:
            self._log("File watching enabled")
            if self._verbose:
                self._log(f"watching with {self.watch.backend}")

    def _on_change(self, changes: EventFilter, path: str) -> None:
        if self.courier:
            self.courier.notice(path)
        if self._links.is_news(path):
            self._inbox.put(self._links.call)
        if path == self.store.path(mailman_lock.STOP_FILE):
            self._inbox.put(self._upkeep)
        elif changes.matters(path):
            at, urgent = self._clock.monotonic(), message.is_urgent(path) and os.path.lexists(path)
            self._inbox.put(lambda: self._schedule.event(at, urgent=urgent))

    def stop(self) -> None:
        """Safe in a signal handler, and on any thread."""
        self.stopping = True
        self._inbox.put(lambda: None)

    def run(self) -> None:
        try:
            self.start()
            while not self.stopping:
                if self._schedule.is_gathering:
                    time.sleep(min(GATHER_FOR, self._time_left()))
                self.step(self._time_left())
                if self._may_have_grown and not (self.visits.busy or self._schedule.is_gathering):
                    self._may_have_grown = False
                    memory.give_back()
        finally:
            self.close()

    def _time_left(self) -> float:
        return max(0, self.deadline() - self._clock.monotonic())

    def deadline(self) -> float:
        return min(self._schedule.deadline(), self.visits.deadline(), self._upkeep_at)

    def step(self, wait: float = 0) -> None:
        """Wait that long for news, then do all that is due."""
        self._take_news(wait)
        if self._clock.monotonic() >= self._upkeep_at:
            self._upkeep()
        if self.stopping:
            return
        if reason := self._schedule.take_due(self._clock.monotonic()):
            self._check(reason)
            self._watch_the_team()  # the mail may be for the person
        self.visits.visit_due()
        self._cross_links()
        if (reasons := self.visits.holds()) != self._published:
            with suppress(OSError):  # the log has them too
                mailman_notes.publish_holds(self.store, reasons)
                self._published = reasons

    def _take_news(self, wait: float) -> None:
        with suppress(queue.Empty):
            self._inbox.get(timeout=wait)()
            for _ in range(self._inbox.qsize()):
                self._inbox.get_nowait()()

    def _upkeep(self) -> None:
        now = self._clock.monotonic()
        self._upkeep_at = now + (UPKEEP_WITH_A_WATCH_EVERY if self.watch else UPKEEP_EVERY)
        if self._lock.is_asked_to_stop():
            self.stopping = True
        if self.watch and (failure := self.watch.failure()):
            watch, self.watch = self.watch, None
            self._log(f"File watching failed, using polling: {failure}")
            self._schedule.fall_back(now)
            with suppress(Exception):
                watch.close()
        if not self._lock.stands():
            self._schedule.hurry(now)
        elif not self.stopping:
            self.store.protect()  # after a `git init`, or a change to `.gitignore`
            self._sessions.run()
            self._watch_the_team()
        if self._leaves_when_unused and self._sessions.is_unused():
            self._log("no agent has run for an hour, so this mailman leaves; the next hook starts another")
            self.stop()

    def _watch_the_team(self) -> None:
        looped = self.visits.looped
        if not self.stopping and _TEAM_WATCH not in self.visits.busy and self._team_watch.is_due(looped):
            self.visits.in_thread(_TEAM_WATCH, partial(self._team_watch.round, looped))

    def _cross_links(self) -> None:
        if _LINKS not in self.visits.busy and self._links.take_due():
            self.visits.in_thread(_LINKS, lambda: self._links.call if self._links.round() else None)

    def _empty_the_outbox(self) -> None:
        """Carry what waits for linked stores, since theirs may have no mailman."""
        deadline = time.monotonic() + FOR_ATTEMPTS
        self._links.call()
        while self._lock.stands() and time.monotonic() < deadline:
            self._cross_links()
            if _LINKS not in self.visits.busy:
                return
            self.finish_attempts()

    def _check(self, reason: str) -> None:
        self._may_have_grown = True
        if self._verbose:
            self._log(f"check ({reason})")
        if not os.path.isdir(os.path.dirname(self.store.root)):
            self._log("the folder that held the store has gone")
            return self.stop()
        try:
            if not self._lock.stands():
                self.store.make()
                self._lock.renew()
                self._published = None
                self._log("the store was deleted, in whole or in part, and has been made again")
            intake.prepare(self.store)
            forwarding.forward(self.store)
        except AlreadyRunning:
            self._log("another mailman has taken over the store")
            return self.stop()
        except OSError as error:
            self.store.warn(f"cannot keep up the store: {explain(error)}")
        try:
            self.visits.visit_all()
        except OSError as error:
            self.store.warn(f"cannot read the mailboxes: {explain(error)}")

    def finish_attempts(self) -> None:
        deadline = time.monotonic() + FOR_ATTEMPTS
        while self.visits.busy and (left := deadline - time.monotonic()) > 0:
            self._take_news(left)

    def close(self) -> None:
        try:
            if self.courier:
                self.courier.stop()
            self.finish_attempts()
            self._empty_the_outbox()
            if self.courier:
                self.courier.join()
            if self.watch:
                self.watch.close()
            self._sessions.close()
            self._log("stopped")
        finally:
            self._lock.leave()
