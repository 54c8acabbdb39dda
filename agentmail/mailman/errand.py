"""One agent's wake, from finding its pane to recording it. Runs on a thread of its own."""

from contextlib import suppress
from dataclasses import dataclass

from agentmail import terminals
from agentmail.errors import explain
from agentmail.mail import sessions, unread, whereabouts
from agentmail.mail.sessions import Standing
from agentmail.mail.whereabouts import NoPane, Panes
from agentmail.mailman import screen, typist
from agentmail.mailman.typist import Outcome, Result
from agentmail.store import entries
from agentmail.store.entries import Entry
from agentmail.store.mailbox import Mailbox
from agentmail.store.settings import Settings
from agentmail.system.clock import rfc3339
from agentmail.terminals.pane import Address

LOOP_NOTICE = "agentmail has paused a long exchange: `agentmail resume` goes on"


def has_mail(mailbox: Mailbox, settings: Settings) -> bool:
    return unread.survey(mailbox, max_hops=settings.max_hops).wakes


def disarm_if_empty(mailbox: Mailbox, settings: Settings) -> None:
    """A mailbox can be emptied without its reader saying so: by a recall, or a reader that was then killed."""
    with entries.editing(mailbox.store) as known:
        if mailbox.key in known and not has_mail(mailbox, settings):
            known[mailbox.key].pop("notified_at", None)


def tell_of_loop(mailbox: Mailbox, entry: Entry | None, panes: Panes) -> None:
    """Tell whoever sits at the agent's terminal, on the status line. The log and `top` tell those who do not."""
    with suppress(Exception):
        pane = whereabouts.find(mailbox.store, mailbox.key, entry, panes).address
        terminal = terminals.connect(pane.server)
        terminal.notice(pane, terminal.look(pane)._replace(full_screen=True), LOOP_NOTICE)


def glance(mailbox: Mailbox, entry: Entry, panes: Panes) -> str | None:
    """What the agent's screen shows, if that is plainly idle."""
    with suppress(Exception):
        pane = whereabouts.find(mailbox.store, mailbox.key, entry, panes).address
        return screen.read(terminals.connect(pane.server).look(pane)).at_rest
    return None


def count_as_ready(mailbox: Mailbox, seen: Entry) -> None:
    with entries.editing(mailbox.store) as known:
        if (entry := known.get(mailbox.key)) and entry.arming == seen.arming:
            entry["status"] = "ready"
            entry.arm()


@dataclass
class Errand:
    mailbox: Mailbox
    entry: Entry | None
    settings: Settings
    panes: Panes
    unless_at: Address | None
    """Wake only if the agent is somewhere else by now."""
    unechoed: Address | None
    standing: Standing

    pane: Address | None = None
    unrecorded: tuple[object, object] | None = None

    def run(self) -> Outcome:
        outcome = self._wake()
        if outcome.result is Result.NO_PANE and self.standing is Standing.ENDED:
            return Outcome(Result.NO_PANE, "its CLI has ended")
        if (
            outcome.result in (Result.TYPED, Result.NOTICED)
            and self.entry
            and (self.entry.status or self.standing is Standing.ENDED)
        ):
            self._record(self.entry)
        return outcome

    def _wake(self) -> Outcome:
        try:
            self.pane = whereabouts.find(self.mailbox.store, self.mailbox.key, self.entry, self.panes).address
            if self.pane == self.unless_at:
                return Outcome(Result.NEEDLESS)
            return typist.wake(
                terminals.connect(self.pane.server),
                self.pane,
                self._is_still_wanted,
                notice_only=self.settings.wake == "notice",
                may_paste=self.pane != self.unechoed,
                agents_only=self.standing is Standing.ENDED,
            )
        except NoPane as error:
            return Outcome(Result.NO_PANE, str(error))
        except Exception as error:  # whatever it is, it must not end this agent's wakes
            return Outcome(Result.FAILED, explain(error))

    def _is_still_wanted(self) -> bool:
        with suppress(OSError):
            self.entry = entries.load(self.mailbox.store).get(self.mailbox.key)
        standing = sessions.standing(self.mailbox.store, self.entry)
        if Standing.ENDED in (standing, self.standing) or (
            standing is Standing.KEYLESS and self.settings.wake == "auto"
        ):
            if standing is not self.standing:
                return False
        elif self.entry and self.entry.status:
            woken = self.entry.notified and standing is not Standing.UNANSWERED
            if woken or self.entry.status != "ready":
                return False
        return has_mail(self.mailbox, self.settings)

    def _record(self, woken: Entry) -> None:
        store = self.mailbox.store
        try:
            with entries.editing(store) as known:
                if (entry := known.get(self.mailbox.key)) and entry.arming == woken.arming:
                    entry["notified_at"] = rfc3339(store.clock.time())
                    if session := sessions.of(store, entry):
                        sessions.keep(entry, session._replace(rung=0))
        except OSError as error:
            self.unrecorded = woken.arming
            store.warn(f"the wake of {woken.name} was not recorded: {explain(error)}")
