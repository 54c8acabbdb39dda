"""The mailman's relay thread: it joins the server, joins again after any fault, and writes down how that stands."""

import asyncio
import errno
import os
import random
import threading
from collections.abc import Callable
from contextlib import suppress

import nats.errors

from agentmail.errors import explain
from agentmail.relay import connection, faults
from agentmail.relay.agenda import DUE_RECEIPTS, OUTBOX, SURVEY, Agenda
from agentmail.relay.exchange import Exchange
from agentmail.relay.faults import Fault
from agentmail.relay.namesakes import HostBid
from agentmail.relay.server import TeamStreams
from agentmail.remote import hosts, outbox
from agentmail.remote.hosts import Link
from agentmail.remote.progress import RESTART
from agentmail.remote.relay_settings import RelaySettings
from agentmail.store import abort, entries, mailman_notes, pause
from agentmail.store.store import Store

FOR_THE_OUTBOX = 10.0
"""At a stop."""
PATIENCE = 3.0, 60.0
"""For an answer. It doubles after each silence, for a slow link's sake."""
PAUSE = 0.1, 3.0
"""Before the next try. It doubles too."""


class Courier:
    def __init__(self, store: Store, settings: RelaySettings, log: Callable[[str], None]) -> None:
        self._store, self._settings, self._log = store, settings, log
        self._lock = store.lock(hosts.LOCK)
        self._link = Link(settings.team, settings.host, settings.shown)
        self._loop, self._agenda, self._bid = asyncio.new_event_loop(), Agenda(store), HostBid(store.clock)
        self._thread = threading.Thread(target=self._run, name="relay", daemon=True)
        self._patience, self._pause = PATIENCE[0], PAUSE[0]
        self._jobs = {
            store.path(file): SURVEY for file in (entries.FILE, mailman_notes.SCREENS, pause.FILE, abort.FILE)
        }
        self._jobs[store.path(outbox.BELL)] = OUTBOX
        self._mailboxes = store.path("mailboxes")
        self._publish(self._link, anew=True)

    def start(self) -> None:
        self._thread.start()

    def notice(self, path: str) -> None:
        """Something has changed on disk. Called on the watcher's thread."""
        job = self._jobs.get(path, "")
        if path.startswith(self._mailboxes):
            is_mailbox = path.rpartition(os.sep)[0] == self._mailboxes
            job = SURVEY if is_mailbox else "" if os.access(path, os.F_OK) else DUE_RECEIPTS
        if job and not self._agenda.is_called(job):
            self._post(lambda: self._agenda.call(job))

    def stop(self) -> None:
        """Begin to send what is left."""
        self._post(self._agenda.stop)

    def join(self) -> None:
        if self._thread.is_alive():
            self._thread.join(FOR_THE_OUTBOX + 2)
        self._lock.release()

    def _post(self, call: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # the loop has ended
            self._loop.call_soon_threadsafe(call)

    def _run(self) -> None:
        # The client's own tasks fail when a connection does, which an exchange has reported already.
        self._loop.set_exception_handler(lambda *_: None)
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        trying = asyncio.create_task(self._keep_trying())
        await self._agenda.stopping.wait()
        with suppress(TimeoutError):
            await asyncio.wait_for(trying, FOR_THE_OUTBOX)

    async def _keep_trying(self) -> None:
        """After a stop it tries once more, if there is mail to send."""
        while True:
            last = self._agenda.stopping.is_set()
            try:
                return await self._stay()
            except Fault as fault:
                self._report(fault, connected=False)
            except Exception as error:
                self._report(self._fault_of(error), connected=False)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._agenda.stopping.wait(), self._pause * random.uniform(0.7, 1))
            self._pause = min(2 * self._pause, PAUSE[1])
            if last or (self._agenda.stopping.is_set() and not outbox.unsent(self._store, self._settings.team)):
                return None

    def _fault_of(self, error: Exception) -> Fault:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return faults.disk_full(self._store.root)
        return Fault(f"the relay failed: {explain(error)}", RESTART)

    async def _stay(self) -> None:
        patience = self._patience
        link = await connection.connect(self._settings, PATIENCE[0])
        server = TeamStreams(link, self._settings, patience)
        exchange = Exchange(self._store, self._settings, server, self._agenda, self._bid, self._report)
        running, lost = asyncio.create_task(exchange.run()), asyncio.create_task(link.lost.wait())
        try:
            await asyncio.wait((running, lost), return_when=asyncio.FIRST_COMPLETED)
            if not running.done():
                raise link.explain()
            running.result()
        except nats.errors.Error as error:
            if isinstance(error, TimeoutError):
                self._patience = min(2 * patience, PATIENCE[1])
            raise link.explain(error) from None
        finally:
            running.cancel()
            lost.cancel()
            await link.close()

    def _report(self, fault: Fault | None, *, connected: bool = True) -> None:
        before = self._link
        if connected:
            self._patience, self._pause = PATIENCE[0], PAUSE[0]
        since = before.since if connected == before.connected else self._store.clock.time()
        now = before._replace(
            connected=connected, since=float(since), fault=str(fault or ""), remedy=fault.remedy if fault else ""
        )
        if now != before and fault:
            self._store.warn(f"{fault}; to mend it, {fault.remedy}")
        if now != before and (not fault or before.connected):
            self._log(f"relay: {now.line}")
        self._publish(now, anew=now != before)

    def _publish(self, now: Link, *, anew: bool) -> None:
        """Also after the store has been deleted under us and made again."""
        self._link = now
        with suppress(OSError):  # the log has it too
            if anew or not os.path.lexists(self._store.path(hosts.LINK_FILE)):
                hosts.save_link(self._store, now)
            if not self._lock.stands():
                self._lock.release()
                self._lock.acquire(patience=1)
