"""Sending a question and blocking for the reply to it."""

from collections.abc import Callable

from agentmail.errors import AgentmailError, TimedOut
from agentmail.identity.panes import Panes
from agentmail.mail import unread, waiting
from agentmail.mail.receiving import Reader, Show
from agentmail.mail.sending import Draft, Sender
from agentmail.store import entries, message, names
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
        (question,) = sender.send(draft._replace(question_id=question_id))
        on_sent(question)
        later = f"a reply to #{question_id} will come as ordinary mail"
        try:
            waiting.until(reader, _Answer(reader, question, show, later).arrived, timeout)
        except TimedOut:
            raise TimedOut(f"timed out after {timeout:g} s with no reply from {question['to']}; {later}") from None


class _Answer:
    def __init__(self, reader: Reader, question: Envelope, show: Show, later: str) -> None:
        self._reader, self._question, self._show, self._later = reader, question, show, later
        self._other_mail: set[str] = set()
        self._look_at_peer = 0.0
        self._has_left: Callable[[], str | None] = lambda: _peer_has_left(reader.store, names.key(question["to"]))
        if "to_host" in question:
            from agentmail.remote.progress import Peer

            self._has_left = Peer(reader.store, question).has_left

    def arrived(self) -> bool:
        # The peer first: one that replies and then leaves has still answered.
        gone = None
        if (now := self._reader.store.clock.monotonic()) >= self._look_at_peer:
            self._look_at_peer = now + LOOK_AT_PEER_EVERY
            gone = self._has_left()
        if self._take():
            return True
        if gone and not self._is_there():
            raise AgentmailError(f"no reply: {self._question['to']} {gone}; {self._later}")
        return False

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
                    self._show(claim.envelope)
                    claims.mark_read(claim)
                    return True
        return False


def _peer_has_left(store: Store, key: str) -> str | None:
    return Panes(store).why_gone(key, entries.load_or_none(store).get(key))
