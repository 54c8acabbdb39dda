"""The far end of an `ask` that has left the store."""

from agentmail.errors import AgentmailError
from agentmail.identity.panes import Panes
from agentmail.remote import links, outbox, progress
from agentmail.remote.links import Link
from agentmail.store import entries, names
from agentmail.store.message import Envelope
from agentmail.store.store import Store


class LinkedPeer:
    """A store that was away from the start is waited for."""

    def __init__(self, store: Store, link: Link, name: str) -> None:
        self._store, self._link, self._key = store, link, names.key(name)
        self._was_there = False

    def has_left(self) -> str | None:
        try:
            there = self._link.open(self._store)
        except (AgentmailError, OSError):
            return "is in a store that has moved or gone" if self._was_there else None
        self._was_there = True
        gone = Panes(there).why_gone(self._key, entries.load_or_none(there).get(self._key))
        may_have_answered = gone and self._link.own_name in outbox.unsent(there, links.TEAM)
        return None if may_have_answered else gone


def of(store: Store, question: Envelope) -> LinkedPeer | progress.Peer:
    link = links.of_or_none(store).get(str(question["to_host"]))
    return LinkedPeer(store, link, progress.bare(question["to"], link.name)) if link else progress.Peer(store, question)
