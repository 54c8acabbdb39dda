"""What each sender has sent under a key, so that a retry completes the first try and sends nothing new."""

import json
import os
from collections.abc import Callable, Mapping
from hashlib import sha256
from typing import Any, NamedTuple, cast

from agentmail import text
from agentmail.errors import AgentmailError
from agentmail.mail.addressed import Addressed
from agentmail.store import message, names, tasks
from agentmail.store.delivery import Copy, deliver, has_arrived
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system import files, typed

KEPT_FOR = 7 * 86400
_FOLDER = "keys"
_LARGEST = 2 * message.LARGEST_FILE


class _Sent(NamedTuple):
    at: float
    digest: str
    copies: list[Addressed]
    """Without their payload."""
    payload: Any = ...
    """It is left out once every copy is delivered. None is a payload like any other."""


class Retry:
    """One sender's key. Racing retries take turns by its `lock`."""

    def __init__(self, store: Store, sender: str, key: str, content: object) -> None:
        if not key:
            raise AgentmailError("a key cannot be empty")
        self._store, self._key = store, key
        self._name = sha256(text.encode(f"{sender}/{key}")).hexdigest()[:32]
        self._folder = store.folder(_FOLDER, durable=True)
        self._digest = sha256(json.dumps(content).encode()).hexdigest()
        self.lock = store.lock(f"key-{self._name}", transient=True)

    def finish_earlier(self, compose: Callable[[], list[Copy]]) -> list[Envelope] | None:
        """Return the envelopes of an earlier try, less their payloads, once all are delivered. None if it is new.

        `compose` addresses this try, and is called only if that differs from the earlier one.
        """
        if (record := self._load()) is None:
            return None
        earlier = [cast(Envelope, each.fields) for each in record.copies]
        if record.digest != self._digest:
            self._check_recipients(earlier, compose())
            self._store.warn(f"the key {self._key} was used for a different message; nothing new is sent")
        if record.payload is not ...:
            copies = [each.copy(self._store, payload=record.payload) for each in record.copies]
            self._complete(record, copies, [copy for copy in copies if not has_arrived(copy)])
        return earlier

    def _check_recipients(self, earlier: list[Envelope], copies: list[Copy]) -> None:
        recipients = [str(each["to"]) for each in earlier]
        if set(map(names.key, recipients)) != {names.key(str(copy.envelope["to"])) for copy in copies}:
            listed = ", ".join(recipients[:5]) + (" and others" if earlier[5:] else "")
            raise AgentmailError(f"the key {self._key} was used for mail to {listed}; nothing is sent; use a new key")

    def send(self, copies: list[Copy]) -> None:
        """The record is durable before any copy is, and holds the payload until all are."""
        addressed = [Addressed(copy.destination.label, _without_payload(copy.envelope)) for copy in copies]
        record = _Sent(self._store.clock.time(), self._digest, addressed, copies[0].envelope["payload"])
        self._save(record._asdict())
        self._complete(record, copies, copies)

    def _complete(self, record: _Sent, copies: list[Copy], missing: list[Copy]) -> None:
        tasks.record(self._store, [copy.envelope for copy in missing])
        deliver(self._store, missing)
        for copy in copies if len(missing) < len(copies) else ():
            copy.destination.sync()  # the earlier try may have stopped short of this
        self._save(_without_payload(record._asdict()))

    def _save(self, fields: dict[str, Any]) -> None:
        self._store.save([_FOLDER, self._name], fields, durable=True)
        files.sync_folder(self._folder)

    def _load(self) -> _Sent | None:
        path = os.path.join(self._folder, self._name)
        data = files.read_if_there(path, _LARGEST)
        record = typed.decode(_Sent, data)
        if data is None or (record and record.at < self._store.clock.time() - KEPT_FOR):
            return None
        if record and record.digest and all(each.is_whole for each in record.copies):
            return record
        raise AgentmailError(f"the record of the key {self._key} is damaged; see `agentmail log`, or remove {path}")


def _without_payload(fields: Mapping[str, object]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name != "payload"}


def unfinished(store: Store) -> set[str]:
    """Return the ids of sends that were cut short. Their receipts tell a retry which copies have arrived."""
    found = (typed.load(_Sent, store.path(_FOLDER, name), _LARGEST) for name in files.names_in(store.path(_FOLDER)))
    cut_short = (record for record in found if record and record.payload is not ...)
    return {each.fields["id"] for record in cut_short for each in record.copies if each.is_whole}


def forget_old(store: Store) -> None:
    cutoff = store.clock.time() - KEPT_FOR
    for name in files.older_in(store.path(_FOLDER), cutoff):
        with store.lock(f"key-{name}", transient=True):
            if files.is_older(store.path(_FOLDER, name), cutoff):  # unless it was used anew meanwhile
                files.remove(store.path(_FOLDER, name))
