"""A notice on the user's desktop."""

import os
import sys

from agentmail.system import process

_TIMEOUT = 5
_SIGNS_OF_A_BUS = ("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "DISPLAY")
_APPLESCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")


def _command(title: str, body: str) -> list[str] | None:
    if sys.platform == "darwin":
        return ["osascript", *(word for line in _APPLESCRIPT for word in ("-e", line)), title, body]
    if any(os.environ.get(name) for name in _SIGNS_OF_A_BUS):
        return ["notify-send", "-a", title, "--", title, body]
    return None


def notify(title: str, body: str) -> bool:
    """Tell whether a desktop took the notice. A desktop reads markup in the body, so it must hold none."""
    command = _command(title, body)
    if command is None or os.environ.get("AGENTMAIL_DESKTOP", "").lower() == "off":
        return False
    try:
        return process.run(command, _TIMEOUT).code == 0
    except OSError:
        return False
