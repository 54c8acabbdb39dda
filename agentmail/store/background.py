"""Starting a process of ours that serves one store, and outlives its starter."""

import os
from typing import TYPE_CHECKING

from agentmail.errors import AgentmailError
from agentmail.store import location
from agentmail.store.location import Location
from agentmail.system import process

if TYPE_CHECKING:
    import subprocess


def start(where: Location, arguments: list[str]) -> "subprocess.Popen[bytes]":
    """Start it in the store's own project, if the current folder leads to another store."""
    folder = None
    if not _leads_to(where):
        folder = next(filter(os.path.isdir, where.projects), None)
    return process.detach(arguments, folder=folder, variables={"AGENTMAIL_DIR": where.root})


def _leads_to(where: Location) -> bool:
    """Staying in the current folder keeps the meaning of any relative path in the settings."""
    try:
        return location.here().root == where.root
    except (AgentmailError, OSError):
        return False
