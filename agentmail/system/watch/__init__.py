"""Watching folders: one interface, with inotify, kqueue or ReadDirectoryChangesW behind it.

An event is a hint to look at the disk, never a fact about it.
"""

import select
import sys
from collections.abc import Callable, Mapping
from typing import Protocol, Self

from agentmail.system import files

Folders = Mapping[str, bool]
"""Each folder to watch, and whether the folders directly inside it are watched too."""

OnChange = Callable[[str], None]
"""Called on the watcher's thread with the path that changed, or with a watched folder if that is not known."""


class Backend(Protocol):
    name: str

    def is_alive(self) -> bool: ...

    def close(self) -> None: ...


def _start(folders: Folders, on_change: OnChange) -> Backend:
    if hasattr(select, "kqueue"):
        from agentmail.system.watch.kqueue import Kqueue

        return Kqueue(folders, on_change)
    from agentmail.system.watch.observer import Observer

    if sys.platform == "win32":
        from watchdog.observers import winapi
        from watchdog.observers.read_directory_changes import WindowsApiObserver

        # By default a read is a change too. Events are batched for as long as the timeout.
        names = winapi.FILE_NOTIFY_CHANGE_FILE_NAME | winapi.FILE_NOTIFY_CHANGE_DIR_NAME
        writes = winapi.FILE_NOTIFY_CHANGE_SIZE | winapi.FILE_NOTIFY_CHANGE_LAST_WRITE
        observer = WindowsApiObserver(timeout=0.05, notify_filter=names | writes)
        return Observer("ReadDirectoryChangesW", observer, folders, on_change)
    from watchdog.observers.inotify import InotifyObserver

    return Observer("inotify", InotifyObserver(), folders, on_change)


class Watch:
    """A running watch. Making one raises if the system refuses."""

    def __init__(self, folders: Folders, on_change: OnChange) -> None:
        self._identities = {folder: files.identity(folder) for folder in folders}
        self._backend = _start(folders, on_change)
        self.backend = self._backend.name

    def failure(self) -> str | None:
        """Why events can no longer be relied on. No backend reports this by itself, so ask now and then."""
        for folder, identity in self._identities.items():
            if files.identity(folder) != identity:
                return f"{folder} was removed or replaced"
        return None if self._backend.is_alive() else f"the {self.backend} thread ended"

    def close(self) -> None:
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
