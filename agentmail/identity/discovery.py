"""Finding the CLIs that run no hook before their first prompt. Until then they are known by their processes."""

import os

from agentmail import clis
from agentmail.clis.base import Adapter, Client
from agentmail.identity import evidence, registry, sessions
from agentmail.identity.panes import Panes
from agentmail.store import entries, location
from agentmail.store.store import Store
from agentmail.system import processes
from agentmail.wake import record

_TYPED_WITHIN = 12  # a terminal's time of last input moves in steps of 8 s


def name_silent_clients(store: Store) -> None:
    for adapter in clis.every():
        for client in adapter.daemon.clients() if adapter.daemon else ():
            if _uses(store, client) and not _has_session(store, client) and not _is_nested(client):
                panes = Panes(store)
                origin = evidence.of_client(client, panes)
                session = sessions.new(store, adapter.name, "", origin.folder)
                session = session._replace(variable=origin.name, pane=origin.address.id if origin.address else "")
                registry.acquire(store, origin, session, panes)


def note_new_conversation(store: Store, adapter: Adapter) -> None:
    """Record that one of this CLI's terminals has opened a conversation, and that no hook has said which.

    A wake without keys could reach the conversation that it has left, so each that it may be is typed to instead.
    """
    now = store.clock.time()
    with entries.editing(store) as known:
        for entry, session in sessions.among(store, known):
            if session.cli == adapter.name and session.keyless and session.is_placed:
                last_key = processes.last_input(session.holders[0][0])
                if last_key and now - last_key < _TYPED_WITHIN and entry.status != "work":
                    record.need_keys(entry, "it may have opened a new conversation")


def _uses(store: Store, client: Client) -> bool:
    found = location.of_folder(client.folder)
    if named := client.variables.get("AGENTMAIL_DIR"):
        found = location.named_store(os.path.join(client.folder, named), found)
    return found.root == store.root


def _has_session(store: Store, client: Client) -> bool:
    return any(each.session.is_held_by(client.process) for each in sessions.among(store, entries.load(store)))


def _is_nested(client: Client) -> bool:
    return len(evidence.clis_among([client.process, *processes.ancestors(client.process.pid)])) != 1
