"""The agents that files belong to, and the words in which one is described to another."""

from collections.abc import Sequence
from functools import cached_property

from agentmail import text
from agentmail.identity import liveness, sessions
from agentmail.store import entries
from agentmail.store.entries import Entry
from agentmail.store.store import Store

_LISTED = 10


class Teammates:
    """One look at the sessions. Nothing is read until it is asked for."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._live: dict[str, Entry | None] = {}

    @cached_property
    def _entries(self) -> dict[str, Entry]:
        return {each.session.token: each.entry for each in sessions.among(self._store, entries.load(self._store))}

    def live(self, token: str) -> Entry | None:
        """Return the entry of the session with this owner id, if it lives."""
        if token not in self._live:
            entry = self._entries.get(token)
            self._live[token] = entry if liveness.is_live(self._store, entry) else None
        return self._live[token]

    def name(self, token: str) -> str:
        entry = self.live(token)
        return entry.name if entry else ""

    def described(self, token: str) -> str:
        """Return a live agent's name, with what it is doing."""
        entry = self.live(token) or Entry()
        activity = "at work" if entry.status == "work" else "idle"
        doing = entry.get("doing")
        if doing and isinstance(doing, str):
            activity += f": {text.one_line(doing[:200])}"
        return f"{self.name(token)} ({activity})"


def how_to_ask(name: str) -> str:
    import shlex

    return f'`agentmail ask {shlex.quote(name)} "TEXT" --timeout 5m`'


def listed(paths: Sequence[str]) -> str:
    shown = ", ".join(text.one_line(each) for each in paths[:_LISTED])
    return f"{shown} and {len(paths) - _LISTED} more" if len(paths) > _LISTED else shown
