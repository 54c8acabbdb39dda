"""`.agentmailignore`: windows that are not agents, one a line."""

import os

from agentmail import text
from agentmail.store import names
from agentmail.store.store import Store
from agentmail.system import files


def ignored(store: Store) -> set[str]:
    """The keys of the ignored names. The file may be a link, as into a dotfiles folder: it is only read."""
    keys: set[str] = set()
    for project in store.location.projects:
        if os.access(path := f"{project}{os.sep}.agentmailignore", os.F_OK):
            lines = text.decode(files.read_if_there(os.path.realpath(path), 2**20) or b"", "replace").splitlines()
            keys.update(names.key(line.strip()) for line in lines if line.strip())
    return keys
