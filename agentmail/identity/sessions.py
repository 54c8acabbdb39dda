"""A session: the live process that holds a name, as it stands in that name's entry."""

import os
from typing import NamedTuple

from agentmail.store import entries
from agentmail.store.entries import Entries, Entry
from agentmail.store.store import Store
from agentmail.system import processes, typed
from agentmail.system.lock import Lock, is_held
from agentmail.system.processes import Process


class Session(NamedTuple):
    cli: str
    id: str
    """The CLI's own id for the conversation. It is empty until a hook has told it."""
    token: str
    """Our id for the owner. It outlasts a rename, and a `/clear`, which changes the other id."""
    holders: list[list[int]]
    """The pid and start of its process; or of each that it may be, if that cannot be told."""
    space: str
    """Where those pids mean something."""
    store: str
    folder: str = ""
    variable: str = ""
    """The AGENTMAIL_NAME that its commands inherit, which may have been meant for another."""
    pane: str = ""
    """The id of the pane that its commands inherit, likewise."""
    keyless: bool = False
    """Whether it can be woken without keys."""
    transcript: str = ""
    passing: bool = False
    """Started by another agent, and forgotten when it ends."""
    one_off: bool = False
    """It answers one prompt and exits."""
    ended: bool = False
    named_at: float = 0
    """When it got its present name."""
    earlier_ids: str = ""
    """The conversations that it has left, with spaces between."""
    is_named: bool = False
    """Whether somebody chose its name."""
    is_resumed: bool = False
    """Whether its conversation is older than its process."""

    @property
    def is_placed(self) -> bool:
        """Whether its process is known."""
        return len(self.holders) == 1

    def is_held_by(self, process: Process) -> bool:
        return self.holders == [[process.pid, process.started]]


class Held(NamedTuple):
    """A name's entry, and its session."""

    entry: Entry
    session: Session


def new(store: Store, cli: str, conversation: str, folder: str) -> Session:
    return Session(cli, conversation, os.urandom(6).hex(), [], processes.space(), store.origin(), folder)


def parse(fields: object) -> Session | None:
    """Return None for one that is damaged."""
    session = typed.parse(Session, fields)
    is_sound = session and session.token.isalnum() and all(len(each) == 2 for each in session.holders)
    return session if is_sound else None


def of(store: Store, entry: Entry | None) -> Session | None:
    """One that was recorded in a copy of the store counts for nothing."""
    session = parse(entry.get("session")) if entry else None
    try:
        return session if session and session.store == store.origin() else None
    except OSError:
        return None


def among(store: Store, known: Entries) -> list[Held]:
    return [Held(entry, session) for entry in known.values() if (session := of(store, entry))]


def with_token(store: Store, known: Entries, token: str) -> Held | None:
    return next((each for each in among(store, known) if each.session.token == token), None)


def load(store: Store, token: str) -> Held | None:
    return with_token(store, entries.load(store, mentioning=token), token)


def process_lock(store: Store, token: str) -> Lock:
    """Held by the session's companion, for those who cannot see its pid."""
    return store.lock(f"session-{token}", transient=True)


def stopping_lock(store: Store, token: str) -> Lock:
    """Held by a `stop` that waits for the agent's turn to end."""
    return store.lock(f"stopping-{token}", transient=True)


def is_being_stopped(store: Store, token: str) -> bool:
    return is_held(stopping_lock(store, token).path)


def waiter_lock(store: Store, token: str) -> Lock:
    """Held by the one process that waits to wake this agent without keys."""
    return store.lock(f"waiter-{token}", transient=True)
