"""A session where there is no store, whose hooks have nothing to do."""

import os
import time
from contextlib import suppress

from agentmail.clis.base import Adapter
from agentmail.clis.events import Event, Fields, Moment, Reply
from agentmail.identity import backups, evidence
from agentmail.session import door
from agentmail.store import location, tidying
from agentmail.system import files, user_folders

_ENDING = ".none"
_KEPT_FOR = 86400


def answer(adapter: Adapter, event: Event) -> Fields:
    """It is empty, unless a CLI starts where a store was deleted."""
    where = location.here()
    if event.moment is not Moment.START or not tidying.was_deleted(where):
        return {}
    steps = f"Run `agentmail setup` to make it again, or delete {tidying.shelter_of(where)} to hear no more of it."
    return adapter.render(event, Reply(for_person=f"agentmail: {tidying.news(where)}. {steps}"))


def leave_note(adapter: Adapter, event: Event, folder: str) -> None:
    """Let the launcher end this conversation's later hooks in `folder`, while its CLI runs and no store appears.

    The note holds that folder, a path that must exist, and paths that must not, each ended by a NUL.
    """
    name = door.name_of(adapter, event.conversation)
    runner = evidence.hook_runner() if name and not backups.of_conversation(event.conversation) else None
    if runner is None:
        return
    above = [os.path.join(each, location.FOLDER) for each in location.upwards(os.getcwd())]
    paths = [folder, f"/proc/{runner.process.pid}", location.here().root, *above]
    doors = user_folders.state("doors")
    with suppress(OSError):
        files.make_folders(doors, 0o700)
        for old in files.older_in(doors, time.time() - _KEPT_FOR):
            if old.endswith(_ENDING):
                files.remove(os.path.join(doors, old))
        files.write_whole(os.path.join(doors, name + _ENDING), os.fsencode("\0".join([*paths, ""])), durable=False)
