"""inotify and ReadDirectoryChangesW, through watchdog."""

import os
import threading

from watchdog import events
from watchdog.observers.api import BaseObserver

from agentmail.system.watch import Folders, OnChange

# Without a filter every read is an event.
_WANTED: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


class Observer(events.FileSystemEventHandler):
    def __init__(self, name: str, observer: BaseObserver, folders: Folders, on_change: OnChange) -> None:
        self.name, self._observer, self._on_change = name, observer, on_change
        try:
            for folder, nested in folders.items():
                observer.schedule(self, folder, recursive=nested, event_filter=_WANTED)
            observer.start()
        except BaseException:
            self.close()
            raise
        # The thread that reads from the kernel is private to watchdog, and can die while the others live on.
        reader = getattr(observer, "_inotify_fd", None)
        self._threads = [
            thread for thread in (observer, *observer.emitters, reader) if isinstance(thread, threading.Thread)
        ]

    def dispatch(self, event: events.FileSystemEvent) -> None:
        self._on_change(os.fsdecode(event.dest_path or event.src_path))

    def is_alive(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def close(self) -> None:
        self._observer.stop()
        if self._observer.is_alive():
            self._observer.join()
