"""A copy of each live session in the user's own folder, which outlasts whatever happens to the store or its path.

A file's name holds all that is needed to pass it over, so that a look costs one listing.
"""

import json
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from agentmail import text
from agentmail.identity import sessions
from agentmail.identity.sessions import Session
from agentmail.store import location
from agentmail.store.entries import Entry
from agentmail.store.location import Location
from agentmail.store.store import Store
from agentmail.system import files, processes, user_folders

_UNSEEN_KEPT_FOR = 30 * 86400


class Backup(NamedTuple):
    location: Location
    anchor: int
    entry: Entry
    session: Session


class Listed(NamedTuple):
    """A backup, as far as its file's name tells."""

    space: str
    pid: str
    started: str
    conversation: str
    anchor: str

    @property
    def path(self) -> str:
        return os.path.join(_folder(), "-".join(self))

    def remove(self) -> None:
        files.remove(self.path)

    @property
    def holders(self) -> list[list[int]]:
        return [[int(self.pid), int(self.started)]]

    def is_of_conversation(self, conversation: str) -> bool:
        return self.conversation == digest(conversation)

    def load(self) -> Backup | None:
        with suppress(OSError, ValueError, TypeError, LookupError, RecursionError):
            fields = json.loads(files.read(self.path, 2**20))
            root, projects, git_index, chosen = fields["location"]
            entry = Entry(fields["entry"])
            if (session := sessions.parse(entry["session"])) and entry.name:
                return Backup(Location(root, tuple(projects), git_index, chosen), int(self.anchor), entry, session)
        return None


def _folder() -> str:
    return user_folders.state("sessions")


def digest(value: str) -> str:
    return str(zlib.crc32(text.encode(value)))


def listing(mentioning: str = "") -> list[Listed]:
    found = []
    with suppress(OSError):
        for name in files.names_in(_folder()):
            parts = name.split("-")
            if mentioning in name and len(parts) == len(Listed._fields) and all(map(str.isdecimal, parts)):
                found.append(Listed(*parts))
    return found


def listed_as(store: Store, session: Session) -> Listed:
    pid, started = map(str, session.holders[0])
    return Listed(digest(session.space), pid, started, digest(session.id), str(location.anchor(store.location)))


def of_conversation(conversation: str) -> list[Listed]:
    return [each for each in listing(f"-{digest(conversation)}-") if each.is_of_conversation(conversation)]


def save(store: Store, entry: Entry, session: Session) -> None:
    """Do nothing where the user's folder cannot be written: the store alone is enough until it is damaged."""
    if not session.is_placed:
        return
    listed = listed_as(store, session)
    kept = {name: entry[name] for name in ("recipient", "pane", "session", "turn") if name in entry}
    with suppress(OSError):
        files.make_folders(_folder(), 0o700)
        files.write_whole(listed.path, json.dumps({"location": store.location, "entry": kept}).encode(), durable=False)
        remove(session, but=listed)


def remove(session: Session, but: Listed | None = None) -> None:
    space = digest(session.space)
    for listed in listing():
        if listed != but and (listed.space, listed.holders) == (space, session.holders):
            with suppress(OSError):
                listed.remove()


def missing_from(store: Store, present: list[Session]) -> Iterator[Backup]:
    """Yield the live sessions of this store that are not among those present."""
    ours = digest(processes.space()), str(location.anchor(store.location))
    known = {tuple(each.holders[0]) for each in present if each.is_placed}
    for listed in listing():
        pid, started = listed.holders[0]
        if (listed.space, listed.anchor) != ours or (pid, started) in known:
            continue
        backup = listed.load() if processes.is_running(pid, started) else None
        if backup and is_of(store, backup):
            yield backup


def is_of(store: Store, backup: Backup) -> bool:
    """Tell whether the session began in this store, or in one that stood in its place."""
    if backup.anchor != location.anchor(store.location):
        return False
    was_renamed = not os.path.isdir(os.path.dirname(backup.location.root))
    same_name = os.path.basename(backup.location.root) == os.path.basename(store.root)
    return backup.location.root == store.root or (was_renamed and same_name)


def sweep() -> None:
    """Remove the backups of processes that have ended."""
    space = digest(processes.space())
    for listed in listing():
        with suppress(OSError):
            if listed.space == space:
                has_ended = not processes.is_running(*listed.holders[0])
            else:
                has_ended = os.stat(listed.path).st_mtime < time.time() - _UNSEEN_KEPT_FOR
            if has_ended:
                listed.remove()
