"""The running agent CLI that holds a name, as its hooks recorded it in that name's entry."""

from enum import Enum, auto
from typing import NamedTuple

from agentmail.store.entries import Entries, Entry
from agentmail.store.store import Store
from agentmail.system import lock, processes
from agentmail.system.clock import rfc3339
from agentmail.system.processes import Process

FOR_A_WAITER = 3.0
FOR_AN_ANSWER = 20.0  # Codex without its daemon looks at its queue every ten seconds
_UNSEEN_FOR = 12 * 3600


class Session(NamedTuple):
    cli: str
    id: str
    """The CLI's own. Empty for a Codex that has had no prompt."""
    token: str
    """Ours. It outlasts a `/clear`, which changes the id."""
    holders: list[list[int]]
    """The pid and start of its process; or of each that it may be, if that cannot be told."""
    space: str
    store: str
    folder: str = ""
    variable: str = ""
    """The AGENTMAIL_NAME that its commands inherit, which may have been meant for another."""
    pane: str = ""
    """The id of the pane that its commands inherit, likewise."""
    keyless: bool = False
    """Whether it can be woken without keys."""
    paused: str = ""
    """Why that will not work until its next prompt."""
    rung: float = 0
    """When a wake without keys went out that no prompt has followed yet."""
    idle_at: float = 0
    fresh: bool = True
    """It has had no prompt."""
    told: str = ""
    """A message that it was told is too long for a hook."""
    transcript: str = ""
    passing: bool = False
    """Started by another agent, and forgotten when it ends."""
    ended: bool = False

    def is_held_by(self, process: Process) -> bool:
        return self.holders == [[process.pid, process.started]]


def of(store: Store, entry: Entry | None) -> Session | None:
    """One that was recorded in a copy of the store, or is damaged, counts for nothing."""
    if entry is None or not isinstance(fields := entry.get("session"), dict):
        return None
    try:
        session = Session(**{name: fields[name] for name in Session._fields if name in fields})
        holders = [[int(pid), int(started)] for pid, started in session.holders]
        session = session._replace(holders=holders, rung=float(session.rung), idle_at=float(session.idle_at))
        return session if session.store == store.origin() and session.token.isalnum() else None
    except (TypeError, ValueError, AttributeError, OSError):
        return None


def keep(entry: Entry, session: Session) -> None:
    entry["session"] = session._asdict()


def among(store: Store, known: Entries) -> list[tuple[Entry, Session]]:
    return [(entry, session) for entry in known.values() if (session := of(store, entry))]


def with_token(store: Store, known: Entries, token: str) -> tuple[Entry, Session] | None:
    return next((each for each in among(store, known) if each[1].token == token), None)


def is_running(session: Session) -> bool:
    found = ((processes.describe(pid), started) for pid, started in session.holders)
    return all(process and process.started == started for process, started in found)


def is_live(store: Store, entry: Entry | None) -> bool:
    if entry is None or (session := of(store, entry)) is None or session.ended:
        return False
    if session.space != processes.space() or not session.holders:  # its process cannot be seen from here
        return store.clock.time() - entry.last_active < _UNSEEN_FOR
    return is_running(session)


def end(store: Store, entry: Entry, session: Session) -> None:
    keep(entry, session._replace(ended=True, rung=0))
    entry.update(status="offline", updated_at=rfc3339(store.clock.time()))
    entry.arm()


def waiter_lock(store: Store, session: Session) -> lock.Lock:
    """Held by the one process that waits to wake this agent without keys."""
    return store.lock(f"waiter-{session.token}", transient=True)


def has_waiter(store: Store, entry: Entry | None) -> bool:
    """Whether mail wakes this agent with no mailman."""
    session = of(store, entry)
    return bool(session and not (session.ended or session.paused) and lock.is_held(waiter_lock(store, session).path))


class Standing(Enum):
    """What an agent's session means for the mailman."""

    PLAIN = auto()
    KEYLESS = auto()
    """A wake without keys is about to go out, or has just done so."""
    UNANSWERED = auto()
    ENDED = auto()


def standing(store: Store, entry: Entry | None) -> Standing:
    if entry is None or (session := of(store, entry)) is None:
        return Standing.PLAIN
    if not is_live(store, entry):
        return Standing.ENDED
    now = store.clock.time()
    if session.rung and entry.notified:
        return Standing.KEYLESS if now - session.rung < FOR_AN_ANSWER else Standing.UNANSWERED
    starting = session.keyless and not session.paused and now - session.idle_at < FOR_A_WAITER
    return Standing.KEYLESS if not entry.notified and (starting or has_waiter(store, entry)) else Standing.PLAIN
