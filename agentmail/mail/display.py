"""Messages as text. A name or a body stays data: it steers no terminal and forges no header."""

import json

from agentmail import text
from agentmail.store.message import Envelope


def body(envelope: Envelope) -> str:
    payload = envelope["payload"]
    return payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False)


def headers(fields: dict[str, object]) -> str:
    """A line for each field that has a value, and a blank one after."""
    return "".join(f"{name}: {text.one_line(str(value))}\n" for name, value in fields.items() if value) + "\n"


def _headers(envelope: Envelope) -> str:
    return headers(
        {
            "From": envelope["from"] or "unknown",
            "ID": envelope["id"],
            "In-Reply-To": envelope.get("reply_to"),
            "Replaces": envelope.get("replaces"),
            "Urgent": envelope.get("urgent") and "yes",
            "Answer-With": envelope.get("awaits_reply") and f'agentmail reply {envelope["id"]} "TEXT"',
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
