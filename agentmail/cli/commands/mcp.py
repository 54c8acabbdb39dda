"""`agentmail mcp`."""

import os

from agentmail import clis
from agentmail.cli import output
from agentmail.errors import AgentmailError, explain
from agentmail.identity import evidence
from agentmail.mcp.server import Server
from agentmail.store.store import Store
from agentmail.system import interrupts


def run_mcp(if_store: bool = False) -> None:
    """Serve the mail tools over MCP, on stdio.

    Examples:
      agentmail mcp
      agentmail mcp --if-store
    """
    store = output.store()
    if not os.path.isdir(store.root):
        _remake(store)
    if os.path.isdir(store.root):
        from agentmail.session import background

        background.note_mcp_start(store)
    interrupts.hear_during_reads()
    Server(store, needs_a_store=if_store).serve()


def _remake(store: Store) -> None:
    """Make a deleted store again for our CLI's sandbox, which cannot do that itself. We run outside it."""
    parent = evidence.parent_cli()
    possible = [clis.named(parent)] if parent else clis.every()
    sandboxed = [adapter for adapter in possible if adapter.read_only_advice]
    if not sandboxed:
        return
    from agentmail.setup import install

    try:
        install.remake_store(store, sandboxed)
    except (AgentmailError, OSError) as error:
        store.warn(f"the store could not be made again: {explain(error)}")
