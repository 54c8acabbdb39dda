"""`agentmail receive --follow --ack`: a message stays unread until its id comes back on stdin."""

import queue
import threading
from contextlib import suppress

from agentmail.cli import lines, output
from agentmail.errors import AgentmailError, BadMessage
from agentmail.mail import waiting
from agentmail.mail.receiving import Claims, Reader, Show
from agentmail.store import message
from agentmail.store.mailbox import Claim

_MOST_LINES = 100  # waiting to be taken, so that endless input cannot fill the memory


def _acknowledged_id(line: str) -> object:
    """The id may come bare, as a JSON string, or in an object."""
    if line[0] in '{"':
        with suppress(BadMessage):
            value = message.parse_json(line)
            return value.get("id") if isinstance(value, dict) else value
    return line


class _Worker:
    """One message at a time, so that a busy worker keeps nothing from an idle one."""

    def __init__(self, reader: Reader, show: Show) -> None:
        self._reader, self._show = reader, show
        self._input: queue.Queue[str | None] = queue.Queue(_MOST_LINES)
        self._claims: Claims | None = None
        self._claim: Claim | None = None
        self.bell = threading.Event()

    def listen(self) -> None:
        try:
            for arrived in lines.arriving(message.LARGEST_FILE):
                for line in filter(None, arrived):
                    self._input.put(line)
                    self.bell.set()
        finally:
            self._input.put(None)
            self.bell.set()

    def take_input(self) -> bool:
        """True at the end of stdin."""
        while not self._input.empty():
            if (line := self._input.get()) is None:
                return True
            if self._claims and self._claim and _acknowledged_id(line) == self._claim.envelope["id"]:
                self._claims.mark_read(self._claim)
                self.put_back()
            elif line == lines.TOO_LONG:
                output.tell("warning: a line on stdin is over 8 MiB, and is passed over; each has to be a message's id")
            else:
                output.tell(f"warning: {line[:40]!r} is not the id of the message in hand")
        return False

    def step(self) -> bool:
        if self.take_input():
            return True
        if self._claim is None:
            self._claims = self._reader.claims()
            self._claim = next(self._claims, None)
            if self._claim:
                self._claim.count_attempt()
                self._show(self._claim.envelope)
            else:
                self.put_back()
        return False

    def excuse(self) -> None:
        """Take back the attempt at the message in hand, because we are ending and the worker did not fail."""
        self.take_input()
        if self._claim:
            self._claim.count_attempt(-1)

    def put_back(self) -> None:
        if self._claims:
            self._claims.close()
        self._claims = self._claim = None


def follow(reader: Reader, show: Show, timeout: float | None) -> None:
    """Ends when stdin does, as when the worker dies."""
    worker = _Worker(reader, show)
    threading.Thread(target=worker.listen, daemon=True).start()
    try:
        waiting.until(reader, worker.step, timeout, worker.bell)
    except (AgentmailError, KeyboardInterrupt):
        worker.excuse()
        raise
    finally:
        worker.take_input()  # work that was done just before an abort is not done again
        worker.put_back()
