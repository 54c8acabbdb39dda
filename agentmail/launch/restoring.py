"""`restore`: starting agents again, each with its name, its folder, its flags and its conversation."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple

from agentmail import clis
from agentmail.clis import command_line, transcripts
from agentmail.errors import AgentmailError, explain
from agentmail.identity import launches, liveness, registry, sessions
from agentmail.identity.launches import Launched
from agentmail.identity.panes import Panes
from agentmail.identity.sessions import Session
from agentmail.launch import starting, stopping
from agentmail.launch.starting import Died, Start, Started, Starter
from agentmail.store import entries, intake, names
from agentmail.store.store import Store
from agentmail.terminals import opening

_DIES_WITHIN = 5


class Restored(NamedTuple):
    launched: Launched
    started: Started | None = None
    error: str | None = None

    @property
    def line(self) -> str:
        name, cli, folder = self.launched[:3]
        if self.started is None:
            return f"{name} is not restored: {self.error}"
        return f"{name} ({cli} in {folder}) has {conversation_of(self.launched)}, and {self.started.standing}"


def conversation_of(launched: Launched) -> str:
    return "its conversation back" if has_conversation(launched) else "a new conversation"


def has_conversation(launched: Launched) -> bool:
    """A conversation that never had a prompt has no transcript."""
    return bool(launched.conversation) and (not launched.transcript or transcripts.size(launched.transcript) > 0)


def _live_session(store: Store, launched: Launched) -> Session | None:
    entry = entries.load(store).get(names.key(launched.name))
    return sessions.of(store, entry) if liveness.is_live(store, entry) else None


def _runs(store: Store, launched: Launched) -> bool:
    session = _live_session(store, launched)
    return launched.is_running or bool(session and not launches.has_lost_its_terminal(store, launched.name, session))


def obstacle(launched: Launched) -> str | None:
    if os.path.isdir(launched.folder):
        return None
    return f"its folder {launched.folder} has gone; `agentmail spawn` starts it anew, and `agentmail stop` gives it up"


def ended(store: Store) -> list[Launched]:
    return [each for each in launches.of(store) if not _runs(store, each)]


def chosen(store: Store, by: Starter, wanted: list[str]) -> list[Launched]:
    """Return the agents with these names that do not run, or with no names all that ended unasked."""
    if not wanted:
        return [each for each in ended(store) if by.may_manage(each) and not each.was_asked_to_end]
    found = {}
    for name in wanted:
        launched = launches.load(store, name)
        if launched is None:
            raise AgentmailError(f"it is not on record how {name} was started; `agentmail spawn` starts a new agent")
        if not by.may_manage(launched):
            raise AgentmailError(f"an agent can restore only those that it has spawned, and {name} is not one")
        if _runs(store, launched):
            store.warn(f"{launched.name} is running already")
        else:
            found[names.key(name)] = launched
    return list(found.values())


def _wait_for_the_dying(store: Store) -> None:
    """A CLI takes a moment to end after its pane has closed."""
    known, panes = entries.load(store), Panes(store)
    dying = [each for each in launches.of(store) if panes.has_closed(known.get(names.key(each.name)))]
    deadline = store.clock.monotonic() + _DIES_WITHIN
    while any(each.is_running for each in dying) and store.clock.monotonic() < deadline:
        store.clock.wait(threading.Event(), 0.05)


def restore(store: Store, by: Starter, wanted: list[str]) -> Iterator[Restored]:
    """All are started before any is waited for. One that fails stops no other."""
    from agentmail.session import background

    _wait_for_the_dying(store)
    with launches.lock():  # a second run that races this one then finds them running
        if not (agents := chosen(store, by, wanted)):
            return
        opening.check()
        intake.prepare(store)
        attempts = [_Attempt(store, by, each) for each in agents]
    if fault := background.keep_mailman(store):  # it wakes those that owe work
        store.warn(f"cannot start the mailman: {fault}")
    yield from (each.finish() for each in attempts)


class _Attempt:
    def __init__(self, store: Store, by: Starter, launched: Launched) -> None:
        self._store, self._by = store, by
        self._launched = launched if has_conversation(launched) else launched._replace(conversation="", transcript="")
        self._undo = ExitStack()
        self._start: Start | None = None
        self._error: str | None = None
        try:
            self._begin()
        except (AgentmailError, OSError) as error:
            self._give_up(error)

    def _begin(self) -> None:
        store, launched = self._store, self._launched
        if why := obstacle(launched):
            raise AgentmailError(why)
        starting.check_program(launched.cli)
        stopping.interrupt_daemon(store, launched.name, launched.cli, launched.conversation, None)
        if session := _live_session(store, launched):
            registry.release(store, session.token)
        starting.check_name(store, launched.name, self._by, is_new=False)
        if launched.spawned_by is not None:
            starting.check_room()
        words = launched.flags
        if launched.conversation:
            words = command_line.resuming(words, clis.named(launched.cli).launch, launched.conversation)
        self._start = Start(store, self._by, launched, words, self._undo)
        self._start.go(has_a_prompt=False)

    def _give_up(self, error: Exception) -> None:
        self._undo.close()
        self._start, self._error = None, explain(error)

    def finish(self) -> Restored:
        launched = self._launched
        if self._start is None:
            return Restored(launched, error=self._error)
        try:
            state = self._start.wait()
        except Died as error:
            self._give_up(error)
            if not launched.conversation:
                return self.finish()
            self._store.warn(f"{launched.name} gets a new conversation, since with its old one {error}")
            with launches.lock():
                again = _Attempt(self._store, self._by, launched._replace(conversation=""))
            return again.finish()
        attach = self._start.window.how_to_see or None
        return Restored(launched, Started(launched.name, launched.cli, launched.folder, state, attach))
