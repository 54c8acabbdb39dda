"""Writing to a terminal past the program that runs in it."""

import os

from agentmail.errors import explain
from agentmail.terminals.base import Unreachable

_SHOW_OSC_9 = ("kitty", "ghostty", "wezterm", "iterm")


def sequence(terminal: str, line: str) -> str:
    """Return what makes a terminal of this name call its person: a notification, or else a bell."""
    shows_text = any(name in terminal.lower() for name in _SHOW_OSC_9)
    return f"\x1b]9;{line}\a" if shows_text else "\a"


def write_to(device: str, content: str) -> None:
    try:
        tty = os.open(device, os.O_WRONLY | getattr(os, "O_NOCTTY", 0) | getattr(os, "O_NONBLOCK", 0))
        try:
            os.write(tty, content.encode())
        finally:
            os.close(tty)
    except OSError as error:
        raise Unreachable(f"cannot write to its terminal: {explain(error)}") from None
