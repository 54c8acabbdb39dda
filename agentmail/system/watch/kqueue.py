"""kqueue, for macOS.

kqueue needs a descriptor for each thing that it watches, and macOS gives a process 256. watchdog's emitter opens
every file, so a backlog of mail would kill it. This one opens the folders, and only the latest few files.
"""

import os
import select
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

OPEN_FILES = 32
_MOST_DESCRIPTORS = 10240  # macOS's OPEN_MAX
_OPEN_FLAGS = getattr(os, "O_EVTONLY", os.O_RDONLY) | getattr(os, "O_NONBLOCK", 0)
_kq: Any = select  # the type stubs have kqueue only on macOS


def _allow_more_descriptors() -> None:
    """Each mailbox costs one, so a team of hundreds needs more than macOS starts us with."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _MOST_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, _MOST_DESCRIPTORS)
        with suppress(OSError, ValueError):
            if soft != resource.RLIM_INFINITY and soft < wanted:
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


class Kqueue:
    name = "kqueue"

    def __init__(self, folders: Mapping[str, bool], on_change: Callable[[str], None]) -> None:
        self._roots, self._on_change = folders, on_change
        self._paths: dict[int, str] = {}
        self._folders: dict[str, int] = {}
        self._files: dict[str, int] = {}  # oldest first
        self._listings: dict[str, dict[str, int]] = {}  # name to inode, for each folder
        _allow_more_descriptors()
        self._queue = _kq.kqueue()
        self._stop_seen, self._stop = os.pipe()
        self._thread = threading.Thread(target=self._run, name="kqueue", daemon=True)
        try:
            self._queue.control([_kq.kevent(self._stop_seen, _kq.KQ_FILTER_READ, _kq.KQ_EV_ADD)], 0)
            for folder in folders:
                self._folders[folder] = self._open(folder)
                self._compare(folder)
            self._thread.start()
        except BaseException:
            self.close()
            raise

    def _open(self, path: str) -> int:
        descriptor = os.open(path, _OPEN_FLAGS)
        self._paths[descriptor] = path
        notes = _kq.KQ_NOTE_WRITE | _kq.KQ_NOTE_EXTEND | _kq.KQ_NOTE_DELETE | _kq.KQ_NOTE_RENAME
        self._queue.control([_kq.kevent(descriptor, _kq.KQ_FILTER_VNODE, _kq.KQ_EV_ADD | _kq.KQ_EV_CLEAR, notes)], 0)
        return descriptor

    def _forget(self, path: str) -> None:
        self._listings.pop(path, None)
        for watched in (self._folders, self._files):
            if (descriptor := watched.pop(path, None)) is not None:
                del self._paths[descriptor]
                os.close(descriptor)

    def _compare(self, folder: str) -> list[str]:
        """kqueue says only that a folder changed. Find what did, and watch what is new."""
        try:
            with os.scandir(folder) as found:
                entries = {entry.name: entry for entry in found}
        except (FileNotFoundError, PermissionError):
            return [folder]
        before = self._listings.get(folder, {})
        now = self._listings[folder] = {name: entry.inode() for name, entry in entries.items()}
        names = sorted({name for name, _ in before.items() ^ now.items()})
        changed = [os.path.join(folder, name) for name in names]
        for path in changed:
            if path not in self._roots:
                self._forget(path)
        new = [entries[name] for name in names if name in entries]
        for entry in new:
            if self._roots.get(folder) and entry.is_dir(follow_symlinks=False):
                with suppress(FileNotFoundError, PermissionError):
                    self._folders[entry.path] = self._open(entry.path)
                    changed += self._compare(entry.path)
        for entry in [entry for entry in new if entry.is_file(follow_symlinks=False)][-OPEN_FILES:]:
            self._watch_file(entry.path)
        return changed

    def _watch_file(self, path: str) -> None:
        if len(self._files) >= OPEN_FILES:
            # Files directly in a root are long-lived and rewritten; those deeper down are written once.
            self._forget(min(self._files, key=lambda watched: os.path.dirname(watched) in self._roots))
        with suppress(FileNotFoundError, PermissionError):
            self._files[path] = self._open(path)

    def _changes(self, path: str, gone: bool) -> list[str]:
        if path not in self._folders and path not in self._files:
            return []
        if gone:  # a successor may have the same inode, so the listing must forget it too
            folder, name = os.path.split(path)
            self._forget(path)
            self._listings.get(folder, {}).pop(name, None)
            return [path, *(self._compare(folder) if folder in self._folders else [])]
        return self._compare(path) if path in self._folders else [path]

    def _run(self) -> None:
        while True:
            events = self._queue.control(None, 64)
            if any(event.ident == self._stop_seen for event in events):
                return
            # Paths first: handling one event can close a descriptor and reuse its number.
            for path, notes in [(self._paths.get(event.ident, ""), event.fflags) for event in events]:
                gone = bool(notes & (_kq.KQ_NOTE_DELETE | _kq.KQ_NOTE_RENAME))
                if gone and path in self._roots:
                    return
                for changed in self._changes(path, gone):
                    self._on_change(changed)

    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def close(self) -> None:
        os.close(self._stop)
        if self._thread.is_alive():
            self._thread.join()
        for descriptor in (*self._paths, self._stop_seen):
            os.close(descriptor)
        self._queue.close()
