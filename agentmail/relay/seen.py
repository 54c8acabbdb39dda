"""The ids of the mail that has come from other hosts. The server and the sender may both repeat themselves.

They are filed by the hour in the message's own timestamp, which a repeat shares, so a look-up reads one small file.
"""

import os
from collections.abc import Iterable

from agentmail.remote import hosts
from agentmail.store import names
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system import files

KEPT_FOR = 90 * 86400
_IN_MEMORY = 8


def _hour(envelope: Envelope) -> str:
    return names.key(str(envelope["timestamp"])[:13])


class Seen:
    def __init__(self, store: Store, team: str) -> None:
        self._store, self._parts = store, (hosts.FOLDER, names.key(team), "seen")
        self._hours: dict[str, set[bytes]] = {}

    def _ids(self, hour: str) -> set[bytes]:
        if hour not in self._hours:
            if len(self._hours) >= _IN_MEMORY:
                del self._hours[next(iter(self._hours))]
            self._hours[hour] = set((files.read_if_there(self._store.path(*self._parts, hour), 2**30) or b"").split())
        return self._hours[hour]

    def __contains__(self, envelope: Envelope) -> bool:
        return envelope["id"].encode() in self._ids(_hour(envelope))

    def add(self, envelopes: Iterable[Envelope]) -> None:
        """Durably."""
        by_hour: dict[str, list[bytes]] = {}
        for envelope in envelopes:
            by_hour.setdefault(_hour(envelope), []).append(envelope["id"].encode())
        for hour, ids in by_hour.items():
            folder = self._store.folder(*self._parts, durable=True)
            is_new = not os.path.lexists(path := os.path.join(folder, hour))
            files.write(path, b"\n" + b"\n".join(ids), how=os.O_APPEND)  # a torn id before it stays apart
            if is_new:
                files.sync_folder(folder)
            self._ids(hour).update(ids)

    def forget_old(self) -> None:
        for hour in files.older_in(self._store.path(*self._parts), self._store.clock.time() - KEPT_FOR):
            files.remove(self._store.path(*self._parts, hour))
