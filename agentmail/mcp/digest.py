"""Several messages in one result, within what every CLI shows its model."""

from collections.abc import Iterable
from typing import Any

from agentmail import text
from agentmail.mail import display
from agentmail.store import message
from agentmail.store.message import Envelope

MOST = 100
_ROOM = 5000
_EACH = 500
_FIELDS = ("id", "from", "to", "timestamp", "reply_to", "task", "awaits_reply", "done", "age")
_STANDING = ("outcome", "stalled", "waits_for")


def of_a_task(envelope: Envelope) -> dict[str, str]:
    """Return the headers of an answer or of a task that was moved, as fields."""
    fields = {label.lower().replace("-", "_"): value for label, value in display.of_a_task(envelope).items()}
    return {"about" if name == "task" else name: value for name, value in fields.items()}


def _brief(envelope: Envelope) -> dict[str, Any]:
    body = display.body(envelope)
    standing = {name: value for name, value in message.among(envelope, _STANDING).items() if value}
    fields = message.among(envelope, _FIELDS) | standing | {"message": body[:_EACH]}
    return fields | {"cut": "`show` has all of it"} if len(body) > _EACH else fields


def within_room(envelopes: Iterable[Envelope]) -> dict[str, Any]:
    """Return the latest messages that fit, oldest first, and say if earlier ones were left out."""
    kept: list[dict[str, Any]] = []
    room = _ROOM - 100
    for each in reversed(list(map(_brief, envelopes))):
        room -= len(text.json_line(each)) + 2
        if room < 0:
            return {"messages": kept, "note": "earlier messages were left out"}
        kept.insert(0, each)
    return {"messages": kept}
