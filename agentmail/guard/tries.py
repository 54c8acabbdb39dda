"""The record of what an agent has been refused once, so that its second try passes."""

import os
from collections.abc import Collection
from typing import NamedTuple

from agentmail.guard import FOLDER, checkouts
from agentmail.store import message
from agentmail.store.store import Store
from agentmail.system import files, typed


class _Record(NamedTuple):
    refused: str
    named: list[str]
    """What the refusal said was at stake."""
    passed: str = ""


class Try:
    def __init__(self, store: Store, token: str, call: str, *what: str) -> None:
        """`call` is the CLI's id for the tool call. Two hooks may see one call, and must give it one answer."""
        self._store = store
        self._call = call or message.new_id()
        self._parts = (FOLDER, "tries", token, checkouts.digest(*what))
        self._path = store.path(*self._parts)

    def was_made(self) -> bool:
        return os.path.lexists(self._path)

    def is_repeated(self, at_stake: Collection[str] = (), *, passes_once: bool = False) -> bool:
        """Record this try, and tell whether it follows a refusal that named all that is at stake now.

        With `passes_once`, a third try is a first again.
        """
        record = typed.load(_Record, self._path, 2**26) or _Record(self._call, [])
        is_spent = passes_once and record.passed not in ("", self._call)
        if is_spent or record.refused == self._call or not set(at_stake) <= set(record.named):
            self._store.save(self._parts, _Record(self._call, list(at_stake)))
            return False
        self._store.save(self._parts, record._replace(passed=self._call))
        return True

    def forget(self) -> None:
        files.remove(self._path)
