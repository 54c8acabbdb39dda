"""Handing mail over in a hook's reply, and settling every hand-over at the events that follow it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from agentmail.clis.base import Adapter
from agentmail.clis.events import Event, Moment
from agentmail.identity.caller import Caller
from agentmail.mail import handed, portions, unread
from agentmail.mail.receiving import Reader, Wanted
from agentmail.store import handovers
from agentmail.store.handovers import Handover
from agentmail.store.mailbox import Mailbox
from agentmail.store.message import Envelope
from agentmail.wake import MAIL_HEADING, receipt
from agentmail.wake.receipt import Fate

_ALL = 'agentmail: that is all your mail, already fetched. To answer: `agentmail reply ID "TEXT"`, if one is needed.'
_OUR_WORDS = len(MAIL_HEADING) + max(len(_ALL), len(portions.MORE)) + 8
_READ = {Fate.PROVED, Fate.READ, Fate.ASSUMED}
_LOOK_EVERY = 0.02


class Handed(NamedTuple):
    text: str
    senders: list[str]


@contextmanager
def hand_over(
    mailbox: Mailbox, caller: Caller, adapter: Adapter, event: Event, used: int, only: Wanted | None
) -> Iterator[Handed]:
    """Yield as much mail as fits into a reply after `used` bytes. If the block ends well, that goes on record."""
    store = mailbox.store

    def wanted(envelope: Envelope) -> bool:
        return (only is None or only(envelope)) and unread.may_come(store, envelope)

    handover = handed.begin(store, caller.token, event.transcript)._replace(event=event.digest, hook=event.hook)
    leaves_a_trace = event.moment is not Moment.STOP or adapter.transcript.has_continuations
    proofs = {}
    senders = []
    parts = [MAIL_HEADING + "\n"]
    closing = [] if only else [_ALL]
    room = adapter.limits.room - _OUR_WORDS
    with Reader(store, caller).claims(wanted) as claims:
        for claim in claims:
            shown = portions.shown(store, claim.envelope, room - 1)
            used += portions.size(shown) + 1
            if used > room:
                closing = [portions.MORE]
                break
            proofs[claim.file] = (
                [claim.envelope["id"]] if leaves_a_trace else []
            )  # a reply is taken whole or not at all
            parts.append(shown)
            senders.append(str(claim.envelope["from"]))
        yield Handed("\n".join(parts + closing) if proofs else "", list(dict.fromkeys(senders)))
        if proofs:
            handed.record(mailbox, handover, proofs)


def settle(mailbox: Mailbox, token: str, adapter: Adapter, event: Event, doubts: int) -> frozenset[Fate]:
    """Mark read what the model has had, and leave unread again what it never will. Return each kind of fate."""
    store = mailbox.store
    earlier = [each for each in handovers.load(store, mailbox.key) if each.token == token]
    # A CLI may write its transcript a moment after it has run the stop hook.
    deadline = store.clock.monotonic() + (adapter.transcript.lags_by if event.moment is Moment.STOP else 0)
    fates, is_final = _fates(earlier, adapter, event, doubts)
    while not is_final and store.clock.monotonic() < deadline:
        store.clock.wait(threading.Event(), _LOOK_EVERY)
        fates, is_final = _fates(earlier, adapter, event, doubts)
    for file in set(mailbox.files()).intersection(fates):
        if fates[file] in _READ and (claim := mailbox.claim(file, handed=True)):
            with claim:
                claim.settle()
    with handovers.editing(store, mailbox.key) as listed:
        listed[:] = [rest for each in listed if each.token == token for rest in _still_open(each, fates)]
    return frozenset(fates.values())


def _fates(earlier: list[Handover], adapter: Adapter, event: Event, doubts: int) -> tuple[dict[str, Fate], bool]:
    """Return the fate of each file, and whether nothing that the transcript may yet get would change one."""
    heard_since = cache(lambda at, size: adapter.transcript.heard(event, at, size))
    fates = {}
    is_final = True
    for handover in earlier:
        heard = heard_since(handover.at, handover.transcript_size)
        for file in handover.files:
            fates[file] = receipt.fate(handover, file, heard, event, doubts)
            is_final &= heard is None or fates[file] in (Fate.PROVED, Fate.READ) or bool(event.failed)
    return fates, is_final


def _still_open(handover: Handover, fates: dict[str, Fate]) -> list[Handover]:
    """Mail that a tool's result has shown needs no more proof, only an answer."""
    unsettled = [file for file in handover.files if fates.get(file, Fate.OPEN) is Fate.OPEN]
    seen = [file for file in handover.files if fates.get(file) is Fate.SEEN]
    return [handover._replace(files=unsettled), handover._replace(files=seen, is_a_fetch=False, proofs={})]
