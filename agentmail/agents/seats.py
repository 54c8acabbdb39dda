"""Where the CLI that ran a hook sits: its process, its pane and the name that it was given."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from agentmail import terminals
from agentmail.mail import identity, lineage, sessions
from agentmail.mail.lineage import Cli, Client
from agentmail.store.entries import Entries
from agentmail.store.store import Store
from agentmail.system import processes
from agentmail.system.processes import Process
from agentmail.terminals import programs, tmux
from agentmail.terminals.pane import Address, Unreachable

_TYPED_WITHIN = 20
_THREAD_WITHIN = 5


class Seat(NamedTuple):
    holders: list[Process]
    """Its process; or each that it may be."""
    folder: str
    name: str = ""
    address: Address | None = None
    nested: bool = False


def runner() -> Cli | None:
    """What ran this hook, past the shell and the launchers between."""
    for cli in map(lineage.describe, processes.ancestors()):
        carries_us = cli.name not in programs.AGENTS and "hook" in cli.arguments
        if cli.name not in programs.SHELLS and not carries_us:
            return cli
    return None


def of_client(client: Client) -> Seat:
    variables = client.variables
    return Seat([client.cli.process], client.folder, identity.named_in(variables), tmux.own_address(variables))


def find(store: Store, known: Entries, cli: Cli | None, folder: str, thread: str, prompt: str) -> Seat:
    if cli and cli.is_shared:
        clients = _clients(store, known, folder, thread, prompt)
        return of_client(clients[0]) if len(clients) == 1 else Seat([each.cli.process for each in clients], folder)
    seat = Seat([cli.process] if cli else [], folder, identity.named_in(os.environ), terminals.own_address())
    if outer := _outer(store, known, cli):
        theirs = processes.variables(outer.pid)
        if lineage.is_shared_with(seat.address, theirs):
            name = "" if seat.name == identity.named_in(theirs) else seat.name
            return seat._replace(name=name, address=None, nested=True)
    return seat


def _outer(store: Store, known: Entries, cli: Cli | None) -> Process | None:
    """The agent that started this one."""
    if cli is None:
        return None
    above, held = list(processes.ancestors(cli.process.pid)), sessions.among(store, known)
    inherits = not processes.variables(cli.process.pid).keys().isdisjoint(lineage.MARKS)
    others = [each.process for each in lineage.agents([cli.process, *above])] if inherits else []
    return next((each for each in above if each in others or any(s.is_held_by(each) for _, s in held)), None)


def _clients(store: Store, known: Entries, folder: str, thread: str, prompt: str) -> list[Client]:
    """The Codex terminals that this thread may be in. The daemon does not say, so each clue narrows them down."""
    now = store.clock.time()
    busy = [session for _, session in sessions.among(store, known) if session.id not in ("", thread)]
    clues: list[Callable[[Client], object]] = [
        lambda client: client.folder == folder or "--worktree" in client.cli.arguments,
        lambda client: thread in client.cli.arguments,
        lambda client: now - (processes.last_input(client.cli.process.pid) or 0) < _TYPED_WITHIN,
        lambda client: not any(session.is_held_by(client.cli.process) for session in busy),
        lambda client: _shows(client, prompt),
        lambda client: 0 <= _began(thread) - processes.born(client.cli.process) < _THREAD_WITHIN,
    ]
    clients = lineage.codex_clients()
    if not any(map(clues[0], clients)):  # an editor's thread, or one that was moved: only its prompt can tell
        return [client for client in clients if _shows(client, prompt)]
    for clue in clues:
        if len(clients) > 1:
            clients = list(filter(clue, clients)) or clients
    return clients


def _shows(client: Client, prompt: str) -> bool:
    from agentmail.mailman import cells

    with suppress(Unreachable):
        if (address := tmux.own_address(client.variables)) and prompt.strip():
            rows = cells.parse(terminals.connect(address.server).look(address).rows, 0)
            return "›" + "".join(prompt.split())[:200] in "".join("".join(row.text for row in rows).split())
    return False


def _began(thread: str) -> float:
    """A thread's id is a UUID of version 7, which starts with the time."""
    with suppress(ValueError):
        return int(thread.replace("-", "")[:12], 16) / 1000
    return 0
