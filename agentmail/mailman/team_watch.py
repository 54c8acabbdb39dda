"""Noticing what the person has to hear of. Each cause is told once."""

from collections.abc import Callable, Iterable

from agentmail.errors import Aborted, explain
from agentmail.identity import sessions
from agentmail.mailman import notifier
from agentmail.mailman.notifier import Notice
from agentmail.mailman.task_watch import RECOVERED_AFTER, TaskWatch
from agentmail.store import entries, mailman_notes, names, records
from agentmail.store.entries import Entries, Entry
from agentmail.store.mailbox import Mailbox
from agentmail.store.mailman_notes import SeenScreen
from agentmail.store.store import Store
from agentmail.team import decisions
from agentmail.team.snapshot import Snapshot
from agentmail.wake import record
from agentmail.wake.activity import STUCK, Activity

STUCK_FOR = 30
LOOK_AT_AGENTS_EVERY = 10
LOOK_AT_TASKS_EVERY = 1
_TOLD = "mailman.told"

Causes = dict[str, Notice | None]
"""Each cause that stands, under a name of its own. One with no notice is kept only if it has been told."""


class TeamWatch:
    """Its rounds run on a thread of their own, one at a time."""

    def __init__(self, store: Store, log: Callable[[str], None]) -> None:
        self._store, self._log = store, log
        self._inbox = Mailbox(store, names.PERSON_KEY)
        self._told = records.load(store, _TOLD, dict[str, list[str]])
        self._tasks = TaskWatch(store, log)
        self._agents_at = self._tasks_at = 0.0
        self._mail: set[str] = set()
        self._suspected: Entries = {}
        self._entries_version: object = None
        self._seen: dict[str, SeenScreen] | None = None

    def is_due(self, looped: frozenset[str]) -> bool:
        now = self._store.clock.monotonic()
        try:
            has_news = set(self._inbox.files()) != self._mail or looped != set(self._told.get("loop", ()))
            has_tasks = now >= self._tasks_at and self._tasks.is_due()
        except OSError:
            has_news = has_tasks = False
        return has_news or has_tasks or now >= self._agents_at

    def round(self, looped: frozenset[str]) -> None:
        for step in (self._tell_of_mail, lambda: self._tell_of_loops(looped), self._watch_agents, self._watch_tasks):
            try:
                step()
            except Aborted:
                continue  # nothing can be sent until that is cleared
            except Exception as error:  # whatever it is, it must not end the rounds
                self._store.warn(f"cannot watch over the team: {explain(error)}")

    def _tell(self, kind: str, causes: Causes) -> None:
        before = self._told.get(kind, [])
        fresh = [notice for cause, notice in causes.items() if notice and cause not in before]
        self._told[kind] = [cause for cause, notice in causes.items() if notice or cause in before]
        for notice in dict.fromkeys(fresh):
            notifier.notify(self._store, notice, self._log)
        if self._told[kind] != before:
            records.save(self._store, _TOLD, self._told)

    def _tell_of_mail(self) -> None:
        causes: Causes = {}
        for file in self._inbox.files():
            envelope = None if file in self._mail else self._inbox.load(file)
            if envelope or file in self._mail:
                is_news = envelope and not envelope.get("quiet")
                causes[file] = Notice("mail", str(envelope["from"])) if envelope and is_news else None
        self._mail = set(causes)
        self._tell("mail", causes)

    def _tell_of_loops(self, looped: Iterable[str]) -> None:
        self._tell("loop", {key: Notice("loop", names.from_key(key)) for key in looped})

    def _watch_tasks(self) -> None:
        now = self._store.clock.monotonic()
        if now >= self._tasks_at and self._tasks.is_due():
            self._tasks_at = now + LOOK_AT_TASKS_EVERY
            self._tasks.round()

    def _watch_agents(self) -> None:
        store = self._store
        if store.clock.monotonic() < self._agents_at:
            return
        self._agents_at = store.clock.monotonic() + LOOK_AT_AGENTS_EVERY
        decisions.tell_untold(store)
        team = Snapshot(store)
        causes: Causes = {}
        for key, entry in self._suspects().items():
            if key not in team.roster.ignored:
                causes |= self._causes(key, entry.name, team.of(entry.name))
        if team.seen != (self._seen or {}) or (self._seen is None and store.has(store.path(mailman_notes.SCREENS))):
            mailman_notes.publish_screens(store, team.seen)
        self._seen = team.seen
        self._tell("stuck", causes)

    def _suspects(self) -> Entries:
        version = entries.version(self._store)
        if version != self._entries_version:
            self._suspected = {key: each for key, each in entries.load(self._store).items() if self._may_be_stuck(each)}
            self._entries_version = version
        return self._suspected

    def _may_be_stuck(self, entry: Entry) -> bool:
        """This asks no terminal, so that an idle team costs nothing."""
        session = sessions.of(self._store, entry)
        if entry.status in ("ready", "offline"):
            return bool(session and record.turn_of(entry).failure and not session.ended)
        return session is not None or "pane" in entry

    def _causes(self, key: str, name: str, activity: Activity) -> Causes:
        clock = self._store.clock
        length = clock.time() - activity.since
        failure = f"{key} failed"
        if activity.state not in STUCK:
            return {failure: None} if activity.state == "busy" and length < RECOVERED_AFTER else {}
        cause = failure if activity.state == "failed" else f"{key} blocked {activity.since}"
        if length < STUCK_FOR:
            self._agents_at = min(self._agents_at, clock.monotonic() + STUCK_FOR - length)
            return {cause: None}
        return {cause: Notice(activity.state, name)}
