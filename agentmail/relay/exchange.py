"""One stay on the server, from joining to the first fault. It does one thing at a time, which keeps all in order."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from itertools import islice

from agentmail.errors import BadMessage
from agentmail.relay import faults, heartbeats, wire
from agentmail.relay.agenda import AUDIT, DUE_RECEIPTS, EVERY, HEARTBEAT, NAME, OUTBOX, SURVEY, TIDY, Agenda
from agentmail.relay.arrivals import Arrivals, DueReceipt
from agentmail.relay.departures import Consignment, Departures
from agentmail.relay.faults import Fault, Refused
from agentmail.relay.namesakes import HostBid
from agentmail.relay.server import KEPT_FOR, MAIL, RECEIPTS, Parcel, TeamStreams
from agentmail.remote import outbox
from agentmail.remote.relay_settings import RelaySettings, is_label
from agentmail.store.store import Store
from agentmail.system import files

_PARCELS_A_TURN = 8
_IN_A_STREAM, _TO_FILL = 0.01, 0.1


class Exchange:
    def __init__(
        self,
        store: Store,
        settings: RelaySettings,
        server: TeamStreams,
        agenda: Agenda,
        bid: HostBid,
        report: Callable[[Fault | None], None],
    ) -> None:
        """`report` hears after each turn of what the server refuses, or that all is well."""
        self._store, self._settings, self._server = store, settings, server
        self._agenda, self._bid, self._report = agenda, bid, report
        self._arrivals, self._departures = Arrivals(store, settings.team), Departures(store, settings.team)
        self._heartbeats = heartbeats.Heartbeats(store, settings.team, settings.host)
        self._heard: dict[str, tuple[bytes, float]] = {}
        self._shown: tuple[wire.Heartbeat | None, float] = None, 0
        self._survey: asyncio.Task[wire.Heartbeat] | None = None
        self._refusals: dict[str, Refused] = {}
        self._sent_at = float("-inf")

    async def run(self) -> None:
        """Returns when asked to stop, with the outbox sent."""
        await self._join()
        while not self._agenda.stopping.is_set():
            await self._turn()
            await self._agenda.wait()
        # No more mail is taken: this machine may be about to vanish.
        while await self._forward():
            pass
        while await self._send_due_receipts():
            pass
        await self._server.show(
            self._heartbeats.heartbeat(self._shown[0] or wire.Heartbeat({}, 0), self._server.room, leaving=True)
        )

    async def _join(self) -> None:
        self._arrivals.recover()
        await self._server.prepare()
        self._bid.beaten = False
        await self._server.answer_to_name(self._bid.hear)
        await self._check_name()
        await self._server.listen(self._on_bell, self._on_heartbeat)
        await self._audit()
        with suppress(Refused):
            await self._show(await asyncio.to_thread(heartbeats.agents, self._store))
        shown = [each async for each in self._server.heartbeats()]
        # Ours is about the newest, so it tells the server's time, whatever our own clock says.
        behind = self._store.clock.time() - max((each.at for each in shown), default=0)
        self._heard = {each.origin: (each.data, each.at + behind) for each in shown} | self._heard
        for job in (OUTBOX, MAIL, RECEIPTS, DUE_RECEIPTS):
            self._agenda.call(job)

    def _on_bell(self, kind: str) -> None:
        if kind in (MAIL, RECEIPTS):
            self._agenda.call(kind)

    def _on_heartbeat(self, host: str, data: bytes) -> None:
        self._heard[host] = data, self._store.clock.time()
        self._agenda.call(OUTBOX)  # any turn will do

    async def _turn(self) -> None:
        # A heartbeat is read before the mail and shown after it, so "offline" never overtakes an agent's last reply.
        heard, self._heard = self._heard, {}
        agents = self._surveyed()
        jobs: dict[str, Callable[[], Awaitable[bool]]] = {
            NAME: self._check_name,
            OUTBOX: self._forward,
            MAIL: partial(self._drain, MAIL),
            RECEIPTS: partial(self._drain, RECEIPTS),
            DUE_RECEIPTS: self._send_due_receipts,
            AUDIT: self._audit,
            TIDY: self._tidy,
        }
        for job, work in jobs.items():
            if self._bid.beaten:
                raise faults.name_taken(self._settings.host, self._settings.team)
            if self._agenda.take(job):
                try:
                    if await work():
                        self._agenda.call(job)
                    self._refusals.pop(job, None)
                except Refused as refusal:  # a full server is emptied only by hosts that go on taking their mail
                    self._refusals[job] = refusal
        for host, (data, at) in heard.items():
            self._heartbeats.hear(host, data, at)
        if agents is not None:
            with suppress(Refused):
                await self._show(agents)
        self._report(next(iter(self._refusals.values()), None))

    def _surveyed(self) -> wire.Heartbeat | None:
        """Our agents, if they are to be shown. They are listed on a thread, so that a hung terminal delays no mail."""
        agents = self._shown[0] if self._agenda.take(HEARTBEAT) else None
        if self._survey and self._survey.done():
            agents, self._survey = self._survey.result(), None
            self._agenda.pace_surveys(len(agents.agents))
            self._agenda.call(OUTBOX)
        if self._agenda.take(SURVEY):
            if self._survey:
                self._agenda.call(SURVEY)
            else:
                self._survey = asyncio.create_task(asyncio.to_thread(heartbeats.agents, self._store))
                self._survey.add_done_callback(lambda _: self._agenda.call(OUTBOX))
        return agents

    async def _check_name(self) -> bool:
        if answer := await self._server.call_own_name(self._bid.spoken()):
            self._bid.hear(answer)
        if self._bid.beaten:
            raise faults.name_taken(self._settings.host, self._settings.team)
        self._bid.holds = True
        return False

    async def _show(self, agents: wire.Heartbeat) -> None:
        now, (before, at) = self._store.clock.monotonic(), self._shown
        if agents != before or now - at > self._heartbeats.interval() - EVERY[HEARTBEAT] / 2:
            await self._server.show(self._heartbeats.heartbeat(agents, self._server.room))
            self._shown = agents, now

    async def _forward(self) -> bool:
        """Like each job, it says whether there may be more to do."""
        files.remove(self._store.path(outbox.BELL))
        sizes, is_soon = [], self._store.clock.monotonic() - self._sent_at < _IN_A_STREAM
        refusal = None
        for host in self._departures.hosts():
            try:
                for consignment in self._departures.due(host, self._server.mail_room):
                    await self._send(consignment)
                    sizes.append(len(consignment.files))
            except Refused as error:  # the other hosts' mail may still fit
                refusal = error
        if refusal:
            if sizes:
                self._agenda.call(OUTBOX)
            raise refusal
        # A parcel costs both hosts far more than a message in it, so a stream is left to fill the next one.
        if sizes and (is_soon or max(sizes) > 1) and sum(sizes) < wire.MOST_ITEMS:
            self._agenda.put_off(OUTBOX, _TO_FILL)
        return bool(sizes)

    async def _send(self, consignment: Consignment) -> None:
        try:
            await self._server.put(MAIL, consignment.box.host, consignment.data)
        except Refused as refusal:
            if isinstance(refusal, faults.TooLarge) and len(consignment.files) == 1:
                self._departures.give_back(consignment, str(refusal))
                return
            self._departures.postpone(consignment)
            raise
        self._departures.accepted(consignment)
        self._sent_at = self._store.clock.monotonic()

    async def _drain(self, kind: str) -> bool:
        for _ in range(_PARCELS_A_TURN):
            if self._bid.beaten or (kind == MAIL and self._agenda.stopping.is_set()):
                return False
            if (parcel := await self._server.take(kind)) is None:
                return False
            data: bytes | None = None
            try:
                if not is_label(parcel.origin):
                    raise BadMessage("that is no host's name")
                if (data := await self._server.contents(parcel)) is not None:
                    await self._open(parcel, wire.lines(data))
            except BadMessage as error:
                self._arrivals.set_aside(parcel.origin, data or parcel.data, error)
            await self._server.acknowledge(parcel)
        return True

    async def _open(self, parcel: Parcel, lines: list[bytes]) -> None:
        if parcel.stream == RECEIPTS:
            self._departures.learn(parcel.origin, [wire.receipt(line) for line in lines])
            return
        receipts = self._arrivals.accept(parcel.origin, lines)
        with suppress(Refused):  # the sender will then send it again, and be answered then
            await self._tell(parcel.origin, receipts)

    async def _tell(self, host: str, receipts: list[wire.HostReceipt]) -> None:
        for group in wire.pack(map(wire.receipt_line, receipts), self._server.room):
            await self._server.put(RECEIPTS, host, wire.parcel(group))

    async def _send_due_receipts(self) -> bool:
        by_host: dict[str, list[DueReceipt]] = {}
        for due in islice(self._arrivals.due_receipts(), _PARCELS_A_TURN * wire.MOST_ITEMS):
            by_host.setdefault(due.host, []).append(due)
        for host, due_receipts in by_host.items():
            await self._tell(host, [due.receipt for due in due_receipts])
            for due in due_receipts:
                files.remove(due.path)
        return bool(by_host)

    async def _audit(self) -> bool:
        """Send again what the server has lost.

        A host says that it has stored a parcel before it deletes it. So mail is lost if its parcel has gone, and the
        receipts that are there afterwards do not name it.
        """
        self._arrivals.recover()  # a mailbox that was broken may have been mended
        gone = [box for box in self._departures.unconfirmed() if not await self._server.holds_mail_for(box.host)]
        while gone and await self._drain(RECEIPTS):
            pass
        for box in gone:
            if lost := box.files():
                self._store.warn(f"the server has lost {len(lost)} message(s) for {box.host}; sending them again")
                box.move(lost, outbox.LEAVING)
                self._agenda.call(OUTBOX)
        return False

    async def _tidy(self) -> bool:
        self._departures.tidy()
        self._arrivals.seen.forget_old()
        self._heartbeats.forget_before(self._store.clock.time() - KEPT_FOR)
        return False
