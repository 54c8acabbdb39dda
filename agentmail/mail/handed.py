"""What becomes of mail that a hook has handed over: it is read once the model has it, and otherwise goes back."""

from agentmail.identity import liveness, sessions
from agentmail.store import entries, handovers
from agentmail.store.handovers import Handover
from agentmail.store.mailbox import Mailbox


def confirm(mailbox: Mailbox, handover: Handover) -> None:
    """Mark it read."""
    for file in set(mailbox.files()).intersection(map(str, handover.files)):
        if claim := mailbox.claim(file, handed=True):
            with claim:
                claim.settle()
    handovers.remove(mailbox.store, mailbox.key)


def take_back_from_the_dead(mailbox: Mailbox) -> None:
    """Leave it unread for anyone, if the session that was given it has ended."""
    store = mailbox.store
    if handovers.load(store, mailbox.key) is None:
        return
    with entries.editing(store) as known:  # a new session cannot begin meanwhile
        handover = handovers.load(store, mailbox.key)
        held = handover and sessions.with_token(store, known, handover.token)
        if not (held and liveness.is_live(store, held.entry)):
            handovers.remove(store, mailbox.key)
