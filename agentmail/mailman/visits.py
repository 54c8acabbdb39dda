"""Visiting mailboxes and starting attempts to wake. All of its state belongs to the loop's thread."""

import threading
from collections.abc import Callable, Iterable
from functools import partial

from agentmail.errors import explain
from agentmail.identity import sessions
from agentmail.identity.panes import Panes
from agentmail.mail import unread
from agentmail.mailman import memory as memories
from agentmail.mailman.attempt import Attempt, Glance, count_as_ready, disarm_if_empty, glance, tell_of_loop
from agentmail.mailman.memory import Memory
from agentmail.mailman.typist import Outcome, Result
from agentmail.store import mailbox, message, names
from agentmail.store.entries import Entry
from agentmail.store.mailbox import Mailbox
from agentmail.store.settings import Settings
from agentmail.store.store import Store
from agentmail.team import wakes
from agentmail.team.snapshot import Snapshot
from agentmail.wake import state
from agentmail.wake.state import Action

Post = Callable[[Callable[[], None]], None]
"""Has something run on the loop's thread."""
Finish = Callable[[], None] | None
"""What a thread leaves for the loop's thread to do."""

RETRY_AFTER = {
    Result.HELD: 1.0,
    Result.DOUBTFUL: 1.0,
    Result.UNECHOED: 1.0,
    Result.NOTICED: 2.0,
    Result.STILL_NO_AGENT: 2.0,
    Result.FAILED: 5.0,
    Result.NO_PANE: 5.0,
}
MOST_DOUBTS = 2
UNSETTLED_AFTER = 1.0
_WORDS = {
    Result.TYPED: "woke {name}",
    Result.NOTICED: "left {name} a notice: {reason}",
    Result.STILL_NO_AGENT: "holding the wake of {name}: {reason}",
    Result.DOUBTFUL: "the wake of {name} may not have arrived: {reason}",
    Result.HELD: "holding the wake of {name}: {reason}",
    Result.UNECHOED: "could not wake {name}: {reason}",
    Result.FAILED: "could not wake {name}: {reason}",
    Result.NO_PANE: "could not wake {name}: {reason}",
}


class Visits:
    def __init__(self, store: Store, settings: Settings, log: Callable[[str], None], post: Post) -> None:
        self._store, self._settings, self._log, self._post = store, settings, log, post
        self.memories: dict[str, Memory] = {}
        self.busy: set[str] = set()
        """Agents with a thread under way."""
        self._passed_over: set[str] = set()  # those of them that a check has left for later
        self._looped: set[str] = set()
        self._due: dict[str, float] = {}

    def deadline(self) -> float:
        return min(self._due.values(), default=float("inf"))

    def visit_all(self) -> None:
        self._visit({*mailbox.keys(self._store), *self.memories, *self._looped} - {names.PERSON_KEY})

    def visit_due(self) -> None:
        now = self._store.clock.monotonic()
        if due := [key for key, at in self._due.items() if at <= now]:
            self._visit(due)

    def _visit(self, keys: Iterable[str]) -> None:
        team = Snapshot(self._store, looks=False)
        known = team.roster.entries
        for key in sorted(keys, key=lambda key: (not (key in known and known[key].status), key)):
            self._due.pop(key, None)
            if key in self.busy:
                self._passed_over.add(key)
                continue
            try:
                self._visit_one(Mailbox(self._store, key), known.get(key), team)
            except OSError as error:
                self._store.warn(f"skipping the mailbox of {names.from_key(key)}: {explain(error)}")

    def _visit_one(self, box: Mailbox, entry: Entry | None, team: Snapshot) -> None:
        panes = team.roster.panes
        now, files = self._store.clock.monotonic(), message.in_reading_order(box.files())
        name = entry.name if entry else names.from_key(box.key)
        found = unread.survey(box, files, self._settings.max_hops)
        if found.expired:
            unread.settle_expired(box)
        if not found.wakes:
            self._visit_quiet(box, name, entry, panes, found)
            return
        self._looped.discard(box.key)
        memory = self.memories[box.key] = memories.remembered(self.memories.get(box.key), frozenset(files))
        facts = memories.added_to(team.facts(box.key, entry, self._settings), memory, entry, now, self._settings)
        action, reason, again_in = state.decide(facts)
        if action not in (Action.SEND, Action.TYPE):
            memory.left_to_waiter_at = None
        elif action is Action.SEND and memory.left_to_waiter_at is None:
            memory.left_to_waiter_at = now
        if action in (Action.HOLD, Action.GLANCE) or (action is Action.TYPE_IF_MOVED and again_in is None):
            self._say(memory, f"not waking {name}: {reason.about()}", reason.about())
        if again_in is not None:
            self._due[box.key] = now + again_in
        if entry and action is Action.GLANCE:
            self.in_thread(box.key, lambda: partial(self._glanced, box, entry, memory, glance(box, entry, panes)))
        elif action in (Action.TYPE, Action.TYPE_IF_MOVED, Action.TYPE_TO_SUCCESSOR):
            attempt = Attempt(
                box,
                entry,
                self._settings,
                panes,
                unless_at=memory.pane if action is Action.TYPE_IF_MOVED else None,
                unechoed=memory.unechoed,
                to_successor=action is Action.TYPE_TO_SUCCESSOR,
                is_urgent=facts.has_new_urgent_mail,
                left_to_waiter_for=facts.left_to_waiter_for,
                may_notice=memories.is_due_a_notice(memory, facts, now, self._settings),
                has_had_a_notice=memory.notices > 0,
                takes_doubt_for_a_wake=memory.doubts >= MOST_DOUBTS,
            )
            self.in_thread(box.key, lambda: partial(self._learn, name, memory, attempt, attempt.run()))

    def _glanced(self, box: Mailbox, entry: Entry, memory: Memory, seen: Glance) -> None:
        def work() -> Finish:
            try:
                count_as_ready(box, entry, seen.failure)
            except OSError as error:
                return partial(self._store.warn, f"cannot count {entry.name} as ready: {explain(error)}")
            return partial(self._log, f"{entry.name} {why}, and counts as ready")

        has_sat_idle = memories.has_sat_idle(memory, entry.arming, seen.at_rest, self._store.clock.monotonic())
        why = "has sat idle for a minute" if has_sat_idle else "has ended its turn with no hook"
        if has_sat_idle or (seen.at_rest is not None and wakes.ending(self._store, entry) is not None):
            self._passed_over.add(box.key)
            self.in_thread(box.key, work)

    def _visit_quiet(self, box: Mailbox, name: str, entry: Entry | None, panes: Panes, found: unread.Survey) -> None:
        """Nothing in this mailbox may wake its owner."""
        self.memories.pop(box.key, None)
        if found.unfinished or found.awaited:
            self._due[box.key] = self._store.clock.monotonic() + UNSETTLED_AFTER
        newly_looped = found.looped > 0 and box.key not in self._looped
        (self._looped.add if found.looped else self._looped.discard)(box.key)
        if newly_looped:
            self._log(f"not waking {name}: {state.looped(self._settings.max_hops).text}")

        def work() -> Finish:
            if newly_looped:
                tell_of_loop(box, entry, panes)
            try:
                if entry and entry.notified:
                    disarm_if_empty(box, self._settings)
            except OSError as error:
                return partial(self._store.warn, f"cannot arm the next wake: {explain(error)}")
            return None

        if newly_looped or (entry and entry.notified):
            self.in_thread(box.key, work)

    @property
    def looped(self) -> frozenset[str]:
        """The agents whose mail the loop breaker holds."""
        return frozenset(self._looped)

    def holds(self) -> dict[str, str]:
        """Why each agent's mail is waiting."""
        looped = dict.fromkeys(self._looped, state.looped(self._settings.max_hops).text)
        return looped | {key: memory.held for key, memory in self.memories.items() if memory.held}

    def in_thread(self, key: str, work: Callable[[], Finish]) -> None:
        """Run `work` on its own thread, and then what it returns on ours."""

        def back(finish: Finish) -> None:
            self.busy.discard(key)
            if finish:
                finish()
            if key in self._passed_over and key not in self.busy:
                self._passed_over.discard(key)
                self._due[key] = self._store.clock.monotonic()

        threading.Thread(target=lambda: self._post(partial(back, work())), name=f"wake {key}", daemon=True).start()
        self.busy.add(key)

    def _learn(self, name: str, memory: Memory, attempt: Attempt, outcome: Outcome) -> None:
        key, now, result = attempt.mailbox.key, self._store.clock.monotonic(), outcome.result
        if result is Result.NEEDLESS:
            if sessions.of(self._store, attempt.entry):  # it may have been left to a waiter, which may fail
                self._due.setdefault(key, now + RETRY_AFTER[Result.FAILED])
            return
        line = _WORDS[result].format(name=name, reason=outcome.reason)
        if attempt.counts(outcome):
            self._log(line)
            self._note_wake(memory, attempt, outcome)
            return
        self._due[key] = now + RETRY_AFTER[result]
        if result is Result.NOTICED:
            self._log(line)
            memory.noticed_at, memory.held = now, f"left a notice: {outcome.reason}"
            memory.notices += 1
            memory.said = _WORDS[Result.STILL_NO_AGENT].format(name=name, reason=outcome.reason)
            return
        self._say(
            memory, line, f"left a notice: {outcome.reason}" if result is Result.STILL_NO_AGENT else outcome.reason
        )
        if result is Result.DOUBTFUL:
            memory.doubts += 1
        elif result is Result.UNECHOED:
            memory.unechoed = attempt.pane
        elif result is Result.NO_PANE:
            memory.woken_at = memory.noticed_at = None
            memory.wakes = memory.notices = 0

    def _note_wake(self, memory: Memory, attempt: Attempt, outcome: Outcome) -> None:
        now = self._store.clock.monotonic()
        memory.wakes = memory.wakes + 1 if memory.pane == attempt.pane else 1
        memory.woken_at, memory.woken_for = now, memory.unread
        memory.pane, memory.unrecorded = attempt.pane, attempt.unrecorded
        memory.said, memory.doubts = "", 0
        memory.held = state.WOKEN.text if outcome.result is Result.TYPED else f"left a notice: {outcome.reason}"
        if outcome.result is Result.TYPED:
            memory.unechoed = None
        if not (attempt.entry and attempt.entry.status):
            self._due[attempt.mailbox.key] = now + self._settings.remind_interval
        elif sessions.of(self._store, attempt.entry):  # a hook should follow
            self._due.setdefault(attempt.mailbox.key, now + state.FOR_AN_ANSWER)

    def _say(self, memory: Memory, line: str, reason: str) -> None:
        """Log a reason once, not at every look."""
        memory.held = reason
        if line != memory.said:
            memory.said = line
            self._log(line)
