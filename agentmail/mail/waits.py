"""Who is blocked in `ask` for whom, and whether one more question would close a cycle."""

from typing import NamedTuple

from agentmail.errors import AgentmailError
from agentmail.identity import liveness
from agentmail.mail import roster, unread
from agentmail.store import entries, names, tasks
from agentmail.store.entries import Entries
from agentmail.store.message import Envelope
from agentmail.store.store import Store


class Wait(NamedTuple):
    asker: str
    asked: str
    question: str = ""
    """Its id, if the question was asked or received on this host."""


def blocked_asks(store: Store, known: Entries) -> list[Envelope]:
    """Return the questions that somebody here waits on. An agent whose turn has ended does not: mail wakes it."""
    found = []
    for question in filter(None, (tasks.load(store, each) for each in unread.awaited_ids(store))):
        entry = known.get(names.key(str(question["from"])))
        if not (entry and entry.status == "ready" and liveness.is_live(store, entry)):
            found.append(question)
    return sorted(found, key=lambda each: str(each["timestamp"]))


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
    waits = _in_store(store) + _on_other_hosts(store)
    paths: list[list[Wait]] = [[Wait(asker, asked)]]
    seen = set()
    while paths:
        path = paths.pop(0)
        key = names.key(path[-1].asked)
        own = [each for each in waits if names.key(each.asker) == key]
        if key == names.key(asker):
            if _has_another_reader(store, key, len(own) + 1):
                return
            raise _deadlock(path)
        if own and key not in seen and not _has_another_reader(store, key, len(own)):
            seen.add(key)
            paths += [[*path, each] for each in own]


def _deadlock(cycle: list[Wait]) -> AgentmailError:
    chain = ", which waits for ".join([*(each.asked for each in cycle[1:-1]), "you"])
    question = cycle[-1].question
    return AgentmailError(
        f"nothing was asked, since no answer could come: {cycle[0].asked} waits for {chain}; "
        f'first answer question #{question} from {cycle[-1].asker}: agentmail reply {question} "TEXT"'
    )
