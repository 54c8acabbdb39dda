"""Mail as a model is shown it: no more at once than its CLI lets through."""

import os

from agentmail import clis, text
from agentmail.identity.caller import Caller
from agentmail.mail import display
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system import files

MORE = "agentmail: more mail is waiting than fits here. Run `agentmail receive --all` to read it."
FOR_OUR_WORDS = 400  # bytes: a heading, a closing line, and what the CLI adds
KEPT_FOR = 7 * 86400
_FOLDER = "long"
_START = 1500  # bytes, so that the mail behind a long message fits too
_LINES_OF_START = 40


def room_of(caller: Caller) -> int | None:
    """Return the bytes of output that the caller's model is shown, or None for a person or a script."""
    return clis.named(caller.cli).limits.output_room if caller.cli in clis.MODULES else None


def size(shown: str) -> int:
    return len(text.encode(shown))


def start_of(envelope: Envelope) -> str:
    start = text.encode(text.visible(display.body(envelope)[:_START]))[:_START].decode(errors="ignore")
    return "\n".join(start.split("\n")[:_LINES_OF_START])


def least_shown(caller: Caller, envelope: Envelope) -> str:
    """Return as much of the body as any fetch shows the caller's model."""
    room = (room_of(caller) or 0) - FOR_OUR_WORDS
    return display.body(envelope) if size(display.for_model(envelope, 0)) + 100 <= room else start_of(envelope)


def write_out(store: Store, envelope: Envelope) -> str:
    """Put the whole body into a file, and return what tells the model so."""
    body = text.encode(display.body(envelope))
    path = os.path.join(store.folder(_FOLDER, durable=True), f"{envelope['id'].encode().hex()}.txt")
    store.replace(path, body)
    return f"agentmail: that is only the start of this message. All {len(body):,} bytes are in the file {path}"


def shown(store: Store, envelope: Envelope, room: int) -> str:
    """Return the message whole if that fits into `room`. Otherwise return its start, and where the rest is."""
    now = store.clock.time()
    whole = display.for_model(envelope, now)
    if size(whole) <= room:
        return whole
    return f"{display.for_model(display.with_body(envelope, start_of(envelope)), now)}{write_out(store, envelope)}\n"


def forget_old(store: Store) -> None:
    for name in files.older_in(store.path(_FOLDER), store.clock.time() - KEPT_FOR):
        files.remove(store.path(_FOLDER, name))
