"""Lines that an agent is told at its next tool call. Unlike mail, they wake nobody and end with its session."""

import os
import time

from agentmail import text
from agentmail.guard import FOLDER
from agentmail.store.store import Store
from agentmail.system import files

_LARGEST = 2**16
_ROOM = 3000


def folder(store: Store, token: str) -> str:
    return store.path(FOLDER, "notices", token)


def leave(store: Store, token: str, line: str) -> None:
    name = f"{time.time_ns():020d}-{os.urandom(4).hex()}"
    store.replace(os.path.join(store.folder(FOLDER, "notices", token), name), text.encode(line)[:_ROOM], durable=False)


def take(store: Store, token: str) -> list[str]:
    """Remove and return the oldest notices, as many as fit into a reply."""
    own = folder(store, token)
    lines: dict[str, str] = {}
    room = _ROOM
    for name in sorted(files.names_in(own)):
        data = files.read_if_there(os.path.join(own, name), _LARGEST) or b""
        room -= len(data)
        if room < 0 and lines:
            break
        lines[name] = data.decode(errors="replace")
        files.remove(os.path.join(own, name))
    return list(dict.fromkeys(filter(None, lines.values())))
