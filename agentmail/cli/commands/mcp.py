"""`agentmail mcp`."""

import os

from agentmail import __version__
from agentmail.cli import output
from agentmail.errors import AgentmailError, explain


def run() -> None:
    """Serve the mail tools over MCP, on stdio.

    Examples:
      agentmail mcp
    """
    from agentmail.session import background

    store = output.store()
    if not os.path.isdir(store.root):
        from agentmail.setup import install

        try:  # we run outside the CLI's sandbox, which cannot do this itself
            install.remake_store(store)
        except (AgentmailError, OSError) as error:
            store.warn(f"the store could not be made again: {explain(error)}")
    background.note_mcp_start(store)
    from agentmail.mcp import server

    server.serve(store, __version__)
