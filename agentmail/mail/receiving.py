"""Reading mail: hand it over first, mark it read afterwards."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Self

from agentmail.errors import AgentmailError, explain
from agentmail.identity import liveness, sessions
from agentmail.identity.caller import Caller
from agentmail.mail import handed, loop_limit, portions, presence, unread
from agentmail.store import entries, handovers, intake, message
from agentmail.store.handovers import Handover
from agentmail.store.mailbox import Claim, Mailbox
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system.lock import Lock
from agentmail.wake import receipt, record

Show = Callable[[Envelope], None]
"""Shows a message. If it raises, the message stays unread."""

Wanted = Callable[[Envelope], bool]

_IN_USE_MARK_AGE = 600
# Listing a long backlog anew for each message would make draining it quadratic.
_LONG_BACKLOG = 500
_BACKLOG_GOOD_FOR, _PER_MESSAGE = 0.5, 50e-6


def peek(store: Store, caller: Caller, show: Show, limit: int | None = None) -> int:
    """Show unread mail and leave it unread. This works on a disk that cannot be written."""
    if not store.exists():
        return 0
    with suppress(OSError):
        intake.prepare(store)
    mailbox, count = Mailbox(store, caller.key), 0
    fetched = {file for each in handovers.load(store, caller.key) if each.is_a_fetch for file in each.files}
    waiting = (file for file in mailbox.in_order() if file not in fetched)
    due = (each for each in map(mailbox.load, waiting) if each and unread.is_due(store, each))
    for envelope in islice(due, limit):
        show(envelope)
        count += 1
    return count


class Reader:
    """One caller's way into its mailbox. Threads may share it."""

    def __init__(self, store: Store, caller: Caller, *, counts_hops: bool = True, for_a_model: bool = False) -> None:
        self.store, self.caller, self.counts_hops = store, caller, counts_hops
        self.for_a_model = for_a_model
        """Under a session, its mail is then read only once the model is found to have had it."""
        self.mailbox = presence.join(store, caller)
        self.began = store.clock.time()
        """When the reader was started. Under a session, it reads only for the turn that was going on then."""
        self._noted = False
        self._name_lock: Lock | None = None
        self._backlog: tuple[float, deque[str]] = 0, deque()

    def take(self, show: Show, limit: int | None = None, wanted: Wanted | None = None) -> int:
        """Hand over what is unread now, and say how many that was."""
        with self.claims(wanted) as claims:
            for claim in islice(claims, limit):
                claims.show(claim, show)
        return claims.read

    def claims(self, wanted: Wanted | None = None) -> "Claims":
        now, (good_until, files) = self.store.clock.monotonic(), self._backlog
        if wanted or len(files) < _LONG_BACKLOG or now > good_until:
            files = deque(self.mailbox.in_order())
            if files:
                handed.take_back_from_the_dead(self.mailbox)
            self._backlog = now + max(_BACKLOG_GOOD_FOR, len(files) * _PER_MESSAGE), deque() if wanted else files
        return Claims(self, files, wanted)

    def forget_backlog(self) -> None:
        self._backlog = 0, deque()

    def note(self, *, read: bool, emptied: Callable[[], bool]) -> None:
        """Record a look at the mailbox. Of a wait's many looks, only the first and the fruitful are recorded."""
        if read or not self._noted:
            self._noted = True
            try:
                presence.note_read(self.store, self.caller, emptied=emptied())
            except OSError as error:
                self.store.warn(f"the time of this read was not recorded: {explain(error)}")
        with suppress(OSError):  # keep `cleanup` from the mailbox of a reader that has no pane and gets no mail
            if not read and self.store.clock.time() - os.stat(self.mailbox.folder).st_mtime > _IN_USE_MARK_AGE:
                os.utime(self.mailbox.folder)

    def refresh(self) -> None:
        """Take in other programs' mail, and make again the folders that have been removed."""
        presence.join(self.store, self.caller)
        self.hold_name()

    def check_turn(self) -> None:
        """Raise if no model would see what this reader takes, because the turn that started it is over."""
        if not self.caller.token:
            return
        held = sessions.with_token(self.store, entries.load(self.store), self.caller.token)
        if held is None or not liveness.is_live(self.store, held.entry):
            raise AgentmailError(f"the agent {self.caller.name} has ended, so its mail is left for the next one")
        if record.turn_of(held.entry).ended_at > self.began:
            raise AgentmailError("the turn that started this wait has ended; mail will wake the agent instead")

    def hold_name(self) -> None:
        """Keep any CLI from being given this name, for as long as this reader exists. A session needs no such lock."""
        if self.caller.token or (self._name_lock and self._name_lock.stands()):
            return
        import weakref

        with suppress(OSError):  # reading works without it
            lock = liveness.reader_lock(self.store, self.caller.key)
            if lock.acquire():
                self._name_lock = lock
                weakref.finalize(self, lock.release)


class Claims:
    """One pass over a mailbox. It claims each message that it yields, and at the end puts back the unread ones."""

    def __init__(self, reader: Reader, files: deque[str], wanted: Wanted | None) -> None:
        self._reader, self._store, self._files, self._wanted = reader, reader.store, files, wanted
        self._held: list[Claim] = []
        self._passed_over: list[str] = []
        self._highest_hops = -1
        self.read = 0

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Claim:
        while True:
            try:
                file = self._files.popleft()
            except IndexError:
                raise StopIteration from None
            # Judged before it is claimed, or another reader could find it taken and come away with nothing.
            if self._wanted and not ((seen := self._reader.mailbox.load(file)) and self._wanted(seen)):
                self._passed_over.append(file)
            elif claim := self.claim(file):
                return claim

    def claim(self, file: str, *, awaited: bool = False) -> Claim | None:
        """`awaited` is for the `ask` that the message answers."""
        if (claim := self._reader.mailbox.claim(file)) is None:
            return None
        self._held.append(claim)
        if message.is_expired(claim.envelope, self._store.clock.time()):
            claim.settle("expired")
        elif awaited or not unread.is_awaited(self._store, claim.envelope):
            self._count(claim.envelope)
            return claim
        self._let_go(claim)
        return None

    def _count(self, envelope: Envelope) -> None:
        """Before the message is shown, since an answer can follow at once."""
        if self._reader.counts_hops and (hops := loop_limit.hops_of(self._store, envelope)) > self._highest_hops:
            self._highest_hops = hops
            loop_limit.note_read(self._store, self._reader.caller.key, hops)

    def show(self, claim: Claim, show: Show) -> None:
        """A hand-over goes on record first, since the hook that settles it may come at once."""
        if self._handover is None:
            show(claim.envelope)
            self.mark_read(claim)
            return
        mailbox, envelope = self._reader.mailbox, claim.envelope
        proof = receipt.proof(envelope["id"], portions.least_shown(self._reader.caller, envelope))
        handed.record(mailbox, self._handover, {claim.file: proof})
        try:
            show(envelope)
        except BaseException:
            handed.take_back(mailbox, claim.file)
            raise
        self.read += 1
        self._let_go(claim)

    @cached_property
    def _handover(self) -> Handover | None:
        """The start of a hand-over, if the reader speaks for a session whose hooks can settle one."""
        token = self._reader.caller.token
        held = sessions.load(self._store, token) if token and self._reader.for_a_model else None
        if held is None or not held.session.id:
            return None
        return handed.begin(self._store, token, held.session.transcript)._replace(is_a_fetch=True)

    def mark_read(self, claim: Claim) -> None:
        claim.settle()
        self.read += 1
        self._let_go(claim)

    def _let_go(self, claim: Claim) -> None:
        self._held.remove(claim)
        claim.release()

    def _is_emptied(self) -> bool:
        """Mail that came after the listing does not count: it is owed a wake of its own."""
        return not unread.survey(self._reader.mailbox, self._left()).wakes

    def _left(self) -> Iterator[str]:
        """The last of a backlog mostly settles the question, and spares a copy of it for each message."""
        with suppress(IndexError):
            yield self._files[-1]
        yield from self._passed_over
        yield from self._files.copy()  # other threads take from it

    def close(self, *, failed: bool = False) -> None:
        while self._held:
            (claim := self._held.pop()).release()
            self._passed_over.append(claim.file)
            self._reader.forget_backlog()
        if self.read or not failed:
            self._reader.note(read=bool(self.read), emptied=self._is_emptied)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self.close(failed=kind is not None)
