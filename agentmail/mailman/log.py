"""The mailman's log: stdout, or a bounded file in which each line starts with its time."""

import os
import sys
import threading
import time
from contextlib import suppress

from agentmail import text
from agentmail.system import files, streams
from agentmail.system.clock import rfc3339

FILE = "mailman.log"
LARGEST = 2**20


class Log:
    """Never raises: a log that cannot be written must not stop the wakes."""

    def __init__(self, root: str, *, to_file: bool) -> None:
        self._path, self._to_file = os.path.join(root, FILE), to_file
        self._guard = threading.Lock()

    def __call__(self, line: str) -> None:
        data = text.encode(f"[mailman] {text.one_line(line)}\n")
        with self._guard, suppress(OSError):
            if not self._to_file:
                try:
                    streams.write(sys.stdout, data)
                except OSError:
                    self._to_file = True  # whoever read stdout has gone
            if self._to_file:
                self._append(f"{rfc3339(time.time())} ".encode() + data)

    def _append(self, data: bytes) -> None:
        # Opened for each line, so that the log outlives the store's deletion.
        with suppress(FileNotFoundError):
            if os.lstat(self._path).st_size + len(data) > LARGEST:
                files.replace(self._path, self._path + ".1")
        files.write(self._path, data, how=os.O_APPEND, durable=False)
