"""`agentmail send --batch`: JSON lines in, and a result out for each copy as soon as it is durable."""

import sys
from itertools import count
from typing import Any

from agentmail import durations, text
from agentmail.cli import lines, notes, output
from agentmail.errors import Aborted, AgentmailError, BadMessage
from agentmail.identity.panes import Panes
from agentmail.mail import roster
from agentmail.mail.sending import Draft, Sender
from agentmail.store import message
from agentmail.store.delivery import Copy
from agentmail.store.message import Envelope

GROUP = 200
"""The most copies that share one round of syncs."""
_TYPES: dict[str, tuple[type, ...]] = {
    "to": (str, list),
    "create": (bool,),
    "urgent": (bool,),
    "task": (bool,),
    "quiet": (bool,),
    "expires": (str, int, float),
    "replaces": (str,),
    "after": (str, list),
    "key": (str,),
    "reply_to": (str,),
}


def parse(line: str, defaults: Draft) -> Draft:
    if line == lines.TOO_LONG:
        raise BadMessage(message.TOO_LARGE)
    fields = message.parse_json(line, message.DEEPEST + 1)
    if not isinstance(fields, dict) or "payload" not in fields or not (fields.get("to") or fields.get("reply_to")):
        raise BadMessage('a line needs "to" (or "reply_to") and "payload"')
    given: dict[str, Any] = {"payload": fields.pop("payload")}
    for name, value in fields.items():
        if name not in _TYPES:
            raise BadMessage(f"{name[:40]!r} is not a field; they are payload, {', '.join(_TYPES)}")
        if value is not None:
            if type(value) not in _TYPES[name] or (isinstance(value, list) and {*map(type, value)} - {str}):
                raise BadMessage(f'"{name}" cannot be {text.json_line(value)[:40]}')
            given[name] = value
    if to := given.get("to"):
        given["to"] = roster.targets(to) if isinstance(to, str) else [roster.Target(name) for name in to]
    if isinstance(given.get("after"), list):
        given["after"] = ",".join(given["after"]) or None
    if "expires" in given:
        given["expires"] = durations.seconds(str(given["expires"]), "expires")
    return defaults._replace(**given)


class _Batch:
    def __init__(self, sender: Sender, defaults: Draft) -> None:
        self._sender, self._defaults = sender, defaults
        self._pending: list[Copy] = []
        self._told: set[str] = set()
        self._panes = Panes(self._sender.store)
        self.refused = 0

    def add(self, number: int, line: str) -> None:
        try:
            draft = parse(line, self._defaults)
            if draft.is_plain:
                self._pending += self._sender.compose(draft, self._panes)
        except Aborted:
            raise
        except AgentmailError as error:
            self.flush()
            self._refuse(number, error)
            return
        if not draft.is_plain:
            self.flush()
            try:
                self._report(self._sender.send(draft, self._panes))
            except (Aborted, output.OutputFailed):
                raise
            except AgentmailError as error:
                self._refuse(number, error)
        elif len(self._pending) >= GROUP:
            self.flush()

    def _refuse(self, number: int, error: AgentmailError) -> None:
        self.refused += 1
        output.say_json({"error": str(error), "line": number})

    def flush(self) -> None:
        if pending := self._pending:
            self._pending = []
            self._report(self._sender.deliver(pending))
        self._panes = Panes(self._sender.store)

    def _report(self, sent: list[Envelope]) -> None:
        output.write("".join(text.json_line({"id": each["id"], "to": each["to"]}) + "\n" for each in sent), sys.stdout)
        if first := {str(each["to"]): each for each in sent if each["to"] not in self._told}:
            self._told.update(first)
            notes.tell_of_delays(self._sender, self._panes, list(first.values()))


def send_batch(sender: Sender, defaults: Draft) -> int:
    """A bad line is answered with an error, and the others go on."""
    batch, numbers = _Batch(sender, defaults), count(1)
    for arrived in lines.arriving(message.LARGEST_FILE):
        for line, number in zip(arrived, numbers, strict=False):
            if line:
                batch.add(number, line)
        batch.flush()
    if batch.refused:
        raise AgentmailError(f"{batch.refused} line(s) were refused; their results say why")
    return 0
