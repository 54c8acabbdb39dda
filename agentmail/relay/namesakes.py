"""Two mailmen under one host name would each take half of its mail. The one that has the name keeps it."""

import json
import os
from contextlib import suppress

from agentmail.system.clock import Clock


class HostBid:
    """One mailman's bid for its host name. Both sides compare the same two ranks, so exactly one gives way."""

    def __init__(self, clock: Clock) -> None:
        self._since, self._token = clock.time(), os.urandom(8).hex()
        self.holds = False
        self.beaten = False

    def _rank(self) -> tuple[bool, float, str]:
        return not self.holds, self._since, self._token

    def spoken(self) -> bytes:
        return json.dumps(self._rank()).encode()

    def hear(self, words: bytes) -> bytes:
        """Take in a rival's bid, and give ours as it stood."""
        ours = self.spoken()
        with suppress(ValueError, TypeError, RecursionError):  # `doctor` calls with no bid
            theirs = tuple(json.loads(words))
            if theirs[2:] != (self._token,) and theirs[2:] and theirs < self._rank():
                self.holds, self.beaten = False, True
        return ours
