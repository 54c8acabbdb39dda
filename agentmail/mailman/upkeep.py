"""The mailman's care of the sessions: it names those that run no hook yet, and releases those that have died."""

from contextlib import suppress

from agentmail import clis
from agentmail.errors import AgentmailError, explain
from agentmail.guard import sweep
from agentmail.identity import backups, discovery, liveness, recovery, registry, sessions
from agentmail.identity.panes import NoPane, Panes
from agentmail.store import entries, mailbox
from agentmail.store.entries import Entry
from agentmail.store.store import Store
from agentmail.system import processes
from agentmail.system.exits import Exits
from agentmail.terminals import programs
from agentmail.terminals.base import Unreachable

LOOK_EVERY = 2
UNUSED_AFTER = 3600
_LOOK_AT_PANES_EVERY = 60
_STARTS_WITHIN = 6
_SEARCH_EVERY = 60
_LOOK_AT_WORKTREES_EVERY = 30
_SWEEP_EVERY = 600


class Upkeep:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._looked_at = self._looked_at_worktrees = self._swept_at = float("-inf")
        self._looked_at_panes = self._used_at = store.clock.monotonic()
        self._live: list[Entry] = []
        self._unwatched: list[Entry] = []
        self._exits = Exits([])
        self._entries_state: tuple[int, int, int] | None = None
        self._signs: list[float] = []
        self._signs_changed_at = self._searched_at = float("-inf")
        backups.sweep()
        recovery.refresh_backups(store)  # this mailman may have followed its store here

    def close(self) -> None:
        self._exits.close()

    def run(self) -> None:
        now = self._store.clock.monotonic()
        if now - self._looked_at < LOOK_EVERY:
            return
        self._looked_at = now
        try:
            self._look_for_silent_clients(now)
            if self._entries_have_changed() or self._any_has_ended():
                self._take_stock()
            if self._live:
                self._used_at = now
            sweep.end_reservations(self._store)
            if now - self._looked_at_worktrees >= _LOOK_AT_WORKTREES_EVERY:
                self._looked_at_worktrees = now
                sweep.tell_of_removed_worktrees(self._store)
            if now - self._swept_at >= _SWEEP_EVERY:
                self._swept_at = now
                sweep.remove_old(self._store)
        except (AgentmailError, OSError) as error:
            self._store.warn(f"cannot keep track of the agents: {explain(error)}")

    def _look_for_silent_clients(self, now: float) -> None:
        """Reading every process is costly, so that is done often only while a CLI shows signs of starting."""
        signs = [each.daemon.last_start() for each in clis.every() if each.daemon]
        if signs != self._signs:
            self._signs, self._signs_changed_at = signs, now
        if now - self._signs_changed_at <= _STARTS_WITHIN or now - self._searched_at >= _SEARCH_EVERY:
            self._searched_at = now
            discovery.name_silent_clients(self._store)

    def _entries_have_changed(self) -> bool:
        before, self._entries_state = self._entries_state, entries.version(self._store)
        return self._entries_state is None or self._entries_state != before

    def _any_has_ended(self) -> bool:
        doubtful = self._live if self._exits.may_have_happened() else self._unwatched
        return not all(liveness.is_live(self._store, each) for each in doubtful)

    def _take_stock(self) -> None:
        recovery.restore(self._store)
        registry.sweep(self._store)
        known = [each for each in sessions.among(self._store, entries.load(self._store)) if not each.session.ended]
        in_sight = [each for each in known if each.session.holders and each.session.space == processes.space()]
        self._exits.close()
        # The watch comes first, so that it cannot be on a later process with the same pid.
        self._exits = Exits(pid for each in in_sight for pid, _ in each.session.holders)
        self._live = [entry for entry, _ in known if liveness.is_live(self._store, entry)]
        watched = {each.entry.name for each in in_sight}
        self._unwatched = [entry for entry in self._live if entry.name not in watched]
        sweep.remove_leftovers(self._store)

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
