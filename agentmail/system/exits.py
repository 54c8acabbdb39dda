"""Hearing that one of many processes has ended, without reading each."""

import os
import select
import sys
from collections.abc import Iterable


class Exits:
    """Only Linux is asked. Elsewhere, and past the limit on descriptors, any of them may always have ended."""

    MOST = 200

    def __init__(self, pids: Iterable[int]) -> None:
        self._descriptors: list[int] = []
        self._is_complete = all(map(self._watch, pids))

    def _watch(self, pid: int) -> bool:
        if sys.platform == "linux" and hasattr(os, "pidfd_open") and len(self._descriptors) < self.MOST:
            try:
                self._descriptors.append(os.pidfd_open(pid))
            except (OSError, OverflowError):
                return False
            return True
        return False

    def may_have_happened(self) -> bool:
        if sys.platform == "linux" and self._is_complete:
            poll = select.poll()
            for descriptor in self._descriptors:
                poll.register(descriptor, select.POLLIN)
            return bool(poll.poll(0))
        return True

    def close(self) -> None:
        while self._descriptors:
            os.close(self._descriptors.pop())
