"""One attempt to wake an agent, from finding its pane to recording the wake. Each runs on a thread of its own."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from agentmail import clis, terminals
from agentmail.errors import explain
from agentmail.identity import sessions
from agentmail.identity.panes import NoPane, Panes
from agentmail.mail import unread
from agentmail.mailman import typist
from agentmail.mailman.typist import Outcome, Result
from agentmail.store import entries
from agentmail.store.entries import Entry
from agentmail.store.mailbox import Mailbox
from agentmail.store.settings import Settings
from agentmail.team import wakes
from agentmail.team.snapshot import Snapshot
from agentmail.terminals.base import Address, Occupied
from agentmail.wake import WAKE_LINE, record, screen, turn
from agentmail.wake.state import Action, Trigger, decide

LOOP_NOTICE = "agentmail has paused a long exchange: `agentmail resume` goes on"


def has_mail(mailbox: Mailbox, settings: Settings) -> bool:
    return unread.survey(mailbox, max_hops=settings.max_hops).wakes


def disarm_if_empty(mailbox: Mailbox, settings: Settings) -> None:
    """A mailbox can be emptied without its reader saying so: by a recall, or a reader that was then killed."""
    with entries.editing(mailbox.store) as known:
        if mailbox.key in known and not has_mail(mailbox, settings):
            record.apply(known[mailbox.key], Trigger.MAIL_GONE, mailbox.store.clock.time())


def tell_of_loop(mailbox: Mailbox, entry: Entry | None, panes: Panes) -> None:
    """Tell whoever sits at the agent's terminal, on the status line. The log and `top` tell those who do not."""
    with suppress(Exception):
        pane = panes.find(mailbox.key, entry).address
        terminal = terminals.connect(pane.server)
        terminal.notice(pane, terminal.look(pane)._replace(full_screen=True), LOOP_NOTICE)


class Glance(NamedTuple):
    at_rest: str | None = None
    """What the screen shows, if that is plainly idle."""
    failure: str = ""


def glance(mailbox: Mailbox, entry: Entry, panes: Panes) -> Glance:
    with suppress(Exception):
        pane = panes.find(mailbox.key, entry).address
        seen = terminals.connect(pane.server).look(pane)
        known = wakes.known_agents(mailbox.store, entry)
        activity = screen.activity(seen, known)
        failure = activity.detail if activity and activity.state == "failed" else ""
        return Glance(screen.read(seen, known).at_rest, failure)
    return Glance()


def count_as_ready(mailbox: Mailbox, seen: Entry, failure: str) -> None:
    """Record the end of a turn as its hook would have."""
    with entries.editing(mailbox.store) as known:
        if (entry := known.get(mailbox.key)) and entry.arming == seen.arming:
            now = mailbox.store.clock.time()
            if "session" in entry:
                record.put_turn(entry, turn.ended(record.turn_of(entry), now, failure))
            record.apply(entry, Trigger.RESTS, now)


@dataclass
class Attempt:
    mailbox: Mailbox
    entry: Entry | None
    settings: Settings
    panes: Panes
    unless_at: Address | None
    """Wake only if the agent is somewhere else by now."""
    unechoed: Address | None
    to_successor: bool
    is_urgent: bool
    """Urgent mail has come since the last wake."""
    left_to_waiter_for: float
    may_notice: bool
    has_had_a_notice: bool
    takes_doubt_for_a_wake: bool

    pane: Address | None = None
    unrecorded: tuple[object, object] | None = None

    def run(self) -> Outcome:
        outcome = self._wake()
        if outcome.result is Result.NO_PANE and self.to_successor:
            return Outcome(Result.NO_PANE, "its CLI has ended")
        if outcome.result is Result.DOUBTFUL and self.takes_doubt_for_a_wake:
            outcome = Outcome(Result.TYPED)
        if self.counts(outcome) and self.entry and (self.entry.status or self.to_successor):
            self._record(self.entry)
        return outcome

    def counts(self, outcome: Outcome) -> bool:
        """A notice spends no wake, unless notices are all that the settings allow."""
        return outcome.result is Result.TYPED or (outcome.result is Result.NOTICED and self.settings.wake == "notice")

    def _rules(self) -> typist.Rules:
        notice_only = self.settings.wake == "notice"
        return typist.Rules(
            agents=wakes.known_agents(self.mailbox.store, self.entry),
            notice_only=notice_only,
            may_paste=self.pane != self.unechoed,
            may_notice=self.may_notice or notice_only,
            may_notice_a_person=self.entry is not None or not self.has_had_a_notice,
            clis_only=self.to_successor,
        )

    def _wake(self) -> Outcome:
        try:
            try:
                self.pane = self.panes.find(self.mailbox.key, self.entry).address
            except NoPane as error:
                return self._by_command(Outcome(Result.NO_PANE, str(error)))
            if self.pane == self.unless_at:
                return Outcome(Result.NEEDLESS)
            outcome = typist.wake(terminals.connect(self.pane.server), self.pane, self._is_still_wanted, self._rules())
            return self._by_command(outcome) if outcome.reason == screen.UNKNOWN_SCREEN else outcome
        except Occupied as error:
            return Outcome(Result.HELD, str(error))
        except Exception as error:  # whatever it is, it must not end this agent's wakes
            return Outcome(Result.FAILED, explain(error))

    def _by_command(self, held: Outcome) -> Outcome:
        """Wake without keys a CLI that cannot be typed to, and that has no waiter."""
        store = self.mailbox.store
        session = sessions.of(store, self.entry)
        waker = clis.named(session.cli).waker if session and session.cli in clis.MODULES else None
        if not (self.entry and session and waker and waker.wake) or waker.carries_mail:
            return held
        has_no_queue = not session.id or record.why_keys_are_needed(self.entry)
        if self.to_successor or has_no_queue or self.settings.wake != "auto" or not self._is_still_wanted():
            return held
        waker.wake(session.cli, session.id, WAKE_LINE)
        return Outcome(Result.TYPED)

    def _is_still_wanted(self) -> bool:
        store = self.mailbox.store
        with suppress(OSError):
            self.entry = entries.load(store).get(self.mailbox.key)
        facts = Snapshot(store, looks=False).facts(self.mailbox.key, self.entry, self.settings)
        facts = facts._replace(has_new_urgent_mail=self.is_urgent, left_to_waiter_for=self.left_to_waiter_for)
        action = decide(facts).action
        wanted = Action.TYPE_TO_SUCCESSOR if self.to_successor else Action.TYPE
        return action is wanted and has_mail(self.mailbox, self.settings)

    def _record(self, woken: Entry) -> None:
        store = self.mailbox.store
        try:
            with entries.editing(store) as known:
                if (entry := known.get(self.mailbox.key)) and entry.arming == woken.arming:
                    record.apply(entry, Trigger.TYPED, store.clock.time(), has_ended=self.to_successor)
        except OSError as error:
            self.unrecorded = woken.arming
            store.warn(f"the wake of {woken.name} was not recorded: {explain(error)}")
