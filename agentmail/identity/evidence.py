"""What a process can find out about who it is. Each piece is gathered once, when it is first asked for."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

from agentmail import clis, terminals, text
from agentmail.clis.base import Adapter, Client, Daemon
from agentmail.clis.events import Event
from agentmail.identity import backups
from agentmail.identity.backups import Backup
from agentmail.identity.panes import Panes
from agentmail.identity.sessions import Session
from agentmail.system import processes
from agentmail.system.processes import Process
from agentmail.terminals import programs
from agentmail.terminals.base import Address, Unreachable


class Program(NamedTuple):
    process: Process
    arguments: list[str]
    cli: str
    """The name of the agent CLI that it is, if it is one."""

    @property
    def daemon(self) -> Daemon | None:
        """Its adapter's account of it, if it is a daemon that several terminals share."""
        daemon = clis.named(self.cli).daemon if self.cli else None
        return daemon if daemon and daemon.is_one(self.arguments) else None


class Origin(NamedTuple):
    """Where an agent runs, and what it was told to call itself."""

    name: str = ""
    address: Address | None = None
    folder: str = ""
    holders: tuple[Process, ...] = ()
    """Its CLI's process; or each that it may be."""
    nested: bool = False
    """Another agent started it, in that agent's own pane."""
    doubt: str = ""
    """Why a command from here may take no name at all."""


def named_in(environment: Mapping[str, str]) -> str:
    return text.from_system(environment.get("AGENTMAIL_NAME", "")).strip()


def describe(process: Process) -> Program:
    arguments = processes.arguments(process.pid)
    return Program(process, arguments, clis.name_of(arguments))


def clis_among(line: Iterable[Process]) -> list[Program]:
    """Return the agent CLIs in a line of ancestors, nearest first. One that its launchers started counts once."""
    found: list[Program] = []
    child = None
    for program in map(describe, line):
        if not program.cli or program.process.pid == 1:  # a sandbox's first process is its own helper
            continue
        is_parent = child == (program.cli, program.process.pid)
        child = (program.cli, program.process.parent)
        if is_parent and programs.plain(program.arguments[0]) in ("node", "bun"):
            continue
        found.append(program)
        if program.daemon:
            break
    return found


@lru_cache(maxsize=1)
def _ancestry(_pid: int) -> tuple[list[Process], list[Program]]:
    ancestors = list(processes.ancestors())
    return ancestors, clis_among(ancestors)


def nearest_cli() -> Program | None:
    return next(iter(_ancestry(os.getpid())[1]), None)


def _up_to_the_cli() -> list[Process]:
    line = _ancestry(os.getpid())[0]
    cli = nearest_cli()
    return line[: line.index(cli.process) + 1] if cli else line


def _conversations(given: str | None) -> list[str]:
    """Return the ids that may be of our conversation. They count where ancestors do not: in a sandbox, or a daemon."""
    cli = nearest_cli()
    if cli and not cli.daemon:
        return []
    adapters = [clis.named(cli.cli)] if cli else clis.every()
    found = [os.environ.get(name) for each in adapters for name in each.signs.conversation_variables]
    return [each for each in (given, *found) if each]


def backup_above(conversation: str | None = None) -> Backup | None:
    """Return the backup of the session that this process runs under, whichever store that is in."""
    listed = backups.listing()
    if not listed:
        return None
    by_process = {(each.pid, each.started): each for each in listed}
    found = [by_process.get((str(each.pid), str(each.started))) for each in _up_to_the_cli()]
    found += [each for wanted in _conversations(conversation) for each in listed if each.is_of_conversation(wanted)]
    return next((each.load() for each in found if each), None)


def parent_cli() -> str:
    """Return the CLI that started this process, as it does an MCP server, past a shell and a launcher."""
    cli = nearest_cli()
    return cli.cli if cli and cli.process in _ancestry(os.getpid())[0][:3] else ""


def hook_runner(hook: int | None = None) -> Program | None:
    """Return what ran this hook, or the one with that pid, past the shell and the launchers between."""
    for program in map(describe, processes.ancestors(hook)):
        carries_us = not program.cli and "hook" in program.arguments
        if programs.name(program.arguments) not in programs.SHELLS and not carries_us:
            return program
    return None


def is_run_by(adapter: Adapter, runner: Program | None) -> bool:
    """Tell whether this CLI ran the hook. Other products load a CLI's settings, and drop what its hooks answer."""
    if runner is None or not runner.arguments:
        return adapter.signs.hook_variable in os.environ
    if runner.cli:
        return runner.cli == adapter.name
    if adapter.name in programs.plain(programs.carried(runner.arguments)[0]):  # as a packager may have renamed it
        return True
    variable = adapter.signs.hook_variable
    return variable in os.environ and variable not in processes.variables(runner.process.pid)


def _has_mark(environment: Mapping[str, str]) -> bool:
    return any(adapter.signs.mark in environment for adapter in clis.every())


def pane_of(pid: int, claimed: Address | None, panes: Panes) -> Address | None:
    """Return the pane that a process claims, unless its controlling terminal is another one.

    An editor that was started in a pane passes the pane's variables on to its own terminals.
    """
    device = processes.terminal(pid) if claimed else None
    if claimed and device is not None:
        with suppress(Unreachable, OSError):
            pane = panes.at(claimed)
            if pane and pane.tty and getattr(os.stat(pane.tty), "st_rdev", device) != device:
                return None
    return claimed


def of_client(client: Client, panes: Panes) -> Origin:
    address = pane_of(client.process.pid, terminals.detect(client.variables), panes)
    return Origin(named_in(client.variables), address, client.folder, (client.process,))


class Evidence:
    """The evidence that a command has."""

    def __init__(self, panes: Panes, sessions: list[Session], conversation: str | None = None) -> None:
        """`conversation` is the CLI's id for it, where one comes with a request."""
        self._panes = panes
        self._conversation = conversation
        self.sessions = sessions
        self.name = named_in(os.environ)
        self.claimed_address = terminals.own_address()
        self.folder = ""

    @cached_property
    def space(self) -> str:
        return processes.space()

    @cached_property
    def cli(self) -> Program | None:
        return nearest_cli()

    @cached_property
    def ancestors(self) -> list[Process]:
        return _up_to_the_cli()

    @cached_property
    def conversations(self) -> list[str]:
        return _conversations(self._conversation)

    @cached_property
    def backup(self) -> Backup | None:
        return backup_above(self._conversation)

    @cached_property
    def is_an_agents(self) -> bool:
        """Whether an agent CLI says that it runs us."""
        return bool(self._conversation) or _has_mark(os.environ)

    @cached_property
    def marked_by(self) -> list[Adapter]:
        return [each for each in clis.every() if each.signs.mark in os.environ]

    @cached_property
    def cli_name(self) -> str:
        """The AGENTMAIL_NAME that our CLI itself has."""
        return named_in(processes.variables(self.cli.process.pid)) if self.cli else self.name

    @cached_property
    def address(self) -> Address | None:
        """The pane that we really run in. A CLI may give its commands a terminal of their own, so its own counts."""
        if not self.is_an_agents:
            return pane_of(os.getpid(), self.claimed_address, self._panes)
        return pane_of(self.cli.process.pid, self.claimed_address, self._panes) if self.cli else self.claimed_address

    @cached_property
    def inherited(self) -> Origin | None:
        """The name and pane of the daemon that we run under, or of the agent that started our CLI."""
        giver = self.cli.process if self.cli and self.cli.daemon else self._outer_agent()
        if giver is None:
            return None
        environment = processes.variables(giver.pid)
        address = self.claimed_address
        if address and terminals.backend(address.server.kind).variables:
            address = terminals.detect(environment)
        return Origin(named_in(environment), address)

    def _outer_agent(self) -> Process | None:
        if self.cli is None:
            return None
        above = list(processes.ancestors(self.cli.process.pid))
        agents = []
        if _has_mark(processes.variables(self.cli.process.pid)):
            agents = [each.process for each in clis_among([self.cli.process, *above])]
        for process in above:
            if process in agents or any(session.is_held_by(process) for session in self.sessions):
                return process
        return None

    @cached_property
    def clients(self) -> list[Origin]:
        """Under a daemon, each terminal that we may belong to."""
        daemon = self.cli.daemon if self.cli else None
        return [of_client(each, self._panes) for each in self._clients_of(daemon)] if daemon else []

    def _clients_of(self, daemon: Daemon) -> list[Client]:
        here = os.path.join(os.path.realpath(os.getcwd()), "")
        return [each for each in daemon.clients() if here.startswith(os.path.join(each.folder, ""))]

    @cached_property
    def unseen_daemon(self) -> Daemon | None:
        """A daemon that may be above us, where a sandbox hides our ancestors."""
        marked = [each.daemon for each in self.marked_by]
        return next((daemon for daemon in marked if daemon and daemon.may_run()), None)


class HookEvidence(Evidence):
    """The evidence that a hook has. Its CLI is whatever ran it, and the event adds clues."""

    def __init__(self, panes: Panes, sessions: list[Session], event: Event, now: float) -> None:
        super().__init__(panes, sessions, event.conversation)
        self.folder = os.path.realpath(event.folder or os.getcwd())
        self._event = event._replace(folder=self.folder)
        self._now = now

    @cached_property
    def cli(self) -> Program | None:
        return hook_runner()

    def _clients_of(self, daemon: Daemon) -> list[Client]:
        others = [each for each in self.sessions if each.id not in ("", self._event.conversation)]
        return daemon.clients_of(
            self._event, self._now, lambda client: any(each.is_held_by(client.process) for each in others)
        )
