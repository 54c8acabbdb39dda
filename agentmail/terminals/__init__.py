"""Where agents run: finding a pane, reading its screen, and pasting into it."""

import os
import sys

from agentmail.terminals import tmux
from agentmail.terminals.pane import Address, Server, Terminal, Unreachable

CONSOLE = "console"
VISIT_CONSOLE = "--visit-console"
"""The argument that makes this program the mailman's visitor to a Windows console."""


def own_address() -> Address | None:
    """The pane that this process says it runs in."""
    address = tmux.own_address()
    if sys.platform == "win32" and address is None and os.environ.get("AGENTMAIL_CONSOLE") != "off":
        from agentmail.terminals import console

        return console.own_address()
    return address


def own_server() -> Server:
    """The server that this process runs under, or else the user's default one. On Windows that one has no panes."""
    server = tmux.own_server()
    return Server(CONSOLE, "") if sys.platform == "win32" and not server.path else server


def connect(server: Server) -> Terminal:
    if server.kind == tmux.KIND:
        return tmux.Tmux(server)
    if sys.platform == "win32" and server.kind == CONSOLE:
        from agentmail.terminals import console

        return console.Console(server)
    raise Unreachable(f"this agentmail knows no terminal of the kind {server.kind!r}")
