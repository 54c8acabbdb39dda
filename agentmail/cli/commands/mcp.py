"""`agentmail mcp`."""

from agentmail import __version__
from agentmail.cli import output


def run() -> None:
    """Serve the mail tools over MCP, on stdio.

    Examples:
      agentmail mcp
    """
    from agentmail.hooks import background

    background.note_mcp_start(store := output.store())
    from agentmail.mcp import server

    server.serve(store, __version__)
