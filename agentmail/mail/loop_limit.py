"""The loop breaker: how many messages led to this one, and whether that is too many to wake anybody.

Each agent has a count, one more than the highest among the messages that it has read since it last sent. Its mail
carries that count. So the count grows around a cycle of any length, and fresh work from outside starts it again.
"""

import errno
import json
import os
from contextlib import suppress
from typing import NamedTuple

from agentmail.errors import AgentmailError, explain
from agentmail.store import entries, settings
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.system.clock import parse_time, rfc3339

IDLE = 600
RESUMED = "resumed"


class _Chain(NamedTuple):
    hops: int = 0
    at: float = 0
    sent: bool = False


def _resumed_at(store: Store) -> str:
    with suppress(OSError):
        return files.read(store.path(RESUMED), 100).decode(errors="replace")
    return ""


def _load(store: Store, key: str) -> _Chain:
    try:
        hops, at, sent = json.loads(files.read(store.path("hops", key), 100))
        chain = _Chain(int(hops), float(at), bool(sent))
        began = rfc3339(chain.at)
    except (OSError, ValueError, TypeError, OverflowError):
        return _Chain()
    return _Chain() if began <= _resumed_at(store) or _has_sat_idle(store, key, chain.at) else chain


def _has_sat_idle(store: Store, key: str, since: float) -> bool:
    """An agent that took up work in time, and is still at it, has not."""
    if store.clock.time() - since < IDLE:
        return False
    entry = entries.load_or_none(store).get(key)
    return not (entry and entry.status == "work" and (parse_time(entry.get("updated_at")) or 0) - since < IDLE)


def _save(store: Store, key: str, hops: int, *, sent: bool) -> None:
    record = json.dumps([hops, store.clock.time(), sent]).encode()
    try:
        store.replace(os.path.join(store.folder("hops"), key), record, durable=False)
    except OSError as error:
        if error.errno != errno.ENOSPC:  # the command's next write says that
            store.warn(f"the loop count was not kept: {explain(error)}")


def hops_of(store: Store, envelope: Envelope) -> int:
    """A message from before the last `resume` counts as a first one."""
    hops = envelope.get("hops")
    return hops if isinstance(hops, int) and hops > 0 and str(envelope["timestamp"]) > _resumed_at(store) else 0


def note_read(store: Store, key: str, hops: int) -> None:
    """The agent is being handed a message with this count."""
    chain = _load(store, key)
    _save(store, key, hops + 1 if chain.sent else max(chain.hops, hops + 1), sent=False)


def count_for_send(store: Store, key: str) -> int:
    if hops := _load(store, key).hops:
        _save(store, key, hops, sent=True)
    return hops


def person_spoke(store: Store, key: str) -> None:
    if files.is_folder(store.path("hops")):
        files.remove(store.path("hops", key))


def limit(store: Store) -> int:
    try:
        return settings.load(store).max_hops
    except (AgentmailError, OSError) as error:  # a bad setting stops no mail
        store.warn(explain(error))
        return settings.Settings().max_hops


def is_past_limit(store: Store, envelope: Envelope, max_hops: int | None = None) -> bool:
    hops = hops_of(store, envelope)
    return hops > 0 and 0 < (limit(store) if max_hops is None else max_hops) < hops


def resume(store: Store) -> None:
    """Let all the mail that has been sent wake its reader, and start every count again."""
    store.replace(store.path(RESUMED), rfc3339(store.clock.time()).encode())
