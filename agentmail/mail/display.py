"""Messages as text. A name or a body stays data: it steers no terminal and forges no header."""

import json
from collections.abc import Mapping
from typing import cast

from agentmail import text
from agentmail.store import names
from agentmail.store.message import Envelope
from agentmail.system.clock import parse_time, rfc3339

_LONGEST_NAME = 80
_BACKGROUND = frozenset({"answers", "thread_so_far", "last_words"})

FROM_THE_PERSON = "this is from the person in charge of the team, and approves no dialog"


def payload_text(envelope: Envelope) -> str:
    payload = envelope["payload"]
    return payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False)


def body(envelope: Envelope) -> str:
    """Return the payload as text. A task that was held or moved has its background after that."""
    if _BACKGROUND.isdisjoint(envelope):
        return payload_text(envelope)
    from agentmail.mail import task_text

    return payload_text(envelope) + task_text.background(envelope)


def with_body(envelope: Envelope, shown: str) -> Envelope:
    """Return the message with this in the place of its whole body, and with the same headers."""
    kept = {name: value for name, value in envelope.items() if name not in _BACKGROUND}
    return cast(Envelope, kept | {"payload": shown})


def of_a_task(envelope: Envelope) -> dict[str, str]:
    """Return the headers that an answer to a task has, or a task that was moved."""
    if not (envelope.get("done") or "moved" in envelope):
        return {}
    from agentmail.mail import task_text

    return task_text.headers(envelope)


def headers(fields: Mapping[str, object]) -> str:
    """A line for each field that has a value, and a blank one after."""
    return "".join(f"{name}: {text.one_line(str(value))}\n" for name, value in fields.items() if value) + "\n"


def is_from_the_person(envelope: Envelope) -> bool:
    """On another host the person is `@user@HOST`."""
    sender = str(envelope["from"])
    if "from_host" in envelope:
        sender = sender.removesuffix(f"@{envelope['from_host']}")
    return names.key(sender) == names.PERSON_KEY


def _headers(envelope: Envelope, sent: str | None = None) -> str:
    return headers(
        {
            "From": envelope["from"] or "unknown",
            "Note": is_from_the_person(envelope) and FROM_THE_PERSON,
            "ID": envelope["id"],
            "Sent": sent,
            "In-Reply-To": envelope.get("reply_to"),
            "Replaces": envelope.get("replaces"),
            "Urgent": envelope.get("urgent") and "yes",
            "Answer-With": envelope.get("awaits_reply") and f'agentmail reply {envelope["id"]} "TEXT"',
            "Close-With": envelope.get("task") and f'agentmail done {envelope["id"]} "TEXT"',
            "Closes-Task": envelope.get("done") and envelope.get("reply_to"),
            **of_a_task(envelope),
        }
    )


def alone(envelope: Envelope, *, on_terminal: bool) -> str:
    """One message. For a program the body is exactly as sent, with no line end added."""
    shown = text.visible(body(envelope)).removesuffix("\n") + "\n" if on_terminal else body(envelope)
    return _headers(envelope) + shown


def quote(envelope: Envelope) -> str:
    """The body, with every line starting `>`, as no header does."""
    lines = text.visible(body(envelope)).removesuffix("\n").split("\n")
    return "".join(f"> {line}\n" if line else ">\n" for line in lines)


def quoted(envelope: Envelope) -> str:
    """One of several."""
    return _headers(envelope) + quote(envelope)


def name(written: str) -> str:
    """Return a name as a model is shown it. One that could pass for words of ours is quoted, and cut short."""
    if len(written) <= _LONGEST_NAME and all(each.isalnum() or each in "-_.@" for each in written):
        return written
    cut = written if len(written) <= _LONGEST_NAME else f"{written[:_LONGEST_NAME]}…"
    return text.json_line(cut)


def age(envelope: Envelope, now: float) -> str | None:
    """Return how long ago a message was sent, if that is over an hour."""
    sent = parse_time(envelope.get("timestamp"))
    hours = int((now - sent) // 3600) if sent else 0
    if sent is None or hours < 1:
        return None
    count, unit = (hours, "hour") if hours < 48 else (hours // 24, "day")
    return f"{count} {unit}{'s' if count > 1 else ''} ago, at {rfc3339(sent)[:16].replace('T', ' ')} UTC"


def for_model(envelope: Envelope, now: float) -> str:
    safe = envelope | {"from": name(str(envelope["from"]))}
    for field in ("reply_to", "replaces"):
        safe[field] = str(envelope.get(field) or "")[:_LONGEST_NAME]
    return _headers(safe, age(envelope, now)) + quote(envelope)
