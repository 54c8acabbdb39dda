"""`stop`: ending agents so that their conversations can be resumed."""

import shlex
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import NamedTuple

from agentmail import clis
from agentmail.clis.base import Daemon
from agentmail.errors import AgentmailError, TimedOut, explain
from agentmail.identity import evidence, launches, liveness, registry, sessions
from agentmail.identity.launches import Launched
from agentmail.identity.sessions import Session
from agentmail.launch.starting import Starter
from agentmail.mail import task_text
from agentmail.store import entries, names, tasks
from agentmail.store.store import Store
from agentmail.system import processes
from agentmail.team.open_tasks import Debts
from agentmail.team.snapshot import Snapshot
from agentmail.wake import record
from agentmail.wake.turn import IN_A_TURN

_LOOK_EVERY = 0.2
_AT_REST_FOR = 5
"""Seconds of an idle screen that show a turn to be over, although no hook has said so, as after an early Esc."""
_TO_SAVE_ITSELF = 5


class Stopped(NamedTuple):
    name: str
    was_running: bool
    open_tasks: list[str]

    @property
    def line(self) -> str:
        ended = "is stopped" if self.was_running else "had ended already, and comes back only by its name"
        ids = task_text.first_ids(self.open_tasks)
        move = f"`agentmail assign --from {shlex.quote(self.name)} NAME` moves them"
        return f"{self.name} {ended}" + (f". Its tasks stay open: {ids}; {move}" if ids else "")


class Running(NamedTuple):
    name: str
    launched: Launched | None
    session: Session | None
    """Its session, if that lives."""
    process: tuple[int, int] | None


def _find(store: Store, name: str) -> Running:
    """The store cannot name a process to be ended unless that is the CLI which it is said to be."""
    entry, launched = entries.load(store).get(names.key(name)), launches.load(store, name)
    session = sessions.of(store, entry) if liveness.is_live(store, entry) else None
    name = entry.name if entry else name
    if session is None:
        if launched is None:
            raise AgentmailError(f"no agent CLI is known by the name {name}, so none is stopped; see `agentmail top`")
        return Running(name, launched, None, (launched.process or launched.launcher) if launched.is_running else None)
    if launches.has_lost_its_terminal(store, name, session):
        return Running(name, launched, session, None)
    if session.is_placed and session.space == processes.space():
        pid, started = session.holders[0]
        is_on_record = launched is not None and launched.process == (pid, started)
        if is_on_record or clis.name_of(processes.arguments(pid)) == session.cli:
            return Running(name, launched if is_on_record else None, session, (pid, started))
    raise AgentmailError(f"the process of {name} cannot be told from here; end it in its own terminal")


def chosen(store: Store, by: Starter, wanted: list[str] | None) -> list[Running]:
    """With None, return all that run and that the caller may stop."""
    if wanted is not None:
        found = {names.key(name): _find(store, name) for name in wanted}
        if others := [each.name for each in found.values() if not by.may_manage(each.launched)]:
            raise AgentmailError(f"an agent can stop only those that it has spawned, and {others[0]} is not one")
        return list(found.values())
    live = [each.name for each in entries.load(store).values() if liveness.is_live(store, each)]
    agents = []
    for name in {names.key(each): each for each in [*(each.name for each in launches.of(store)), *live]}.values():
        try:
            agents.append(_find(store, name))
        except AgentmailError as error:
            if by.agent is None:
                store.warn(str(error))
    return [each for each in agents if _may_run(store, each) and by.may_manage(each.launched)]


def _may_run(store: Store, agent: Running) -> bool:
    """A terminal that was lost in the middle of a turn may have left that turn to a daemon."""
    if agent.process or agent.session:
        return True
    was_in_a_turn = record.turn_of(entries.load(store).get(names.key(agent.name))).phase in IN_A_TURN
    launched = agent.launched
    return bool(was_in_a_turn and launched and not launched.was_asked_to_end and _daemon_of(launched.cli))


def stop(
    store: Store, agents: list[Running], *, now: bool, timeout: float | None, tell: Callable[[str], None]
) -> Iterator[Stopped]:
    """Yield each agent as it ends. Until then nothing wakes it, and no mail keeps its turn going."""
    clock = store.clock
    deadline = clock.monotonic() + (float("inf") if timeout is None else timeout)
    turns = _Turns(store, tell)
    with ExitStack() as locks:
        for session in filter(None, (each.session for each in agents)):
            lock = sessions.stopping_lock(store, session.token)
            lock.acquire(patience=0.2)  # if another `stop` has it, that does as well
            locks.callback(lock.release)
        while agents:
            team = Snapshot(store)
            ready = [each for each in agents if now or turns.is_over(team, each)]
            agents = [each for each in agents if each not in ready]
            yield from _end(store, ready)
            if agents and clock.monotonic() >= deadline:
                working = ", ".join(each.name for each in agents)
                raise TimedOut(f"timed out after {timeout:g} s with {working} still at work; --now ends a turn")
            if agents:
                clock.wait(threading.Event(), _LOOK_EVERY)


class _Turns:
    def __init__(self, store: Store, tell: Callable[[str], None]) -> None:
        self._store, self._tell = store, tell
        self._told: set[str] = set()
        self._at_rest_since: dict[str, float] = {}

    def is_over(self, team: Snapshot, agent: Running) -> bool:
        key, now = names.key(agent.name), self._store.clock.monotonic()
        entry, found = team.roster.entries.get(key), team.of(agent.name)
        is_at_work = found.state == "busy" or bool(entry and entry.status == "work")
        is_there = processes.is_running(*agent.process) if agent.process else agent.session is not None
        if not (is_at_work and is_there):
            return True
        if key not in team.seen or team.seen[key].state != "idle":
            self._at_rest_since.pop(key, None)
        elif now - self._at_rest_since.setdefault(key, now) >= _AT_REST_FOR:
            return True
        cause = f", which is at {found.detail}" if found.state == "blocked" else ""
        if (line := f"waiting for the turn of {agent.name}{cause}; --now ends it at once") not in self._told:
            self._told.add(line)
            self._tell(line)
        return False


def _end(store: Store, agents: list[Running]) -> Iterator[Stopped]:
    for each in agents:
        if launched := each.launched and launches.load(store, each.name):
            launches.save(store, launched._replace(was_asked_to_end=True))
        if each.session:
            interrupt_daemon(store, each.name, each.session.cli, each.session.id, each.process)
        elif each.launched:
            interrupt_daemon(store, each.name, each.launched.cli, each.launched.conversation, each.process)
    launchers = [each.process for each in agents if each.process and not each.session]
    below = [child for pid, _ in launchers for child in _clis_below(pid)]
    processes.end([*below, *(each.process for each in agents if each.process)], _TO_SAVE_ITSELF)
    debts = Debts(store, tasks.still_open(store) if agents else [])
    for each in agents:
        if each.session:
            registry.release(store, each.session.token)
        still_open = [task["id"] for task in debts.tasks[names.key(each.name)]]
        yield Stopped(each.name, bool(each.process or each.session), still_open)


def _clis_below(launcher: int) -> list[tuple[int, int]]:
    """Return the CLI that a launcher has started, which is all that is known of one before its first hook."""
    below = map(evidence.describe, processes.descendants(launcher))
    return [(each.process.pid, each.process.started) for each in below if each.cli and not each.daemon]


def _daemon_of(cli: str) -> Daemon | None:
    return clis.named(cli).daemon if cli in clis.MODULES else None


def interrupt_daemon(store: Store, name: str, cli: str, conversation: str, process: tuple[int, int] | None) -> None:
    """A daemon would finish the turn with no terminal."""
    if conversation and (daemon := _daemon_of(cli)):
        try:
            daemon.interrupt(conversation, processes.variables(process[0]) if process else {})
        except (AgentmailError, OSError) as error:
            store.warn(f"the turn of {name} may go on in its daemon: {explain(error)}")
