"""As much of an agent's mail as fits into one answer of a hook."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from agentmail import text
from agentmail.identity.caller import Caller
from agentmail.mail import display, unread
from agentmail.mail.onboarding import MAIL_HEADING
from agentmail.mail.receiving import Reader
from agentmail.store.mailbox import Claim
from agentmail.store.message import Envelope
from agentmail.store.store import Store

_ALL = 'That is all of it: do not run `agentmail receive`. To answer: `agentmail reply ID "TEXT"`, if one is needed.'
_MORE = "More mail is waiting that does not fit here: run `agentmail receive --all` to read it."


class Handover(NamedTuple):
    text: str
    too_long: str
    """The file of a message that alone does not fit."""


@contextmanager
def claimed(store: Store, caller: Caller, room: int, told: str, *, urgent_only: bool) -> Iterator[Handover]:
    """Claim what fits, and mark it read when the block ends well. `told` is a file that the agent has been told of."""

    def wanted(envelope: Envelope) -> bool:
        return (not urgent_only or bool(envelope.get("urgent"))) and unread.may_wake(store, envelope)

    taken: list[Claim] = []
    parts, left = [MAIL_HEADING + "\n"], ""
    room -= len(MAIL_HEADING) + max(len(_ALL), len(_MORE)) + 8
    with Reader(store, caller).claims(wanted) as claims:
        for claim in claims:
            shown = display.quoted(claim.envelope)
            if (room := room - len(text.encode(shown)) - 1) < 0:
                left = claim.file
                break
            taken.append(claim)
            parts.append(shown)
        closing = [_MORE] if left else [] if urgent_only else [_ALL]
        has_news = taken or left not in ("", told)
        yield Handover("\n".join(parts + closing) if has_news else "", "" if taken else left)
        for claim in taken:
            claims.mark_read(claim)
