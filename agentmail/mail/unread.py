"""Which of the files in a mailbox are mail for its owner now, and which of those may wake it."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from agentmail.mail import loop_limit
from agentmail.store import location, message
from agentmail.store.mailbox import Mailbox
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system import lock
from agentmail.system.files import names_in


def ask_lock(store: Store, question_id: str) -> lock.Lock:
    """Held by a blocked `ask`. While it is, the reply belongs to that `ask` alone."""
    return store.lock(f"ask-{question_id.encode().hex()}", transient=True)


def awaited_ids(store: Store) -> list[str]:
    """Return the id of each question that an `ask` is blocked on."""
    found = []
    for name in names_in(store.path("locks")):
        with suppress(ValueError, OSError):
            if name.startswith("ask-") and lock.is_held(store.path("locks", name)):
                found.append(bytes.fromhex(name.removeprefix("ask-")).decode())
    return found


def is_awaited(store: Store, envelope: Envelope) -> bool:
    question_id = envelope.get("reply_to")
    return message.is_id(question_id) and lock.is_held(ask_lock(store, question_id).path)


def is_due(store: Store, envelope: Envelope) -> bool:
    """Whether `receive` would hand it over."""
    return not message.is_expired(envelope, store.clock.time()) and not is_awaited(store, envelope)


def may_come(store: Store, envelope: Envelope) -> bool:
    """Whether a hook may hand it over, in a turn that something else has started."""
    return is_due(store, envelope) and not loop_limit.is_past_limit(store, envelope)


class Survey(NamedTuple):
    wakes: bool = False
    """Some message may wake the owner. The other fields count only if none may."""
    looped: int = 0
    """Messages that the loop breaker holds."""
    expired: int = 0
    unfinished: int = 0
    """Files that are not whole yet."""
    awaited: int = 0
    """Replies that a blocked `ask` will take. Like an unfinished file, one may come to wake with no event."""


def survey(mailbox: Mailbox, files: Iterable[str] | None = None, max_hops: int | None = None) -> Survey:
    store = mailbox.store
    looped = expired = unfinished = awaited = 0
    for envelope in map(mailbox.load, mailbox.files() if files is None else files):
        if envelope is None:
            unfinished += 1
        elif is_awaited(store, envelope):
            awaited += 1
        elif message.is_expired(envelope, store.clock.time()):
            expired += 1
        elif envelope.get("quiet"):
            continue
        elif loop_limit.is_past_limit(store, envelope, max_hops):
            looped += 1
        elif not store.is_local() and location.is_committed(store.location):
            store.warn(f"nobody is woken while git tracks files in {store.root}, since they may be a stranger's")
            break
        else:
            return Survey(wakes=True, expired=expired)
    return Survey(False, looped, expired, unfinished, awaited)


def settle_expired(mailbox: Mailbox) -> None:
    for file in mailbox.files():
        found = mailbox.look(file)
        if found and found.state == "expired" and (claim := mailbox.claim(file)):
            with claim:
                claim.settle("expired")
