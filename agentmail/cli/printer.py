"""Printing mail, for a program, a person or a model."""

import sys
import time

from agentmail import text
from agentmail.cli import output
from agentmail.errors import AgentmailError
from agentmail.identity.caller import Caller
from agentmail.mail import display, portions
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system import streams

_HOOK_HEADING = "You got new mail\n"
_ONE_BLOCK = 3500
_LINGER_FOR = 1.0


class Full(Exception):
    """The model would not be shown another message. It stays unread."""


class Printer:
    """Prints each message whole, and raises if it cannot."""

    def __init__(
        self,
        store: Store,
        caller: Caller,
        *,
        as_json: bool,
        several: bool = False,
        hook: bool = False,
        endless: bool = False,
    ) -> None:
        self._store = store
        self._as_json = as_json
        self._several = several
        self._hook = hook
        self._endless = endless
        self._stream = sys.stderr if hook else sys.stdout
        room = None if as_json else portions.room_of(caller)
        self._room = room and room - portions.FOR_OUR_WORDS
        self._is_for_a_model = bool(caller.cli)
        self._used = 0
        self.count = 0

    def _form(self, envelope: Envelope) -> str:
        if self._as_json:
            return text.json_line(envelope) + "\n"
        gap = "\n" if self.count else ""
        if self._several and self._room:
            return gap + portions.shown(self._store, envelope, self._room)
        if self._several or (self._hook and "\n" in display.body(envelope).strip()):
            shown = gap + display.quoted(envelope)
        else:
            shown = display.alone(envelope, on_terminal=streams.is_terminal(self._stream))
        if self._room and portions.size(shown) > self._room:
            return portions.shown(self._store, envelope, self._room)
        return shown

    def __call__(self, envelope: Envelope) -> None:
        shown = self._form(envelope)
        self._used += portions.size(shown)
        if self._room and self.count and self._used > self._room and not self._endless:
            self._write(f"\n{portions.MORE}\n")
            raise Full
        heading = _HOOK_HEADING if self._hook and not (self.count or self._as_json) else ""
        self._write(heading + shown)
        self.count += 1

    def linger(self) -> None:
        """Give a CLI time to read a long output before we exit.

        One that runs its commands on a terminal of its own may drop what it has not read by then, past the first block.
        """
        if self._is_for_a_model and self._used > _ONE_BLOCK and streams.is_terminal(self._stream):
            time.sleep(_LINGER_FOR)

    def _write(self, content: str) -> None:
        try:
            output.write(content, self._stream)
        except output.OutputFailed as error:
            raise AgentmailError(f"{error}; the message stays unread") from None
