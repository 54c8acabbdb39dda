"""The loop breaker: how many messages led to this one, and whether that is too many to wake anybody.

Each agent has a count, one more than the highest among the messages that it has read since it last sent. Its mail
carries that count. So the count grows around a cycle of any length, and fresh work from outside starts it again.
"""

import errno
from collections.abc import Iterable
from typing import NamedTuple

from agentmail.errors import explain
from agentmail.store import entries, names, settings
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system import files, typed
from agentmail.system.clock import parse_time, rfc3339

IDLE = 600
_ONE_LOOP = 86400  # seconds after which an agent's part in a loop is forgotten, however slow its turns
RESUMED = "resumed"
_RELEASED = "released"


class _Chain(NamedTuple):
    hops: int = 0
    at: float = 0
    sent: bool = False


def _resumed_at(store: Store) -> str:
    return files.read_or_empty(store.path(RESUMED), 100).decode(errors="replace")


def _was_released(store: Store, envelope: Envelope) -> bool:
    """Tell whether it was sent before the last `resume`. Its sender's clock may be ahead, so its id counts too."""
    if not (resumed_at := _resumed_at(store)):
        return False
    if str(envelope["timestamp"]) <= resumed_at:
        return True
    return str(envelope["id"]).encode() in files.read_or_empty(store.path(_RELEASED), 2**24).split()


def _last_chain(store: Store, key: str) -> _Chain:
    chain = typed.load(_Chain, store.path("hops", key), 100)
    return chain if chain and 0 < chain.at < 1e11 and rfc3339(chain.at) > _resumed_at(store) else _Chain()


def _load(store: Store, key: str) -> _Chain:
    chain = _last_chain(store, key)
    return _Chain() if chain.hops and _has_sat_idle(store, key, chain.at) else chain


def _has_sat_idle(store: Store, key: str, since: float) -> bool:
    """An agent that took up work in time, and is still at it, has not."""
    if store.clock.time() - since < IDLE:
        return False
    entry = entries.load_or_none(store).get(key)
    return not (entry and entry.status == "work" and (parse_time(entry.get("updated_at")) or 0) - since < IDLE)


def _save(store: Store, key: str, hops: int, *, sent: bool) -> None:
    try:
        store.save(["hops", key], [hops, store.clock.time(), sent])
    except OSError as error:
        if error.errno != errno.ENOSPC:  # the command's next write says that
            store.warn(f"the loop count was not kept: {explain(error)}")


def hops_of(store: Store, envelope: Envelope) -> int:
    """A message from before the last `resume` counts as a first one."""
    hops = envelope.get("hops")
    return hops if isinstance(hops, int) and hops > 0 and not _was_released(store, envelope) else 0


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
    return settings.usable(store).max_hops


def _is_for_the_loop(store: Store, envelope: Envelope, max_hops: int) -> bool:
    """Tell whether its recipient had lately sent mail with a count over half the limit.

    An agent that is woken past the limit and answers has joined the loop, so urgent mail cannot keep one going.
    """
    chain = _last_chain(store, names.key(str(envelope["to"])))
    sent_at = parse_time(envelope["timestamp"]) or 0
    return chain.sent and 2 * chain.hops > max_hops and sent_at - chain.at < _ONE_LOOP


def is_past_limit(store: Store, envelope: Envelope, max_hops: int | None = None) -> bool:
    """Tell whether the message is held. Urgent mail for an agent outside the loop is not."""
    if not (hops := hops_of(store, envelope)):
        return False
    most = limit(store) if max_hops is None else max_hops
    return 0 < most < hops and (not envelope.get("urgent") or _is_for_the_loop(store, envelope, most))


def resume(store: Store, waiting: Iterable[Envelope]) -> None:
    """Let all the mail that has been sent wake its reader, and start every count again."""
    ids = [envelope["id"] for envelope in waiting if envelope.get("hops")]
    store.replace(store.path(_RELEASED), "\n".join(ids).encode())
    store.replace(store.path(RESUMED), rfc3339(store.clock.time()).encode())
