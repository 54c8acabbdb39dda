"""Starting a program so that it has a pane, whatever terminal this is."""

import os
import sys
from collections.abc import Callable

from agentmail import terminals
from agentmail.system import process, streams
from agentmail.terminals import programs
from agentmail.terminals.base import Address


def run(command: list[str], name: str, opened: Callable[[Address | None], None], warn: Callable[[str], None]) -> int:
    """Return the program's exit code. Without a name, the pane goes by its program's.

    `opened` is given the pane before the program starts, and may refuse by raising.
    """
    environment = process.environment()
    if sys.platform == "win32":
        address = terminals.own_address()
    elif streams.is_terminal(sys.stdin) and streams.is_terminal(sys.stdout):
        from agentmail.terminals.pty import mirror, wrapper
        from agentmail.terminals.pty.record import Record

        if obstacle := mirror.obstacle():
            warn(f"nothing can be typed to this program, since {obstacle}")
        program = programs.plain(programs.carried(command)[0])
        return wrapper.run(command, environment, Record(name or program, not name, program, os.getcwd(), ""), opened)
    else:
        address = None  # a pty would change what goes through a pipe, and nobody sits there
    opened(address)
    if name and not address:
        environment["AGENTMAIL_NAME"] = name
    return process.become(command, environment)
