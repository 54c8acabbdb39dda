"""How each agent was started, so that it can be started again.

These records are in the user's own folder, and not in the store, since they say what to run.
"""

import os
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from agentmail import clis
from agentmail.clis import command_line
from agentmail.identity.sessions import Session
from agentmail.store import names
from agentmail.store.store import Store
from agentmail.system import files, process, processes, typed, user_folders
from agentmail.system.lock import Lock

KEPT_FOR = 30 * 86400
_TYPED_WITHIN = 10  # a terminal's time of last input moves in steps of 8 s


class Launched(NamedTuple):
    name: str
    cli: str
    folder: str
    flags: list[str]
    conversation: str = ""
    transcript: str = ""
    space: str = ""
    process: tuple[int, int] | None = None
    """The pid and start of the CLI, once it has had a session."""
    launcher: tuple[int, int] | None = None
    """Those of the process that `spawn` or `restore` has started, which is the CLI or an ancestor of it."""
    spawned_by: str | None = None
    """The key of the agent that spawned it. It is empty for the person or a script, and None for no `spawn` at all."""
    was_asked_to_end: bool = False

    @property
    def is_running(self) -> bool:
        known = filter(None, (self.process, self.launcher))
        return self.space == processes.space() and any(processes.is_running(*each) for each in known)


def _folder(store: Store) -> str:
    root = os.fsencode(store.root)
    return user_folders.state("agents", f"{zlib.crc32(root):08x}{zlib.adler32(root):08x}")


def _path(store: Store, name: str) -> str:
    return os.path.join(_folder(store), f"{names.key(name)}.json")


def load(store: Store, name: str) -> Launched | None:
    return typed.load(Launched, _path(store, name))


def _in(folder: str) -> Iterator[Launched]:
    for file in sorted(files.names_in(folder)):
        path = os.path.join(folder, file)
        found = typed.load(Launched, path) if file.endswith(".json") else None
        if found and not found.is_running and files.is_older(path, time.time() - KEPT_FOR):
            files.remove(path)
        elif found:
            yield found


def of(store: Store) -> list[Launched]:
    return list(_in(_folder(store)))


def count_spawned() -> int:
    """Return how many of this user's agents run by `spawn`, in any store."""
    folders = (user_folders.state("agents", each) for each in files.names_in(user_folders.state("agents")))
    return sum(each.spawned_by is not None and each.is_running for folder in folders for each in _in(folder))


def lock() -> Lock:
    """Held from counting the agents until a new one is on record. A large worktree may be checked out meanwhile."""
    files.make_folders(user_folders.state())
    return Lock(user_folders.state("spawn.lock"), patience=600)


def save(store: Store, launched: Launched) -> None:
    files.make_folders(_folder(store), 0o700)
    files.write_whole(_path(store, launched.name), typed.dump(launched), durable=False)


def remove(store: Store, name: str) -> None:
    files.remove(_path(store, name))


def note_session(store: Store, name: str, session: Session) -> None:
    """Do nothing for a CLI that nobody sits at, or where the user's folder cannot be written."""
    if not session.is_placed or session.one_off or session.passing or session.cli not in clis.MODULES:
        return
    (pid, started), adapter = session.holders[0], clis.named(session.cli)
    words, launch = command_line.own_words(adapter.arguments(pid)), adapter.launch
    if {part for word in words for part in word.split("=")} & set(launch.unattended.split()):
        return
    earlier = load(store, name)
    line = [(pid, started), *((each.pid, each.started) for each in processes.ancestors(pid))]
    if not (earlier and earlier.cli == session.cli and (earlier.process == line[0] or earlier.launcher in line)):
        earlier = Launched(name, session.cli, session.folder, command_line.lasting_flags(words, launch))
    if re.fullmatch(r"(?a)\w[\w.-]*", session.id) and not session.id.startswith(launch.no_conversation or "-"):
        earlier = earlier._replace(conversation=session.id, transcript=session.transcript)
    with suppress(OSError):
        save(store, earlier._replace(name=name, space=session.space, process=line[0], was_asked_to_end=False))


def _of_session(store: Store, name: str, session: Session) -> Launched | None:
    found = load(store, name)
    return found if found and found.process and session.holders == [list(found.process)] else None


def has_lost_its_terminal(store: Store, name: str, session: Session) -> bool:
    """Tell whether all that is left of the agent is a turn that its CLI's daemon goes on with."""
    found = None if session.holders else load(store, name)
    return bool(found and session.id and found.conversation == session.id and not found.is_running)


def note_first_prompt(store: Store, name: str, session: Session, prompt: str) -> None:
    """Drop a prompt that has passed for the value of a switch which the adapter does not know."""
    if (found := _of_session(store, name, session)) and prompt in found.flags and " " in prompt:
        with suppress(OSError):
            save(store, found._replace(flags=[each for each in found.flags if each != prompt]))


def note_rename(store: Store, old: str, new: str, session: Session) -> None:
    if found := _of_session(store, old, session):
        with suppress(OSError):
            remove(store, old)
            save(store, found._replace(name=new))


def note_end(store: Store, name: str, session: Session, cause: str) -> None:
    found = _of_session(store, name, session)
    if found and _was_quit(session, cause):
        with suppress(OSError):
            save(store, found._replace(was_asked_to_end=True))


def _was_quit(session: Session, cause: str) -> bool:
    """Most CLIs give one cause for a signal and for a quit. But only a quit follows a key at a terminal that lives."""
    if causes := clis.named(session.cli).launch.quit_causes:
        return cause in causes.split()
    if process.HAS_CONSOLES:  # closing a console runs no hook
        return True
    return time.time() - (processes.last_input(session.holders[0][0]) or 0) < _TYPED_WITHIN
