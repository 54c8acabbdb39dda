"""The mailman's care of the sessions: it names those that run no hook yet, and releases those that have died."""

from contextlib import suppress

from agentmail.errors import AgentmailError, explain
from agentmail.guard import sweep
from agentmail.identity import backups, discovery, liveness, registry, sessions
from agentmail.identity.panes import NoPane, Panes
from agentmail.store import entries, mailbox
from agentmail.store.store import Store
from agentmail.terminals import programs
from agentmail.terminals.base import Unreachable

LOOK_EVERY = 2
UNUSED_AFTER = 3600
_LOOK_AT_PANES_EVERY = 60


class Upkeep:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._looked_at = float("-inf")
        self._looked_at_panes = self._used_at = store.clock.monotonic()
        backups.sweep()
        registry.note_move(store)  # this mailman may have followed its store here

    def run(self) -> None:
        now = self._store.clock.monotonic()
        if now - self._looked_at < LOOK_EVERY:
            return
        self._looked_at = now
        try:
            registry.restore(self._store)
            discovery.name_silent_clients(self._store)
            if registry.sweep(self._store):
                self._used_at = now
            sweep.run(self._store)
        except (AgentmailError, OSError) as error:
            self._store.warn(f"cannot keep track of the agents: {explain(error)}")

    def is_unused(self) -> bool:
        """Tell whether no agent has lived for an hour, with hooks or without."""
        now = self._store.clock.monotonic()
        if now - max(self._looked_at_panes, self._used_at) >= _LOOK_AT_PANES_EVERY:
            self._looked_at_panes = now
            with suppress(OSError):
                if liveness.has_reader(self._store) or self._any_pane_has_an_agent():
                    self._used_at = now
        return now - self._used_at >= UNUSED_AFTER

    def _any_pane_has_an_agent(self) -> bool:
        store = self._store
        known, panes = entries.load(store), Panes(store)
        for key in mailbox.keys(store):
            entry = known.get(key)
            if sessions.of(store, entry) or (entry and entry.status == "offline"):
                continue
            with suppress(NoPane, Unreachable):
                if programs.plain(panes.find(key, entry).command) not in programs.SHELLS:
                    return True
        return False
