"""Waking without keys. One waiter for each agent sits beside its CLI, and while it does the mailman types nothing."""

import os
import threading
from contextlib import suppress

from agentmail.agents import enrolment, seats
from agentmail.agents.kind import Kind
from agentmail.errors import AgentmailError, explain
from agentmail.mail import sessions, unread
from agentmail.mail.sessions import Session
from agentmail.mailman.log import Log
from agentmail.store import entries, ignore, names, settings
from agentmail.store.entries import Entry
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.system import process
from agentmail.system.clock import rfc3339
from agentmail.terminals import programs

LOOK_EVERY = 0.1
LOOK_AT_ALL_EVERY = 1.0
FOR_ENROLMENT = 30


def start(kind: Kind, session: Session) -> None:
    """For a CLI that is rung by a command. Its program is named here, since nothing in the store may name one."""
    cli = seats.runner()
    own = cli.arguments[0] if cli and cli.arguments else ""
    program = own if os.path.isabs(own) and programs.name([own]) == kind.name else kind.name
    process.detach(["hook", kind.name, "wait", session.token, program]).returncode = 0  # it is meant to outlive us


def own_token(store: Store, kind: Kind) -> str | None:
    """For a waiter that is itself a hook, and may be ahead of the one that names its agent."""
    if (cli := seats.runner()) is None or not kind.can_ring(cli.arguments):
        return None
    deadline = store.clock.monotonic() + FOR_ENROLMENT
    while store.clock.monotonic() < deadline:
        for _, session in sessions.among(store, entries.load(store)):
            if session.is_held_by(cli.process):
                return session.token
        store.clock.wait(threading.Event(), LOOK_EVERY)
    return None


class Waiter:
    def __init__(self, store: Store, kind: Kind, token: str) -> None:
        self._store, self._kind, self._token = store, kind, token
        self._log = Log(store.root, to_file=True)

    def _own(self) -> tuple[Entry, Session] | None:
        return sessions.with_token(self._store, entries.load(self._store), self._token)

    def _is_on(self) -> bool:
        with suppress(AgentmailError):  # the start hook and `doctor` tell of a bad setting
            return settings.load(self._store).wake == "auto"
        return True

    def serve(self, program: str) -> bool:
        """Wait for as long as the agent lives. True if it is now to be woken by our own exit."""
        if not (own := self._own()) or not self._is_on():
            return False
        lock = sessions.waiter_lock(self._store, own[1])
        if not lock.acquire(patience=0.2):
            return False
        try:
            while own := self._next_wake():
                entry, session = own
                try:
                    if self._kind.ring:
                        self._kind.ring(session, program)
                except (AgentmailError, OSError) as error:
                    self._leave_to_the_mailman(entry, explain(error))
                    continue
                self._log(f"woke {entry.name} without keys")
                if self._kind.ring is None:
                    return True
        finally:
            lock.release()
        return False

    def _next_wake(self) -> tuple[Entry, Session] | None:
        store, never = self._store, threading.Event()
        while (own := self._own()) and self._is_on():
            entry, session = own
            if not sessions.is_live(store, entry):
                enrolment.sweep(store)
                break
            box = Mailbox.of(store, entry.name)
            if self._is_idle(entry, session) and unread.survey(box).wakes and (claimed := self._claim(entry)):
                return claimed
            for _ in range(round(LOOK_AT_ALL_EVERY / LOOK_EVERY)):
                store.clock.wait(never, LOOK_EVERY)
                if box.files():
                    break
        return None

    def _is_idle(self, entry: Entry, session: Session) -> bool:
        if entry.notified or session.paused or not Mailbox.of(self._store, entry.name).files():
            return False
        if names.key(entry.name) in ignore.ignored(self._store):
            return False
        now = self._store.clock.time()
        settled = now - session.idle_at > LOOK_AT_ALL_EVERY  # or the transcript may still end as the last turn did
        interrupted = entry.status == "work" and settled and self._kind.was_interrupted(session, now)
        return entry.status == "ready" or interrupted

    def _claim(self, seen: Entry) -> tuple[Entry, Session] | None:
        """Record the wake before it goes out, so that the mailman cannot add its own."""
        now = self._store.clock.time()
        with entries.editing(self._store) as known:
            own = sessions.with_token(self._store, known, self._token)
            if own is None or own[0].arming != seen.arming or own[0].notified:
                return None
            own[0].update(status="ready", notified_at=rfc3339(now))
            sessions.keep(own[0], own[1]._replace(rung=now))
        return own

    def _leave_to_the_mailman(self, entry: Entry, why: str) -> None:
        self._log(f"could not wake {entry.name} without keys: {why}")
        with entries.editing(self._store) as known:
            if own := sessions.with_token(self._store, known, self._token):
                own[0].arm()
                sessions.keep(own[0], own[1]._replace(rung=0, paused=why))
