"""Rich, held to our own output. Mail and names reach it only as `Text`, never as markup."""

import sys

from rich.console import Console, RenderableType

from agentmail.cli import output


def console() -> Console:
    """It honours NO_COLOR."""
    return Console(file=sys.stdout, markup=False, emoji=False, highlight=False)


def show(terminal: Console, *parts: RenderableType) -> None:
    with terminal.capture() as captured:
        for part in parts:
            terminal.print(part)
    output.write(captured.get(), sys.stdout)
