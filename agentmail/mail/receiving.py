"""Reading mail: hand it over first, mark it read afterwards."""

import os
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from agentmail.errors import explain
from agentmail.mail import presence
from agentmail.mail.identity import Caller
from agentmail.store import intake
from agentmail.store.mailbox import Mailbox
from agentmail.store.message import Envelope
from agentmail.store.store import Store

Show = Callable[[Envelope], None]
"""Hands a message over. If it raises, the message stays unread."""

_IN_USE_MARK_AGE = 600


def peek(store: Store, caller: Caller, show: Show, limit: int | None = None) -> int:
    """Show unread mail and leave it unread. This works on a disk that cannot be written."""
    if not store.exists():
        return 0
    with suppress(OSError):
        intake.prepare(store)
    mailbox, count = Mailbox(store, caller.key), 0
    for envelope in islice(filter(None, map(mailbox.load, mailbox.in_order())), limit):
        show(envelope)
        count += 1
    return count


class Reader:
    def __init__(self, store: Store, caller: Caller) -> None:
        self.store, self.caller = store, caller
        self.mailbox = presence.join(store, caller)
        self._noted = False

    def take(self, show: Show, limit: int | None = None) -> int:
        """Hand over what is unread now, and say how many that was."""
        count, files = 0, self.mailbox.in_order()
        for file in files:
            if claim := self.mailbox.claim(file):
                with claim:
                    show(claim.envelope)
                    claim.settle()
                if (count := count + 1) == limit:
                    break
        if count or not self._noted:
            # Mail that came after the listing does not count: it is owed a wake of its own.
            self._note(emptied=not any(map(self.mailbox.load, files)))
        self._mark_in_use()
        return count

    def _note(self, *, emptied: bool) -> None:
        self._noted = True
        try:
            presence.note_read(self.store, self.caller, emptied=emptied)
        except OSError as error:
            self.store.warn(f"the time of this read was not recorded: {explain(error)}")

    def _mark_in_use(self) -> None:
        """Keep `cleanup` from the mailbox of a reader that has no pane and gets no mail."""
        with suppress(OSError):
            if self.store.clock.time() - os.stat(self.mailbox.folder).st_mtime > _IN_USE_MARK_AGE:
                os.utime(self.mailbox.folder)

    def refresh(self) -> None:
        """Take in other programs' mail, and make again what `cleanup` or `git clean` removed."""
        presence.join(self.store, self.caller)
