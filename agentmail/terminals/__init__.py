"""The terminals that agents run in. Each kind has a backend, which is listed here and named nowhere else."""

import sys
from collections.abc import Iterator, Mapping

from agentmail.terminals.base import Address, Server, Terminal, Unreachable

BACKENDS = {"tmux": "agentmail.terminals.tmux"}
"""The module of each kind, whose BACKEND is a `Terminal` class. A process is in the first that it is found in."""
if sys.platform == "win32":
    BACKENDS["console"] = "agentmail.terminals.windows.console"
else:
    BACKENDS = {"pty": "agentmail.terminals.pty.backend", **BACKENDS}
_OPENING = "agentmail.terminals.opening"

USUAL = "tmux"
"""The terminal that messages suggest."""
WRAPPER = "agentmail run -- COMMAND"
"""What gives a program a pane in any other terminal."""
VISIT_CONSOLE = "--visit-console"
"""The argument that makes this program the mailman's visitor to a Windows console."""
START_FROM = "--start-from"
"""The argument that makes it the first process of a new window."""


def backend(kind: str) -> type[Terminal]:
    if kind not in BACKENDS:
        raise Unreachable(f"this agentmail knows no terminal of the kind {kind!r}")
    found: type[Terminal] = __import__(BACKENDS[kind], fromlist=["BACKEND"]).BACKEND
    return found


def backends() -> Iterator[type[Terminal]]:
    return map(backend, BACKENDS)


def connect(server: Server) -> Terminal:
    return backend(server.kind)(server)


def detect(environment: Mapping[str, str]) -> Address | None:
    """Return the pane that a process with this environment says it runs in."""
    return next(filter(None, (each.detect(environment) for each in backends())), None)


def own_address() -> Address | None:
    """Return the pane that this process says it runs in."""
    return next(filter(None, (each.own_address() for each in backends())), None)


def own_server() -> Server:
    """Return the server that this process runs under, or else the last backend's default one."""
    servers = [each.own_server() for each in backends()]
    return next((server for server in servers if server.path), servers[-1])


def variables() -> list[str]:
    """Return the names of the variables that tell a process its pane."""
    return [name for each in backends() for name in each.variables]


def serve_as_helper(argv: list[str]) -> int | None:
    """Run the helper process that a backend has started with these arguments, if that is what they are."""
    if sys.platform == "win32" and argv == [VISIT_CONSOLE]:
        from agentmail.terminals.windows import console_visitor

        return console_visitor.serve()
    if len(argv) == 2 and argv[0] == START_FROM:
        return int(__import__(_OPENING, fromlist=["start_from"]).start_from(argv[1]))
    return None
