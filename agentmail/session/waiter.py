"""Waking without keys. One waiter for each agent sits beside its CLI, and while it does the mailman types nothing."""

import threading
from contextlib import suppress

from agentmail.clis.base import Adapter, Wake
from agentmail.clis.events import Event, Moment
from agentmail.errors import AgentmailError, explain
from agentmail.identity import liveness, recovery, registry, sessions
from agentmail.identity.sessions import Held
from agentmail.mail import unread, waiting
from agentmail.mailman.log import Log
from agentmail.store import entries, ignore, location, settings
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.team import wakes
from agentmail.wake import WAKE_LINE, record
from agentmail.wake.state import Action, Trigger, decide, retry_delay
from agentmail.wake.turn import Phase

LOOK_EVERY = 0.1
LOOK_UNWATCHED_EVERY = 0.25
LOOK_AT_ALL_EVERY = 2.0


class Waiter:
    def __init__(self, store: Store, adapter: Adapter, token: str, wake: Wake) -> None:
        self._wake = wake
        self._store = store
        self._adapter = adapter
        self._token = token
        self._lock = sessions.waiter_lock(store, token)
        self._failures = 0
        self._failure = ""
        self._retry_at = 0.0

    def serve(self, program: str, *, once: bool = False) -> bool:
        """Wait for as long as the agent lives, or until it has been woken `once`. Tell whether it was the latter."""
        with suppress(FileNotFoundError):  # the first look puts a deleted store back, and takes the lock
            if not self._lock.acquire(patience=0.2):
                return False
        try:
            while held := self._next_wake():
                if self._send(held, program) and once:
                    return True
        finally:
            self._lock.release()
        return False

    def _log(self, line: str) -> None:
        Log(self._store.root, to_file=True)(line)

    def _send(self, held: Held, program: str) -> bool:
        daemon = self._adapter.daemon
        try:
            if daemon and daemon.may_have_left(held.session.id, held.session.holders[0][0]):
                raise AgentmailError("it may have opened another conversation")
            if self._adapter.waker and self._adapter.waker.carries_mail:
                self._wake_with_mail(held, program)
            else:
                self._wake(program, held.session.id, WAKE_LINE)
        except (AgentmailError, OSError) as error:
            self._log(f"could not wake {held.entry.name} without keys: {explain(error)}")
            self._leave_to_the_mailman(explain(error))
            return False
        self._failures = 0
        self._log(f"woke {held.entry.name} without keys")
        return True

    def _wake_with_mail(self, held: Held, program: str) -> None:
        """Such a wake is the turn's prompt. The mail is on record before it goes, since a hook may come at once."""
        from agentmail.session.enrolment import Found
        from agentmail.session.handler import handle

        prompt = Event(Moment.PROMPT, held.session.id, prompt=WAKE_LINE)
        with handle(self._store, self._adapter, prompt, Found(held)) as reply:
            content = reply.for_model or WAKE_LINE
        try:
            self._wake(program, held.session.id, content)
        except (AgentmailError, OSError):
            end = prompt._replace(moment=Moment.INTERRUPT, automatic=True)
            with handle(self._store, self._adapter, end, Found(held)):
                raise

    def _own(self) -> Held | None:
        """Return our session while it lives, whatever has become of the store's path or its files."""
        if place := location.moved(self._store.location):
            self._store = self._store.at(place)
            self._lock.path = sessions.waiter_lock(self._store, self._token).path
            recovery.refresh_backups(self._store)
        store = self._store
        held = sessions.load(store, self._token)
        if held is None and location.anchor(store.location):
            recovery.restore(store)
            held = sessions.load(store, self._token)
        if held and not liveness.is_live(store, held.entry):
            registry.sweep(store)
            return None
        return held if held and self._keeps_the_lock() else None

    def _keeps_the_lock(self) -> bool:
        if self._lock.stands():
            return True
        self._lock.abandon()
        return self._lock.acquire(patience=0.2)

    def _next_wake(self) -> Held | None:
        """Start again if the project was renamed, or the store deleted, in the middle of a look."""
        while True:
            root = files.identity(self._store.root)
            try:
                held = self._wait_until_due()
                if held or not self._has_left(root):
                    return held
            except OSError:
                if not self._has_left(root):
                    raise

    def _has_left(self, root: tuple[int, int] | None) -> bool:
        return bool(location.moved(self._store.location)) or files.identity(self._store.root) != root

    def _wait_until_due(self) -> Held | None:
        while held := self._own():
            box = Mailbox.of(self._store, held.entry.name)
            if settings.usable(self._store).wake != "auto":
                break
            if not box.files():
                self._wait_for_mail(box)
            elif self._is_due_another_try(held):
                self._take_back_from_the_mailman()
            elif self._is_due(held, box) and (claimed := self._record_wake(held)):
                return claimed
            else:
                self._store.clock.wait(threading.Event(), LOOK_EVERY)
        return None

    def _wait_for_mail(self, box: Mailbox) -> None:
        """Return when there is mail, or when the mailbox is no longer the one that we watch."""
        bell = threading.Event()
        folder = files.identity(box.folder)
        with waiting.watched(box.folder, bell) as is_watched:
            while not box.files():
                self._store.clock.wait(bell, LOOK_AT_ALL_EVERY if is_watched else LOOK_UNWATCHED_EVERY)
                bell.clear()
                held = self._own()
                if held is None or Mailbox.of(self._store, held.entry.name).folder != box.folder:
                    return
                if files.identity(box.folder) != folder:
                    return

    def _is_due(self, held: Held, box: Mailbox) -> bool:
        store = self._store
        facts = wakes.facts(store, held.entry, settings.usable(store))
        if decide(facts).action is not Action.SEND or self._awaits_its_first_prompt(held):
            return False  # before any message is opened, since this is asked ten times a second
        survey = unread.survey(box)
        if survey.expired:
            unread.settle_expired(box)
        facts = facts._replace(mail=wakes.mail_in(survey), ignored=box.key in ignore.ignored(store))
        return decide(facts).action is Action.SEND

    def _awaits_its_first_prompt(self, held: Held) -> bool:
        turn = record.turn_of(held.entry)
        within = self._adapter.waker.first_prompt_within if self._adapter.waker else 0
        return turn.phase is Phase.FRESH and 0 <= self._store.clock.time() - turn.started_at < within

    def _record_wake(self, seen: Held) -> Held | None:
        """Record the wake before it goes out, so that the mailman cannot add its own."""
        with entries.editing(self._store) as known:
            held = sessions.with_token(self._store, known, self._token)
            if held is None or held.entry.arming != seen.entry.arming or held.entry.notified:
                return None
            if record.why_keys_are_needed(held.entry):
                return None
            record.apply(held.entry, Trigger.SENT, self._store.clock.time())
        return held

    def _is_due_another_try(self, held: Held) -> bool:
        """Where nothing can be typed, a wake that has failed is ours to try again."""
        is_our_failure = bool(self._failure) and record.why_keys_are_needed(held.entry) == self._failure
        return is_our_failure and "pane" not in held.entry and self._store.clock.monotonic() >= self._retry_at

    def _take_back_from_the_mailman(self) -> None:
        with entries.editing(self._store) as known:
            if held := sessions.with_token(self._store, known, self._token):
                record.need_keys(held.entry, "")

    def _leave_to_the_mailman(self, why: str) -> None:
        self._failure, self._retry_at = why, self._store.clock.monotonic() + retry_delay(self._failures)
        self._failures += 1
        with entries.editing(self._store) as known:
            if held := sessions.with_token(self._store, known, self._token):
                record.apply(held.entry, Trigger.REARMS, self._store.clock.time())
                record.need_keys(held.entry, why)
