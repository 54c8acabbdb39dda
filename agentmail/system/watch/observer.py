"""inotify and ReadDirectoryChangesW, through watchdog."""

import os
import threading
from collections.abc import Callable, Mapping

from watchdog import events
from watchdog.observers.api import BaseObserver

_FOR_CLOSING = 2.0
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
    def __init__(
        self, name: str, observer: BaseObserver, folders: Mapping[str, bool], on_change: Callable[[str], None]
    ) -> None:
        self.name, self._observer, self._on_change = name, observer, on_change
        try:
            for folder, nested in folders.items():
                os.scandir(folder).close()  # watchdog passes over one that it may not read, and says nothing
                observer.schedule(self, folder, recursive=nested, event_filter=_WANTED)
            observer.start()
        except BaseException:
            self.close()
            raise
        # The threads that read from the kernel are private to watchdog, and can die while the others live on.
        readers = [getattr(getattr(emitter, "_reader", None), "_reader_thread", None) for emitter in observer.emitters]
        parts = (observer, *observer.emitters, getattr(observer, "_inotify_fd", None), *readers)
        self._threads = [part for part in parts if isinstance(part, threading.Thread)]

    def dispatch(self, event: events.FileSystemEvent) -> None:
        self._on_change(os.fsdecode(event.dest_path or event.src_path))

    def is_alive(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def close(self) -> None:
        """On Windows, watchdog waits for good if it cancels a read just before that read begins. We do not."""
        (closer := threading.Thread(target=self._stop, name="closing the watch", daemon=True)).start()
        closer.join(_FOR_CLOSING)

    def _stop(self) -> None:
        self._observer.stop()
        if self._observer.is_alive():
            self._observer.join()
