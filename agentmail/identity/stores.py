"""Which store a process uses. Under a session it is the one that the session started with."""

import os
from contextlib import suppress

from agentmail.errors import AgentmailError
from agentmail.identity import backups, evidence
from agentmail.identity.backups import Backup
from agentmail.store import location
from agentmail.store.location import Location
from agentmail.system import processes


def _present_place(backup: Backup) -> Location | None:
    """Return where the session's store is now. After a rename, the folder of its process has gone along."""
    if location.anchor(backup.location) == backup.anchor:
        return backup.location
    for pid in (backup.session.holders[0][0], os.getpid()):
        folder = processes.folder(pid)
        found = location.of_folder(folder) if os.path.isdir(folder) else None
        if found and location.anchor(found) == backup.anchor:
            return location.named_store(os.path.join(os.path.dirname(found.root), _base(backup)), found)
    return None


def _base(backup: Backup) -> str:
    return os.path.basename(backup.location.root)


def of_hook(conversation: str | None) -> Location | None:
    """Return the store of the session that runs this hook. With no conversation, its process alone has to tell."""
    listed = backups.listing() if conversation is None else backups.of_conversation(conversation)
    runner = evidence.hook_runner() if listed else None
    if runner is None:
        return None
    for each in listed:
        if runner.daemon:
            is_ours = conversation is not None and processes.is_running(*each.holders[0])
        else:
            is_ours = each.holders == [[runner.process.pid, runner.process.started]]
        if is_ours and (backup := each.load()):
            return _present_place(backup)
    return None


def of_command() -> Location:
    """Return the store of the current folder. Where that has none, an agent's command may use its session's."""
    try:
        found = location.here()
    except AgentmailError:  # the current folder has gone
        if place := _of_session(anywhere=True):
            return place
        raise
    if found.chosen or os.path.isdir(found.root):
        return found
    return _of_session(anywhere=False) or found


def _of_session(*, anywhere: bool) -> Location | None:
    backup = evidence.backup_above()
    place = _present_place(backup) if backup else None
    if backup is None or place is None:
        return None
    if anywhere or not os.path.isdir(backup.session.folder):
        return place
    with suppress(OSError):
        here = os.path.join(os.path.realpath(os.getcwd()), "")
        if any(here.startswith(os.path.join(project, "")) for project in (*place.projects, backup.session.folder)):
            return place
    return None
