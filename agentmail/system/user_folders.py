"""Where agentmail keeps what belongs to the user and not to one store."""

import os
import sys


def _base(variable: str, *under_home: str) -> str:
    """Return the folder that an XDG variable names. A relative one would lead into the repository, and is ignored."""
    named = os.environ.get(variable, "")
    return named if os.path.isabs(named) else os.path.join(os.path.expanduser("~"), *under_home)


def config(*parts: str, program: str = "agentmail") -> str:
    """Return a path in the folder for a program's settings. Nothing is made."""
    return os.path.join(_base("XDG_CONFIG_HOME", ".config"), program, *parts)


def state(*parts: str) -> str:
    """Return a path in the folder for this machine's records. Nothing is made."""
    if sys.platform == "win32":
        return os.path.join(_base("LOCALAPPDATA", "AppData", "Local"), "agentmail", *parts)
    return os.path.join(_base("XDG_STATE_HOME", ".local", "state"), "agentmail", *parts)
