"""Messages as text. A name or a body stays data: it steers no terminal and forges no header."""

import json

from agentmail import text
from agentmail.store.message import Envelope


def body(envelope: Envelope) -> str:
    payload = envelope["payload"]
    return payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False)


def _header(envelope: Envelope) -> str:
    return f"From: {text.one_line(str(envelope['from']))}\nID: {envelope['id']}\n\n"


def alone(envelope: Envelope, *, on_terminal: bool) -> str:
    """One message. For a program the body is exactly as sent, with no line end added."""
    shown = text.visible(body(envelope)).removesuffix("\n") + "\n" if on_terminal else body(envelope)
    return _header(envelope) + shown


def quoted(envelope: Envelope) -> str:
    """One of several: every line of the body starts with `>`, as no header does."""
    lines = text.visible(body(envelope)).removesuffix("\n").split("\n")
    return _header(envelope) + "".join(f"> {line}\n" if line else ">\n" for line in lines)
