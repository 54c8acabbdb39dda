"""The list of this user's stores, for the commands that act on every team. It is only a list of places to look."""

import os
import zlib
from contextlib import suppress

from agentmail.system import files, user_folders


def note(root: str) -> None:
    """Add a store to the list, if the user's folder can be written."""
    spelled = os.fsencode(root)
    path = user_folders.state("stores", f"{zlib.crc32(spelled):08x}{zlib.adler32(spelled):08x}")
    with suppress(OSError):
        if files.read_if_there(path, 8192) != spelled:
            files.make_folders(os.path.dirname(path))
            files.write(path, spelled, how=os.O_TRUNC, durable=False)


def roots() -> list[str]:
    """Return the folder of each store, and forget those that have gone."""
    found = []
    for name in files.names_in(user_folders.state("stores")):
        path = user_folders.state("stores", name)
        with suppress(OSError, ValueError):
            root = os.fsdecode(files.read(path, 8192))
            if os.path.isdir(os.path.join(root, "mailboxes")):
                found.append(root)
            elif root:  # an empty one is still being written
                files.remove(path)
    return sorted(found)
