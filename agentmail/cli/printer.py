"""Printing mail."""

import sys

from agentmail import text
from agentmail.cli import output
from agentmail.errors import AgentmailError
from agentmail.mail import display
from agentmail.store.message import Envelope
from agentmail.system import streams


class Printer:
    """Prints each message whole, and raises if it cannot."""

    def __init__(self, *, several: bool, as_json: bool, hook: bool = False) -> None:
        self._several, self._as_json, self._hook = several, as_json, hook
        self.count = 0

    def __call__(self, envelope: Envelope) -> None:
        stream = sys.stderr if self._hook else sys.stdout
        if self._as_json:
            shown = text.json_line(envelope) + "\n"
        elif self._several:
            shown = ("\n" if self.count else "") + display.quoted(envelope)
        else:
            shown = display.alone(envelope, on_terminal=streams.is_terminal(stream))
        heading = "You got new mail\n" if self._hook and not (self.count or self._as_json) else ""
        try:
            output.write(heading + shown, stream)
        except output.OutputFailed as error:
            raise AgentmailError(f"{error}; the message stays unread") from None
        self.count += 1
