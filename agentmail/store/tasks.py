"""`tasks/`: a record for each task that is not done, and each question that is not answered.

A record is the message with only the start of its payload. It is written before the message is delivered, so that no
answer can come first.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from agentmail import text
from agentmail.errors import BadMessage
from agentmail.store import archive, message, names
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system import files

FOLDER = "tasks"
_SUMMARY = 160
_FIELDS = ("id", "from", "to", "timestamp", "task", "awaits_reply", "thread", "expires_at", "from_host", "to_host")


def _path(store: Store, message_id: str, ending: str = "json") -> str:
    return store.path(FOLDER, f"{message_id.encode().hex()}.{ending}")  # ids differ in case, and some disks do not


def _summary(payload: object) -> str:
    whole = payload if isinstance(payload, str) else text.json_line(payload)
    start = " ".join(whole[: 4 * _SUMMARY].split())
    return start if len(start) <= _SUMMARY else start[: _SUMMARY - 1] + "…"


def record(store: Store, envelopes: Iterable[Envelope]) -> list[str]:
    """Open a record for each task or question among them, and return their ids."""
    opened = [each for each in envelopes if each.get("task") or each.get("awaits_reply")]
    for envelope in opened:
        store.folder(FOLDER, durable=True)
        data = message.dump(message.among(envelope, _FIELDS) | {"payload": _summary(envelope["payload"])})
        store.replace(_path(store, envelope["id"]), data, durable=bool(envelope.get("task")))
    if any(each.get("task") for each in opened):
        files.sync_folder(store.path(FOLDER))
    return [each["id"] for each in opened]


@contextmanager
def recording(store: Store, envelopes: Iterable[Envelope]) -> Iterator[None]:
    """Open the records, and take them back if the block fails with an OSError, which means that nothing was sent."""
    opened = record(store, envelopes)
    try:
        yield
    except OSError:
        with suppress(OSError):
            for message_id in opened:
                _remove(store, message_id)
        raise


def close_answered(store: Store, envelopes: Iterable[Envelope]) -> None:
    """Remove the record of each task that one of these closes, and of each question that one answers."""
    for envelope in envelopes:
        answered = envelope.get("reply_to")
        task = load(store, answered) if message.is_id(answered) else None
        if task is None:
            continue
        is_an_answer = task.get("awaits_reply") and names.key(str(envelope["from"])) != names.key(str(task["from"]))
        if envelope.get("done") or is_an_answer:
            _remove(store, task["id"])


def _remove(store: Store, message_id: str) -> None:
    files.remove(_path(store, message_id))
    prefix = message_id.encode().hex()
    for name in files.names_in(store.path(FOLDER)):
        if name.startswith(prefix):
            files.remove(store.path(FOLDER, name))


def _read(path: str) -> Envelope | None:
    try:
        return message.parse(files.read(path, 2**16), "unknown", os.path.basename(path))
    except (OSError, BadMessage):
        return None


def load(store: Store, message_id: str) -> Envelope | None:
    return _read(_path(store, message_id))


def _all(store: Store) -> list[Envelope]:
    found = (_read(store.path(FOLDER, name)) for name in files.names_in(store.path(FOLDER)) if name.endswith(".json"))
    return sorted(filter(None, found), key=lambda each: str(each["timestamp"]))


def is_void(store: Store, task: Envelope) -> bool:
    """Tell whether its message will never be read: it was recalled or refused, or it has expired."""
    receipt = archive.receipt(store, task["id"])
    return receipt.state != "read" if receipt else message.is_expired(task, store.clock.time())


def still_open(store: Store) -> list[Envelope]:
    """Return the open records, oldest first."""
    return [each for each in _all(store) if not is_void(store, each)]


def sweep(store: Store) -> None:
    for each in _all(store):
        if is_void(store, each):
            _remove(store, each["id"])


def is_marked(store: Store, message_id: str, what: str) -> bool:
    return os.path.lexists(_path(store, message_id, what))


def mark(store: Store, message_id: str, what: str) -> None:
    """Note that something has been said about an open record, so that it is said once."""
    files.write(_path(store, message_id, what), b"", how=os.O_APPEND, durable=False)
