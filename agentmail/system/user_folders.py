"""Where agentmail keeps what belongs to the user and not to one store."""

import os
import sys


def state(*parts: str) -> str:
    """Return a path in the folder for this machine's records. Nothing is made."""
    home = os.path.expanduser("~")
    if sys.platform == "win32":
        base = os.environ.get("LOCALAPPDATA") or os.path.join(home, "AppData", "Local")
    else:
        base = os.environ.get("XDG_STATE_HOME", "")
        if not os.path.isabs(base):  # a relative one would lead into the repository
            base = os.path.join(home, ".local", "state")
    return os.path.join(base, "agentmail", *parts)
