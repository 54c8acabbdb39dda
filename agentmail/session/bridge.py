"""The process that a CLI's plugin talks to, which is its session's companion. Its door is the plugin's pipe.

Each line is a JSON object. The plugin sends `{"event": FIELDS}`, and waits for `{"reply": FIELDS}` or
`{"error": TEXT}`. At any time we may send `{"wake": LINE}`, and wait for `{"woken": BOOLEAN, "refusal": TEXT}`.
"""

import json
import queue
import threading
from collections.abc import Callable, Iterable

from agentmail import text
from agentmail.clis.base import Adapter
from agentmail.clis.events import Event, Fields, Moment, text_field
from agentmail.errors import AgentmailError, explain
from agentmail.session import door, enrolment
from agentmail.session.companion import Companion
from agentmail.store import location
from agentmail.store.store import Store
from agentmail.wake.state import FOR_AN_ANSWER

_FOR_A_WAKE = FOR_AN_ANSWER - 2  # after that, the mailman types


class Bridge:
    def __init__(self, adapter: Adapter, write: Callable[[Fields], None], warn: Callable[[str], None]) -> None:
        self._adapter = adapter
        self._place = location.here()  # the waiter changes the current folder
        self._warn = warn
        self._write = write
        self._writing = threading.Lock()
        self._outcomes: queue.SimpleQueue[Fields] = queue.SimpleQueue()
        self._companion: Companion | None = None

    def serve(self, lines: Iterable[bytes]) -> None:
        for line in lines:
            try:
                message = json.loads(text.decode(line, "replace"))
            except (ValueError, RecursionError):
                message = None
            if isinstance(message, dict) and "woken" in message:
                self._outcomes.put(message)
            elif isinstance(message, dict) and isinstance(message.get("event"), dict):
                self._send(self._answer(message["event"]))
            else:
                self._send({"error": 'a plugin sends one JSON object on each line, with an "event"'})
        if self._companion:
            self._companion.leave()

    def _send(self, message: Fields) -> None:
        with self._writing:
            self._write(message)

    def _answer(self, fields: Fields) -> Fields:
        """Mail is on record as handed over before the plugin has it. The plugin's next event says if it never came."""
        try:
            return {"reply": self._reply(self._adapter.parse(fields), text_field(fields, "session_id"))}
        except Exception as error:  # whatever it is, the CLI's next event may fare better
            return {"error": explain(error)}

    def _reply(self, event: Event | None, conversation: str) -> Fields:
        """With no event, only see to the waiter, as a plugin asks when it has started us anew."""
        reply: Fields = {}
        if event is None and self._companion and self._companion.has_waiter:
            return reply
        adapter = self._adapter
        store = door.find_store(adapter, conversation if adapter.daemon else None, self._warn, self._place)
        if store and event and not self._is_only_a_reload(store, event):
            door.answer(store, adapter, event, reply.update)
        if store and not (self._companion and self._companion.has_waiter):
            self._accompany(store, conversation)
        return reply

    def _is_only_a_reload(self, store: Store, event: Event) -> bool:
        """A CLI may load its plugin anew in the middle of a conversation."""
        may_be_one = event.moment is Moment.START and event.cause == "reload"
        return may_be_one and enrolment.known_session(store, self._adapter, event) is not None

    def _accompany(self, store: Store, conversation: str) -> None:
        held = enrolment.known_session(store, self._adapter, Event(Moment.START, conversation))
        if not (held and held.session.holders):
            return
        if self._companion is None or self._companion.token != held.session.token:
            location.stand_beside(store.location)
            self._companion = Companion(store, self._adapter, held)
            threading.Thread(target=self._companion.serve, daemon=True).start()
        if held.session.keyless:
            self._companion.keep_waiter(self._wake)

    def _wake(self, _program: str, _conversation: str, line: str) -> None:
        self._outcomes = queue.SimpleQueue()  # an answer to an earlier wake may have come too late
        self._send({"wake": line})
        try:
            outcome = self._outcomes.get(timeout=_FOR_A_WAKE)
        except queue.Empty:
            raise AgentmailError("its plugin did not answer") from None
        if not outcome["woken"]:
            raise AgentmailError(text.one_line(text_field(outcome, "refusal")[:200]) or "its plugin refused")
