"""Putting on record that mail has gone out to a session, and taking it back from one that has ended."""

from agentmail.clis import transcripts
from agentmail.identity import liveness, sessions
from agentmail.store import entries, handovers
from agentmail.store.handovers import Handover
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store


def begin(store: Store, token: str, transcript: str) -> Handover:
    """Return a hand-over with no mail yet. It dates from before any goes out, since the model may answer at once."""
    return Handover(token, [], store.clock.time(), transcripts.size(transcript))


def record(mailbox: Mailbox, handover: Handover, proofs: dict[str, list[str]]) -> None:
    """Keep these files from other readers. They stay unread until a hook finds that the model has had them."""
    with handovers.editing(mailbox.store, mailbox.key) as listed:
        listed.append(handover._replace(files=list(proofs), proofs=proofs))


def take_back(mailbox: Mailbox, file: str) -> None:
    with handovers.editing(mailbox.store, mailbox.key) as listed:
        listed[:] = [each for each in listed if each.files != [file]]


def take_back_from_the_dead(mailbox: Mailbox) -> None:
    """Leave it unread for anyone, if the session that was given it has ended."""
    store = mailbox.store
    if not handovers.load(store, mailbox.key):
        return
    # Under the first lock no new session can begin.
    with entries.editing(store) as known, handovers.editing(store, mailbox.key) as listed:
        held = sessions.of(store, entry := known.get(mailbox.key))
        live = held.token if held and liveness.is_live(store, entry) else None
        listed[:] = [each for each in listed if each.token == live]
