"""Finding the CLIs that run no hook before their first prompt. Until then they are known by their processes."""

import os

from agentmail import clis
from agentmail.clis.base import Client
from agentmail.identity import evidence, registry, sessions
from agentmail.identity.panes import Panes
from agentmail.store import entries, location
from agentmail.store.store import Store
from agentmail.system import processes

_ONLY_PRINT = frozenset({"--version", "-V", "--help", "-h"})


def name_silent_clients(store: Store) -> None:
    for adapter in clis.every():
        for client in adapter.daemon.clients() if adapter.daemon else ():
            if _uses(store, client) and _ONLY_PRINT.isdisjoint(client.arguments):
                _name(store, adapter.name, client)


def name_own_cli(store: Store) -> None:
    """Name the CLI that has started this process."""
    if cli := evidence.nearest_cli():
        # On macOS the variables of a CLI that sets its title cannot be read. We have inherited them.
        variables = processes.variables(cli.process.pid) or dict(os.environ)
        _name(store, cli.cli, Client(cli.process, cli.arguments, os.path.realpath(os.getcwd()), variables))


def _name(store: Store, cli: str, client: Client) -> None:
    if _has_session(store, client) or _is_nested(client):
        return
    panes = Panes(store)
    origin = evidence.of_client(client, panes)
    session = sessions.new(store, cli, "", origin.folder)
    session = session._replace(
        variable=origin.name,
        pane=origin.address.id if origin.address else "",
        one_off=clis.named(cli).is_one_off(client.process.pid, client.arguments),
    )
    registry.acquire(store, origin, session, panes)


def _uses(store: Store, client: Client) -> bool:
    found = location.of_folder(client.folder)
    if named := client.variables.get("AGENTMAIL_DIR"):
        found = location.named_store(os.path.join(client.folder, named), found)
    return found.root == store.root


def _has_session(store: Store, client: Client) -> bool:
    return any(each.session.is_held_by(client.process) for each in sessions.among(store, entries.load(store)))


def _is_nested(client: Client) -> bool:
    return len(evidence.clis_among([client.process, *processes.ancestors(client.process.pid)])) != 1
