"""Where agents run: finding a pane, reading its screen, and pasting into it."""

from agentmail.terminals import tmux
from agentmail.terminals.pane import Address, Server, Terminal, Unreachable


def own_address() -> Address | None:
    """The pane that this process says it runs in."""
    return tmux.own_address()


def own_server() -> Server:
    """The server that this process runs under, or else the user's default one."""
    return tmux.own_server()


def connect(server: Server) -> Terminal:
    if server.kind == tmux.KIND:
        return tmux.Tmux(server)
    raise Unreachable(f"this agentmail knows no terminal of the kind {server.kind!r}")
