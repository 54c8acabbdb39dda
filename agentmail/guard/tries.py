"""The record of what an agent has been refused once, so that its second try passes."""

import os

from agentmail.guard import FOLDER, checkouts
from agentmail.store import message
from agentmail.store.store import Store
from agentmail.system import files, typed


class Try:
    def __init__(self, store: Store, token: str, call: str, *what: str) -> None:
        """`call` is the CLI's id for the tool call. Two hooks may see one call, and must give it one answer."""
        self._store = store
        self._call = call or message.new_id()
        self._parts = (FOLDER, "tries", token, checkouts.digest(*what))
        self._path = store.path(*self._parts)

    def was_made(self) -> bool:
        return os.path.lexists(self._path)

    def is_repeated(self, *, passes_once: bool = False) -> bool:
        """Record this try, and tell whether it follows a refusal. With `passes_once`, a third is a first again."""
        record = typed.load(dict[str, str], self._path) or {}
        is_spent = passes_once and record.get("passed", self._call) != self._call
        if is_spent or record.get("refused", self._call) == self._call:
            self._store.save(self._parts, {"refused": self._call})
            return False
        self._store.save(self._parts, {"refused": record["refused"], "passed": self._call})
        return True

    def forget(self) -> None:
        files.remove(self._path)
