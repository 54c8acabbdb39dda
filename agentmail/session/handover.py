"""Handing mail to a CLI in a hook's reply, and finding out later whether its model got it."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto
from typing import NamedTuple

from agentmail.clis import transcripts
from agentmail.clis.base import Adapter, Event, Moment
from agentmail.identity.caller import Caller
from agentmail.mail import handed, portions, unread
from agentmail.mail.onboarding import MAIL_HEADING
from agentmail.mail.receiving import Reader, Wanted
from agentmail.store import handovers
from agentmail.store.handovers import Handover
from agentmail.store.mailbox import Mailbox
from agentmail.store.message import Envelope

_ALL = 'agentmail: that is all your mail, already fetched. To answer: `agentmail reply ID "TEXT"`, if one is needed.'
_OUR_WORDS = len(MAIL_HEADING) + max(len(_ALL), len(portions.MORE)) + 8


class Fate(Enum):
    """What an event shows of the mail that was handed over before it."""

    OPEN = auto()
    RECEIVED = auto()
    MISSED = auto()
    TWIN = auto()
    """The user's settings and the project's both have our hook, and the other has just answered this event."""


def settle(mailbox: Mailbox, adapter: Adapter, event: Event, earlier: Handover, token: str) -> Fate:
    """Mark that mail read if the model has had it, and leave it unread again if the model never will."""
    store = mailbox.store
    if earlier.token != token:
        handovers.remove(store, mailbox.key)
        return Fate.OPEN
    if earlier.event == event.digest and earlier.hook != event.hook:
        return Fate.TWIN
    if event.ends_subagent and earlier.after_a_tool:  # the subagent's model may be the one that got these
        rest = [file for file in earlier.files if file not in earlier.after_a_tool]
        earlier = earlier._replace(files=rest, after_a_tool=[])
        handovers.save(store, mailbox.key, earlier)
    fate = _fate(adapter, event, earlier)
    if fate is Fate.RECEIVED:
        handed.confirm(mailbox, earlier)
    elif fate is Fate.MISSED:
        handovers.remove(store, mailbox.key)
    return fate


def _fate(adapter: Adapter, event: Event, earlier: Handover) -> Fate:
    if adapter.has_answered(event.transcript, earlier.at, earlier.transcript_size):
        return Fate.RECEIVED
    if event.moment in (Moment.TOOL, Moment.STOP):
        if adapter.proves_receipt(event, earlier.at, earlier.transcript_size):
            return Fate.RECEIVED
        return Fate.OPEN if event.moment is Moment.TOOL else Fate.MISSED
    # A CLI may pass what a stop hook said through its prompt hook.
    is_our_own = event.moment is Moment.PROMPT and event.prompt.startswith(MAIL_HEADING)
    return Fate.OPEN if is_our_own or event.moment is Moment.DIALOG else Fate.MISSED


class Handed(NamedTuple):
    text: str
    senders: list[str]


@contextmanager
def hand_over(
    mailbox: Mailbox, caller: Caller, event: Event, room: int, used: int, only: Wanted | None
) -> Iterator[Handed]:
    """Yield as much mail as fits into `room` after `used` bytes.

    If the block ends well, that mail is kept from other readers from then on. It stays unread.
    """
    store = mailbox.store

    def wanted(envelope: Envelope) -> bool:
        return (only is None or only(envelope)) and unread.may_come(store, envelope)

    files: list[str] = []
    senders = []
    parts = [MAIL_HEADING + "\n"]
    closing = [] if only else [_ALL]
    room -= _OUR_WORDS
    with Reader(store, caller).claims(wanted) as claims:
        for claim in claims:
            shown = portions.shown(store, claim.envelope, room - 1)
            used += portions.size(shown) + 1
            if used > room:
                closing = [portions.MORE]
                break
            files.append(claim.file)
            parts.append(shown)
            senders.append(str(claim.envelope["from"]))
        yield Handed("\n".join(parts + closing) if files else "", list(dict.fromkeys(senders)))
        if files:
            _record(mailbox, caller, event, files)


def _record(mailbox: Mailbox, caller: Caller, event: Event, files: list[str]) -> None:
    store = mailbox.store
    with store.lock(f"handed-{caller.token}", transient=True):  # the hooks of two tool calls may run at once
        earlier = handovers.load(store, mailbox.key)
        after_a_tool = files if event.moment is Moment.TOOL else []
        if earlier:
            files, after_a_tool = earlier.files + files, earlier.after_a_tool + after_a_tool
        size = transcripts.size(event.transcript)
        now = float(store.clock.time())
        handover = Handover(caller.token, files, now, size, after_a_tool, event.digest, event.hook)
        handovers.save(store, mailbox.key, handover)
