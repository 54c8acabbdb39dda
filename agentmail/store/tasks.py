"""`tasks/` has a record for each open task and question, and `outcomes/` one for each task that is closed.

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
from agentmail.system.clock import parse_time, rfc3339

FOLDER = "tasks"
CLOSED = "outcomes"
_REMINDED = "reminded"
_SUMMARY = 160
FIELDS = (
    *("id", "from", "to", "timestamp", "task", "awaits_reply", "thread"),
    *("expires_at", "from_host", "to_host", "after"),
)
_OUTCOME_OF_STATE = {"recalled": "recalled", "expired": "expired", "refused": "failed"}


def _path(store: Store, message_id: str, ending: str = "json", folder: str = FOLDER) -> str:
    return store.path(folder, f"{message_id.encode().hex()}.{ending}")  # ids differ in case, and some disks do not


def _summary(payload: object) -> str:
    whole = payload if isinstance(payload, str) else text.json_line(payload)
    start = " ".join(whole[: 4 * _SUMMARY].split())
    return start if len(start) <= _SUMMARY else start[: _SUMMARY - 1] + "…"


def record(store: Store, envelopes: Iterable[Envelope]) -> list[str]:
    """Open a record for each task or question among them, and return their ids."""
    opened = [each for each in envelopes if each.get("task") or each.get("awaits_reply")]
    for envelope in opened:
        store.folder(FOLDER, durable=True)
        fields = message.among(envelope, FIELDS) | {"payload": _summary(envelope["payload"])}
        if store.location.projects and "from_host" not in envelope:
            fields["sent_in"] = store.location.projects[0]
        store.replace(_path(store, envelope["id"]), message.dump(fields), durable=bool(envelope.get("task")))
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


def closed_as(store: Store, task: Envelope, outcome: str, answer_id: str | None = None) -> Envelope:
    """Return the record with an outcome, for `save`."""
    return task | {"outcome": outcome, "closed_at": rfc3339(store.clock.time()), "answer": answer_id}


def save(store: Store, changed: list[Envelope]) -> None:
    """Write records durably. One with an outcome leaves the open ones, and a question then leaves no trace."""
    kept = [(CLOSED if each.get("outcome") else FOLDER, each) for each in changed if each.get("task")]
    for folder, task in kept:
        store.folder(folder, durable=True)
        store.replace(_path(store, task["id"], folder=folder), message.dump(task))
    for folder in {folder for folder, _ in kept}:
        files.sync_folder(store.path(folder))
    for task in changed:
        files.remove(_path(store, task["id"], _REMINDED))
        if task.get("outcome"):
            _remove(store, task["id"])


def close_answered(store: Store, envelopes: Iterable[Envelope]) -> None:
    """Close each task that one of these closes, and each question that one answers."""
    for envelope in envelopes:
        answered = envelope.get("reply_to")
        task = load(store, answered) if message.is_id(answered) else None
        if task is None:
            continue
        is_an_answer = task.get("awaits_reply") and names.key(str(envelope["from"])) != names.key(str(task["from"]))
        if envelope.get("done") or is_an_answer:
            outcome = next((each for each in ("failed", "replaced") if each == envelope.get("outcome")), "done")
            save(store, [closed_as(store, task, outcome, envelope["id"])])


def _remove(store: Store, message_id: str) -> None:
    files.remove(_path(store, message_id))


def _read(path: str) -> Envelope | None:
    try:
        return message.parse(files.read(path, 2**16), "unknown", os.path.basename(path))
    except (OSError, BadMessage):
        return None


def load(store: Store, message_id: str) -> Envelope | None:
    return _read(_path(store, message_id))


def load_any(store: Store, message_id: str) -> Envelope | None:
    """Return the record, open or closed. One that is closing stands among the closed before it leaves the open."""
    return load(store, message_id) or _read(_path(store, message_id, folder=CLOSED))


def _all(store: Store, folder: str = FOLDER) -> list[Envelope]:
    found = (_read(store.path(folder, name)) for name in files.names_in(store.path(folder)) if name.endswith(".json"))
    return sorted(filter(None, found), key=lambda each: str(each["timestamp"]))


def outcome_of(store: Store, task: Envelope) -> str | None:
    """Return None while it is open. One whose message will never be read is closed, whatever its record says."""
    if task.get("outcome"):
        return str(task["outcome"])
    if receipt := archive.receipt(store, task["id"]):
        return _OUTCOME_OF_STATE.get(receipt.state)
    return "expired" if message.is_expired(task, store.clock.time()) else None


def open_and_void(store: Store) -> tuple[list[Envelope], list[Envelope]]:
    """Return the open records, and those that have yet to be closed for the fate of their message. Oldest first."""
    still_open: list[Envelope] = []
    void: list[Envelope] = []
    for each in _all(store):
        (void if outcome_of(store, each) else still_open).append(each)
    return still_open, void


def still_open(store: Store) -> list[Envelope]:
    return open_and_void(store)[0]


def closed(store: Store) -> list[Envelope]:
    return _all(store, CLOSED)


def ids_in(task: Envelope, field: str) -> list[str]:
    listed = dict(task).get(field)
    return [each for each in listed if message.is_id(each)] if isinstance(listed, list) else []


def given_at(task: Envelope) -> str:
    """Return when its present holder got it."""
    return str(task.get("given_at") or task["timestamp"])


def is_held(task: Envelope) -> bool:
    """Tell whether it has yet to be delivered, since it was sent to come after other tasks."""
    return "after" in task and "given_at" not in task and "from_host" not in task


def forget_closed(store: Store, cutoff: float, but: set[str]) -> None:
    """Remove the records that were closed at or before `cutoff`, and the marks of all that are not open."""
    for each in closed(store):
        if each["id"] not in but and (parse_time(each.get("closed_at")) or 0) <= cutoff:
            files.remove(_path(store, each["id"], folder=CLOSED))
    for name in files.names_in(store.path(FOLDER)):
        stem, _, ending = name.partition(".")
        if ending and not store.has(store.path(FOLDER, f"{stem}.json")):
            files.remove(store.path(FOLDER, name))


def was_reminded(store: Store, message_id: str) -> bool:
    return os.path.lexists(_path(store, message_id, _REMINDED))


def note_reminded(store: Store, message_id: str) -> None:
    files.write(_path(store, message_id, _REMINDED), b"", how=os.O_APPEND, durable=False)
