"""What each sender has sent under a key, so that a retry completes the first try and sends nothing new."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from typing import Any, Self

from agentmail import text
from agentmail.errors import AgentmailError, BadMessage
from agentmail.remote.outbox import Outbox
from agentmail.remote.relay_settings import is_label
from agentmail.store import message, names, tasks
from agentmail.store.delivery import Copy, deliver, has_arrived
from agentmail.store.destination import Destination
from agentmail.store.mailbox import Mailbox
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system import files

KEPT_FOR = 7 * 86400


class Retry:
    """One sender's key. Racing retries take turns inside `with`."""

    def __init__(self, store: Store, sender: str, key: str, content: object) -> None:
        if not key:
            raise AgentmailError("a key cannot be empty")
        name = sha256(text.encode(f"{sender}/{key}")).hexdigest()[:32]
        self._store, self._key = store, key
        self._path = os.path.join(store.folder("keys", durable=True), name)
        self._digest = sha256(json.dumps(content).encode()).hexdigest()
        self._lock = store.lock(f"key-{name}", transient=True)

    def __enter__(self) -> Self:
        self._lock.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def finish_earlier(self, compose: Callable[[], list[Copy]]) -> list[Envelope] | None:
        """Return the envelopes of an earlier try, less their payloads, once all are delivered. None if it is new.

        `compose` addresses this try, and is called only if that differs from the earlier one.
        """
        if (record := self._load()) is None:
            return None
        if record["digest"] != self._digest:
            self._check_recipients([envelope for _, envelope in record["copies"]], compose())
            self._store.warn(f"the key {self._key} was used for a different message; nothing new is sent")
        if "payload" in record:
            copies = [
                Copy(_box(self._store, key), envelope | {"payload": record["payload"]})
                for key, envelope in record["copies"]
            ]
            self._complete(record, copies, [copy for copy in copies if not has_arrived(copy)])
        return [envelope for _, envelope in record["copies"]]

    def _check_recipients(self, earlier: list[Envelope], copies: list[Copy]) -> None:
        if {names.key(each["to"]) for each in earlier} != {names.key(copy.envelope["to"]) for copy in copies}:
            listed = ", ".join(each["to"] for each in earlier[:5]) + (" and others" if earlier[5:] else "")
            raise AgentmailError(f"the key {self._key} was used for mail to {listed}; nothing is sent; use a new key")

    def send(self, copies: list[Copy]) -> None:
        """The record is durable before any copy is, and holds the payload until all are."""
        bare = [(c.destination.label, {k: v for k, v in c.envelope.items() if k != "payload"}) for c in copies]
        record = {"at": self._store.clock.time(), "digest": self._digest, "copies": bare}
        self._save(record | {"payload": copies[0].envelope["payload"]})
        self._complete(record, copies, copies)

    def _complete(self, record: dict[str, Any], copies: list[Copy], missing: list[Copy]) -> None:
        tasks.record(self._store, [copy.envelope for copy in missing])
        deliver(self._store, missing)
        for copy in copies if len(missing) < len(copies) else ():
            copy.destination.sync()  # the earlier try may have stopped short of this
        self._save({name: value for name, value in record.items() if name != "payload"})

    def _save(self, record: dict[str, Any]) -> None:
        self._store.replace(self._path, message.dump(record))
        files.sync_folder(os.path.dirname(self._path))

    def _load(self) -> dict[str, Any] | None:
        if (data := files.read_if_there(self._path, 2 * message.LARGEST_FILE)) is None:
            return None
        with suppress(BadMessage, ValueError, LookupError, TypeError, AttributeError):
            record: dict[str, Any] = message.parse_json(text.decode(data), message.DEEPEST + 3)
            if record["at"] < self._store.clock.time() - KEPT_FOR:
                return None
            whole = (
                _is_label(key) and message.is_id(each["id"]) and each["to"] and each["from"]
                for key, each in record["copies"]
            )
            if record["digest"] and all(whole):
                return record
        raise AgentmailError(
            f"the record of the key {self._key} is damaged; see `agentmail log`, or remove {self._path}"
        )


def _is_label(label: str) -> bool:
    """Tell whether it is a mailbox's key, or an outbox's TEAM/HOST."""
    return names.is_key(label) or (label.count("/") == 1 and all(map(is_label, label.split("/"))))


def _box(store: Store, label: str) -> Destination:
    return Outbox(store, *label.split("/")) if "/" in label else Mailbox(store, label)


def unfinished(store: Store) -> set[str]:
    """Return the ids of sends that were cut short. Their receipts tell a retry which copies have arrived."""
    ids: set[str] = set()
    for name in files.names_in(store.path("keys")):
        with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
            record = json.loads(files.read(store.path("keys", name), 2 * message.LARGEST_FILE))
            if "payload" in record:
                ids.update(envelope["id"] for _, envelope in record["copies"])
    return ids


def forget_old(store: Store) -> None:
    for name in files.names_in(store.path("keys")):
        with suppress(FileNotFoundError):
            if os.lstat(path := store.path("keys", name)).st_mtime < store.clock.time() - KEPT_FOR:
                with store.lock(f"key-{name}", transient=True):
                    if os.lstat(path).st_mtime < store.clock.time() - KEPT_FOR:  # unless it was used anew meanwhile
                        files.remove(path)
