"""Who is blocked for whom, in `ask` or for a reservation, and whether one more wait would close a cycle."""

from collections.abc import Sequence
from typing import NamedTuple

from agentmail.errors import AgentmailError
from agentmail.identity import liveness
from agentmail.mail import roster, unread
from agentmail.store import entries, message, names, tasks
from agentmail.store.entries import Entries
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system import files, lock, typed

_FOLDER = "waits"


class Wait(NamedTuple):
    asker: str
    asked: str
    question: str = ""
    """Its id, if the question was asked or received on this host."""
    reserved: str = ""
    """The pattern that it waits for, if this is no question."""


def _is_blocked(store: Store, known: Entries, name: str) -> bool:
    """An agent whose turn has ended is not, since mail wakes it."""
    entry = known.get(names.key(name))
    return not (entry and entry.status == "ready" and liveness.is_live(store, entry))


def blocked_asks(store: Store, known: Entries) -> list[Envelope]:
    """Return the questions that somebody here waits on."""
    questions = filter(None, (tasks.load(store, each) for each in unread.awaited_ids(store)))
    found = [each for each in questions if _is_blocked(store, known, str(each["from"]))]
    return sorted(found, key=lambda each: str(each["timestamp"]))


class WaitForFiles:
    """Puts on record whose reservations a request waits for, while its `with` block lasts."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._id = message.new_id().encode().hex()
        self._lock = _lock_of(store, self._id)

    def __enter__(self) -> "WaitForFiles":
        self._lock.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        files.discard(self._store.path(_FOLDER, self._id))
        self._lock.release()

    def declare(self, waits: Sequence[Wait]) -> None:
        """Raise if one of these waits would close a cycle."""
        with self._store.lock("asks"):
            for each in waits:
                if cycle := _cycle(self._store, each):
                    raise _deadlock("nothing was reserved, since the wait could not end", cycle)
            self._store.save([_FOLDER, self._id], list(waits))


def _lock_of(store: Store, wait_id: str) -> lock.Lock:
    return store.lock(f"waiter-files-{wait_id}", transient=True)


def _for_files(store: Store) -> list[Wait]:
    """Return the waits for reservations, and remove the records of those that were killed."""
    found = []
    for name in files.names_in(store.path(_FOLDER)):
        if lock.is_held(_lock_of(store, name).path):
            found += typed.load(list[Wait], store.path(_FOLDER, name)) or []
        else:
            files.discard(store.path(_FOLDER, name))
    known = entries.load_or_none(store) if found else {}
    return [each for each in found if _is_blocked(store, known, each.asker)]


def _on_other_hosts(store: Store) -> list[Wait]:
    """Return the waits of other hosts' agents. One for an agent here counts only while its question is open."""
    others = roster.other_hosts(store)
    unanswered = [each for each in tasks.still_open(store) if each.get("awaits_reply")] if others else []
    questions = {(names.key(str(each["from"])), names.key(str(each["to"]))): each["id"] for each in unanswered}
    found = []
    for host in others:
        told = [Wait(name, details.get("waits_for", "")) for name, details in host.details.items()]
        for wait in _in_store(host.linked) if host.linked else told:
            asker, asked = f"{wait.asker}@{host.name}", host.address(wait.asked)
            question = questions.get((names.key(asker), names.key(asked)), "")
            if question or "@" in asked:
                found.append(Wait(asker, asked, question))
    return found


def _in_store(store: Store) -> list[Wait]:
    questions = blocked_asks(store, entries.load_or_none(store))
    return [Wait(str(each["from"]), str(each["to"]), each["id"]) for each in questions]


def _has_another_reader(store: Store, key: str, asks: int) -> bool:
    """Each `ask` of a script holds its name as a reader does, so those are counted out."""
    return liveness.has_listener(store, key) or liveness.count_readers(store, key) > asks


def refuse_a_cycle(store: Store, asker: str, asked: str) -> None:
    """Raise if the one who is asked waits, at any remove, for the asker."""
    if cycle := _cycle(store, Wait(asker, asked)):
        raise _deadlock("nothing was asked, since no answer could come", cycle)


def _cycle(store: Store, new: Wait) -> list[Wait]:
    """Return the cycle that a new wait would close, if there is one."""
    waits = _in_store(store) + _on_other_hosts(store) + _for_files(store)
    paths: list[list[Wait]] = [[new]]
    seen = set()
    while paths:
        path = paths.pop(0)
        key = names.key(path[-1].asked)
        own = [each for each in waits if names.key(each.asker) == key]
        asks = sum(not each.reserved for each in own)
        if key == names.key(new.asker):
            return [] if _has_another_reader(store, key, asks + (not new.reserved)) else path
        if own and key not in seen and not _has_another_reader(store, key, asks):
            seen.add(key)
            paths += [[*path, each] for each in own]
    return []


def _deadlock(refusal: str, cycle: list[Wait]) -> AgentmailError:
    import shlex

    chain = ", which waits for ".join([*(each.asked for each in cycle[1:-1]), "you"])
    last = cycle[-1]
    remedy = f'answer question #{last.question} from {last.asker}: agentmail reply {last.question} "TEXT"'
    if last.reserved:
        remedy = f"release what {last.asker} waits for, from the root: agentmail release {shlex.quote(last.reserved)}"
    return AgentmailError(f"{refusal}: {cycle[0].asked} waits for {chain}; first {remedy}")
