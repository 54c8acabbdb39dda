"""Starting the processes that a session needs beside it. None is waited for."""

import os
from contextlib import suppress

from agentmail import clis
from agentmail.clis.base import Adapter
from agentmail.errors import AgentmailError, explain
from agentmail.identity import evidence, sessions
from agentmail.identity.sessions import Session
from agentmail.store import background, location, mailman_lock
from agentmail.store.store import Store
from agentmail.system import lock


def _start(store: Store, *words: str) -> None:
    child = background.start(store.location, ["hook", *words])
    child.returncode = 0  # it is meant to outlive us


def keep_mailman(store: Store) -> str | None:
    """Start a mailman, unless one of this release or a later one runs. Return what is known to stand in its way."""
    is_running = mailman_lock.is_taken(store)
    if is_running and not mailman_lock.is_outdated(store):
        return None
    from agentmail.remote import hosts, relay_settings
    from agentmail.store import settings

    try:
        settings.load(store)
        if location.is_committed(store.location):
            return f"{store.root} is committed to git; run `agentmail doctor`"
        relay = relay_settings.load(store)
        would_cut_the_relay = is_running and hosts.is_relaying(store) and not relay
        if not would_cut_the_relay:
            _start(store, "mailman")
    except (AgentmailError, OSError) as error:
        return explain(error)
    return None


def note_mcp_start(store: Store) -> None:
    """Start a mailman for a CLI that runs no hook before its first prompt, but does start our MCP server."""
    parent = evidence.parent_cli()
    adapter = clis.named(parent) if parent else None
    with suppress(AgentmailError, OSError):
        if adapter and (adapter.daemon or adapter.signs.starts_at_first_prompt) and store.is_local() and store.exists():
            if adapter.signs.starts_at_first_prompt:
                from agentmail.identity import discovery

                discovery.name_own_cli(store)
            keep_mailman(store)


def keep_companion(store: Store, adapter: Adapter, session: Session) -> None:
    """Start one unless it runs. The program that wakes its CLI is named here, and never by the store."""
    if not session.holders or lock.is_held(sessions.process_lock(store, session.token).path):
        return
    runner = evidence.hook_runner()
    own = runner.arguments[0] if runner and runner.arguments else ""
    program = own if os.path.isabs(own) and clis.name_of([own]) == adapter.name else adapter.name
    _start(store, adapter.name, "companion", session.token, str(runner.process.pid if runner else 0), program)
