"""Sending a question and blocking for the reply to it."""

from collections.abc import Callable
from contextlib import suppress

from agentmail.errors import AgentmailError, TimedOut
from agentmail.identity.panes import Panes
from agentmail.mail import tracking, unread, waiting, waits
from agentmail.mail.receiving import Reader, Show
from agentmail.mail.sending import Draft, Sender
from agentmail.remote import links, outbox, progress
from agentmail.remote.links import Link
from agentmail.store import archive, entries, message, names, tasks
from agentmail.store.mailbox import Mailbox
from agentmail.store.message import Envelope
from agentmail.store.store import Store

LOOK_AT_PEER_EVERY = 0.5


def ask(
    sender: Sender,
    reader: Reader,
    draft: Draft,
    show: Show,
    timeout: float | None,
    on_sent: Callable[[Envelope], None] = lambda _: None,
) -> None:
    """Hands over the reply and no other mail. Once this has ended, a reply is ordinary mail."""
    if len(draft.to) != 1 or draft.to[0].everyone:
        raise AgentmailError("`ask` takes one recipient; use `send` for several")
    question_id = message.new_id()
    with unread.ask_lock(reader.store, question_id):
        copies = sender.compose(draft._replace(question_id=question_id))
        reader.hold_name()
        with reader.store.lock("asks"):  # of two that ask each other at once, the second sees the first
            waits.refuse_a_cycle(reader.store, sender.caller.name, str(copies[0].envelope["to"]))
            tasks.record(reader.store, [copies[0].envelope])
        (question,) = sender.deliver(copies)
        on_sent(question)
        later = f"a reply to #{question_id} will come as ordinary mail"
        answer = _Answer(reader, question, show, later)
        try:
            waiting.until(reader, answer.arrived, timeout, takes_any_mail=False)
        except TimedOut:
            no_reply = f"timed out after {timeout:g} s with no reply from {question['to']}"
            raise TimedOut(f"{no_reply}{answer.other_mail()}; {later}") from None


class _Answer:
    def __init__(self, reader: Reader, question: Envelope, show: Show, later: str) -> None:
        self._reader, self._question, self._show, self._later = reader, question, show, later
        self._other_mail: set[str] = set()
        self._look_at_peer = 0.0
        self._has_left: Callable[[], str | None] = lambda: _peer_has_left(reader.store, names.key(str(question["to"])))
        if "to_host" in question:
            self._has_left = far_peer(reader.store, question).has_left

    def arrived(self) -> bool:
        # The peer first: one that replies and then leaves has still answered.
        gone = unread_end = None
        if (now := self._reader.store.clock.monotonic()) >= self._look_at_peer:
            self._look_at_peer = now + LOOK_AT_PEER_EVERY
            gone = self._has_left()
            unread_end = _ended_unread(self._reader.store, self._question)
        if self._take():
            return True
        if gone and not self._is_there():
            raise AgentmailError(f"no reply: {self._question['to']} {gone}{self.other_mail()}; {self._later}")
        if unread_end and not self._is_there():
            raise AgentmailError(f"no reply: the question {unread_end} before {self._question['to']} read it")
        return False

    def other_mail(self) -> str:
        """Return a clause on the peer's mail that is no reply, since it may have answered with `send`."""
        store, peer = self._reader.store, names.key(str(self._question["to"]))
        others = filter(None, map(self._reader.mailbox.load, self._other_mail))
        count = sum(names.key(str(each["from"])) == peer and unread.is_due(store, each) for each in others)
        waits = f", but other mail from {self._question['to']} waits ({count} unread; run `agentmail receive`)"
        return waits if count else ""

    def _replies(self) -> list[str]:
        mailbox, replies = self._reader.mailbox, []
        for file in sorted(set(mailbox.files()) - self._other_mail):
            if envelope := mailbox.load(file):
                if envelope.get("reply_to") == self._question["id"]:
                    replies.append(file)
                else:
                    self._other_mail.add(file)
        return replies

    def _is_there(self) -> bool:
        """Another reader may have been looking at it for an instant."""
        return bool(self._replies())

    def _take(self) -> bool:
        for file in self._replies():
            with self._reader.claims() as claims:
                if claim := claims.claim(file, awaited=True):
                    claims.show(claim, self._show)
                    return True
        return False


def _ended_unread(store: Store, question: Envelope) -> str | None:
    """Say what became of a question that can no longer be read."""
    if receipt := archive.receipt(store, question["id"]):
        return {"expired": "expired", "recalled": "was recalled", "refused": "was refused"}.get(receipt.state)
    if not message.is_expired(question, store.clock.time()):
        return None
    with suppress(AgentmailError):  # it was read, and `cleanup` has taken it
        found = tracking.find(store, question["id"])
        if found.file and isinstance(found.destination, Mailbox):
            claim = found.destination.claim(found.file)
            if claim is None:  # a reader took it in time, and is at work on it
                return None
            with claim:
                claim.settle("expired")
        return "expired" if found.state == "expired" else None
    return None


def _peer_has_left(store: Store, key: str) -> str | None:
    return Panes(store).why_gone(key, entries.load_or_none(store).get(key))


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


def far_peer(store: Store, question: Envelope) -> LinkedPeer | progress.Peer:
    """Return the far end of an `ask` that has left the store."""
    link = links.of_or_none(store).get(str(question["to_host"]))
    return LinkedPeer(store, link, progress.bare(question["to"], link.name)) if link else progress.Peer(store, question)
