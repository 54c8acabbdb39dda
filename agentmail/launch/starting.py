"""Starting one agent in a window of its own, and waiting until it can be reached. `spawn` and `restore` share this."""

import os
import re
import shlex
import shutil
import threading
import zlib
from contextlib import ExitStack, suppress
from typing import NamedTuple

from agentmail import clis, terminals
from agentmail.errors import AgentmailError
from agentmail.identity import evidence, launches, liveness, person, registry, sessions
from agentmail.identity.caller import Caller, identify, own_session
from agentmail.identity.launches import Launched
from agentmail.identity.panes import Panes, other_store, recorded
from agentmail.mail import presence
from agentmail.store import entries, ignore, names, user_config
from agentmail.store.entries import Entry
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.system import files, process, processes
from agentmail.terminals import opening
from agentmail.terminals.base import Address, Unreachable
from agentmail.wake import record

READY, AT_A_DIALOG, STARTING = "ready", "dialog", "starting"
PATIENCE = 45
_LOOK_EVERY = 0.15
_AFTER_ITS_FIRST_HOOK = 2.0
"""Seconds in which a CLI that shows no input may yet fail, as when its conversation has gone."""
_PASSED_ON = ("AGENTMAIL_NAME", "AGENTMAIL_DIR", *clis.OTHER_MARKS)


class Died(AgentmailError):
    """The CLI has ended before it could be reached."""


class Starter(NamedTuple):
    """Who starts or stops agents."""

    agent: str | None
    """The key of its name, or None for the person or a script."""
    address: Address | None

    def may_manage(self, launched: Launched | None) -> bool:
        return self.agent is None or bool(launched and launched.spawned_by == self.agent)


def starter(store: Store) -> Starter:
    if not person.is_under_an_agent(store):
        return Starter(None, terminals.own_address())
    panes = Panes(store)
    caller = own_session(store, panes) or identify(store, panes)
    return Starter(caller.key, caller.address)


def check_program(cli: str) -> str:
    """Return the file of a CLI. An empty or relative entry of PATH would let a repository supply it."""
    if cli not in clis.MODULES:
        raise AgentmailError(f"{cli[:40]!r} is not a CLI that can be started; they are {', '.join(clis.MODULES)}")
    folders = [each for each in os.get_exec_path(_variables()) if os.path.isabs(each)]
    found = (shutil.which(os.path.join(each, cli + ending)) for each in folders for ending in ("", ".exe", ".cmd"))
    if program := next(filter(None, found), None):
        return program
    raise AgentmailError(f"{cli} is not on PATH; install it, or choose another with --cli")


def check_room() -> None:
    """The caller holds the lock on the launches."""
    most = user_config.max_agents()
    if launches.count_spawned() >= most:
        raise AgentmailError(
            f"{most} spawned agents run already; `agentmail stop` one, or raise max_agents in {user_config.file()}"
        )


def check_name(store: Store, name: str, by: Starter, *, is_new: bool = True) -> None:
    """Raise if it is taken. An agent that comes back may have left a window of its name, with only a shell in it."""
    key, panes = names.key(name), Panes(store)
    if key in ignore.ignored(store):
        raise AgentmailError(f"{name} is listed in .agentmailignore; choose another name")
    holder = panes.holder(entries.load(store).get(key), None)
    if liveness.has_reader(store, key):
        holder = "a reader that is waiting for its mail"
    if (earlier := launches.load(store, name)) and earlier.is_running:
        holder = holder or f"a {earlier.cli} in {earlier.folder}"
    with suppress(Unreachable):
        for pane in panes.live_on(by.address.server if by.address else terminals.own_server()):
            if is_new and names.key(pane.name) == key and not pane.automatic and not other_store(store, pane):
                holder = holder or f"pane {pane.address.id}"
    if holder:
        raise registry.NameTaken(name, holder)


def _variables() -> dict[str, str]:
    """Return the environment for a new agent. Under an agent that is its CLI's, since its shell has many additions."""
    cli = evidence.nearest_cli()
    own = (processes.variables(cli.process.pid) if cli else None) or process.environment()
    signs = [each.signs for each in clis.every()]
    marks = {name for each in signs for name in (each.mark, each.hook_variable, *each.conversation_variables)}
    marks |= {name for each in signs for name in each.other_variables}
    return {name: value for name, value in own.items() if name not in marks and name not in _PASSED_ON}


def _team_name(store: Store) -> str:
    """Return a name for a terminal's session that tells the repository, and that no other has."""
    project = re.sub(r"[^A-Za-z0-9_]+", "-", os.path.basename(os.path.dirname(store.root)))[:30]
    return f"agentmail-{project}-{zlib.crc32(os.fsencode(store.root)) & 0xFFFF:04x}"


class Start:
    """A window that waits for `go`. `undo` learns how to take back each step."""

    def __init__(self, store: Store, by: Starter, launched: Launched, words: list[str], undo: ExitStack) -> None:
        self._store, self._launched, self._undo = store, launched, undo
        variables = _variables() | ({"AGENTMAIL_DIR": store.root} if store.location.chosen else {})
        program = opening.Program([check_program(launched.cli), *words], launched.folder, variables)
        self._remember(Mailbox.of(store, launched.name))
        self.window = opening.open_window(launched.name, program, by.address, _team_name(store))
        undo.callback(self.window.close)
        caller = Caller(launched.name, self.window.address, "binding")
        if caller.address:
            registry.start_in(store, caller, None, Panes(store), by_this_process=False)
        presence.join(store, caller)

    def _remember(self, box: Mailbox) -> None:
        store, name = self._store, self._launched.name
        entry, launched = entries.load(store).get(box.key), launches.load(store, name)
        had_a_mailbox = os.path.isdir(box.folder)

        def put_back() -> None:
            with entries.editing(store) as known:
                known.pop(box.key, None)
                known.update({box.key: entry} if entry else {})
            if launched:
                launches.save(store, launched)
            else:
                launches.remove(store, name)
            if not had_a_mailbox:
                files.remove_if_empty(box.folder)

        self._undo.callback(put_back)

    def go(self, *, has_a_prompt: bool) -> None:
        store = self._store
        if has_a_prompt:
            with entries.editing(store) as known:
                name = self._launched.name
                record.note_prompted(known.setdefault(names.key(name), Entry(recipient=name)), store.clock.time())
        launched = self._launched._replace(space=processes.space(), process=None, was_asked_to_end=False)
        first = processes.describe(self.window.go())
        launches.save(store, launched._replace(launcher=first and (first.pid, first.started)))

    def wait(self) -> str:
        """Return its state, or raise Died."""
        clock, name = self._store.clock, self._launched.name
        deadline, enrolled_at = clock.monotonic() + PATIENCE, float("inf")
        clock.wait(threading.Event(), 2 * _LOOK_EVERY)  # no CLI is up sooner, and a look would slow its start
        while (state := self._state(enrolled_at)) == STARTING and clock.monotonic() < deadline:
            entry = entries.load(self._store).get(names.key(name))
            session = sessions.of(self._store, entry)
            if session and session.id and liveness.is_live(self._store, entry):
                enrolled_at = min(enrolled_at, clock.monotonic())
            clock.wait(threading.Event(), _LOOK_EVERY)
        self.window.let_go()
        return state

    def _state(self, enrolled_at: float) -> str:
        from agentmail.clis import profile
        from agentmail.wake import screen

        store, launched = self._store, self._launched
        if (words := self.window.last_words()) is not None:
            raise Died(f"{launched.cli} ended as soon as it had started: {words}")
        address = recorded(store, entries.load(store).get(names.key(launched.name)))
        reading = screen.Reading(screen.Verdict.HOLD)
        with suppress(Unreachable):
            reading = screen.read(terminals.connect(address.server).look(address)) if address else reading
        if reading.reason == profile.DIALOG:
            return AT_A_DIALOG
        since_its_hook = store.clock.monotonic() - enrolled_at
        has_an_input = bool(reading.agent) and reading.reason != screen.UNKNOWN_SCREEN
        if has_an_input and (since_its_hook >= 0 or reading.reason != profile.STARTING):
            return READY
        return READY if since_its_hook >= _AFTER_ITS_FIRST_HOOK else STARTING


class Started(NamedTuple):
    name: str
    cli: str
    folder: str
    state: str
    """`ready`, `dialog` or `starting`."""
    attach: str | None = None
    """The command that shows its window, if that is not in the caller's own session."""

    @property
    def standing(self) -> str:
        """Say where it stands, in words that follow its name."""
        look = f"`agentmail screen {shlex.quote(self.name)}` shows"
        return {
            READY: "is ready",
            AT_A_DIALOG: f"waits at a dialog for the person, which {look}",
            STARTING: f"has not reached its prompt in {PATIENCE} s; {look} where it is",
        }[self.state]
