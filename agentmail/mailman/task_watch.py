"""Seeing to it that tasks get finished: waking a holder that idles, and telling the sender of one that cannot go on."""

import shlex
from collections import defaultdict
from collections.abc import Callable

from agentmail import clis
from agentmail.errors import AgentmailError
from agentmail.identity import renames, sessions
from agentmail.identity.caller import Caller
from agentmail.identity.sessions import Session
from agentmail.mail import task_changes, task_text, unread
from agentmail.mail.sending import Draft, Sender
from agentmail.mailman import notifier
from agentmail.mailman.notifier import Notice
from agentmail.store import abort, archive, delivery, entries, names, pause, records, settings, tasks
from agentmail.store.entries import Entry
from agentmail.store.mailbox import Mailbox
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.system.clock import parse_time, rfc3339
from agentmail.team import reminders, stalls
from agentmail.team.open_tasks import Debts, Follower
from agentmail.team.snapshot import Snapshot
from agentmail.team.stalls import MOST_WAKES, Holder, Stall, Stalls
from agentmail.wake import record
from agentmail.wake.turn import Phase

LOOK_EVERY = 10
"""With no change in the store, only a pane or a screen can have news."""
RETRIES_FOR = 30
"""Seconds that a CLI may try again by itself before that counts as a failure."""
RECOVERED_AFTER = 60
"""Seconds of work after which a failure is a new one. A shorter turn may be one more try that fails."""
AFTER_A_RESET = 2
_WAKE_GOOD_FOR = 600
_NEGLECT = "neglect"

Report = tuple[str, str, list[Envelope]]
"""A holder's name, the cause, and the tasks whose senders have not heard of it."""


class TaskWatch:
    def __init__(self, store: Store, log: Callable[[str], None]) -> None:
        self._store, self._log = store, log
        self._follower = Follower(store)
        self._holders = stalls.holders(store)
        self._entries_version: object = None
        self._due_at = 0.0

    def is_due(self) -> bool:
        has_news = self._due_at < float("inf") and entries.version(self._store) != self._entries_version
        return has_news or self._store.clock.time() >= self._due_at or self._follower.may_have_changed()

    def round(self) -> None:
        store = self._store
        self._entries_version = entries.version(store)
        self._due_at = store.clock.time() + LOOK_EVERY
        debts = self._follower.debts()
        if not (debts.tasks or self._holders):
            self._due_at = float("inf")
        elif abort.reason(store) is None:
            self._withdraw_reminders(debts)
            look = _Look(store, debts, self._log)
            holders = {key: look.at(key, self._holders.get(key, Holder())) for key in debts.tasks}
            look.report()
            self._due_at = min(self._due_at, look.due_at)
            if holders != self._holders:
                records.save(store, stalls.FILE, holders, durable=False)
                self._holders = holders

    def _withdraw_reminders(self, debts: Debts) -> None:
        """One that still waits must not send its reader back to a task that has been moved or closed."""
        for key, holder in self._holders.items():
            if holder.reminder and not {each["id"] for each in debts.tasks.get(key, ())}.issuperset(holder.reminded_of):
                Mailbox(self._store, key).remove({holder.reminder})


class _Look:
    """One look at all the holders."""

    def __init__(self, store: Store, debts: Debts, log: Callable[[str], None]) -> None:
        self._store, self._debts, self._log = store, debts, log
        self._team = Snapshot(store, looks=False)
        self._stalls = Stalls(store, self._team, debts)
        self._now = store.clock.time()
        self._wait = settings.usable(store).task_wait
        self._reports: list[Report] = []
        self._for_the_person: list[str] = []
        self.due_at = float("inf")

    def _has_come(self, moment: float) -> bool:
        """Tell whether it is that late. If not, have the next look come then."""
        if self._now < moment:
            self.due_at = min(self.due_at, moment)
        return self._now >= moment

    def at(self, key: str, holder: Holder) -> Holder:
        """Act on one holder, and return what to remember of it."""
        entry = self._team.roster.entries.get(key)
        if entry is None:
            return Holder()
        own = self._debts.tasks[key]
        holder = _only_about(holder, {each["id"] for each in own})
        if 0 < holder.deaf_at < record.turn_of(entry).ended_at and not self._has_waking_mail(entry):
            holder = holder._replace(deaf_at=0, wakes={}, neglected=[], told={})
        stall = self._stalls.of(key)
        session = sessions.of(self._store, entry)
        if session and self._may_be_woken(key, entry, session, stall):
            holder = self._wake_if_due(entry, session, holder, own)
        if stall is None:
            return self._recovered(entry, holder)
        if not self._has_lasted(entry, stall):
            return holder
        # The sender of a task for an agent that had left already was told so by `send`.
        has_left_before = stall.kind == "gone" and entry.status == "offline"
        news = [each for each in own if not (has_left_before and str(entry.get("updated_at")) < tasks.given_at(each))]
        return self._tell(entry.name, holder, news, stall)

    # Waking the holder

    def _may_be_woken(self, key: str, entry: Entry, session: Session, stall: Stall | None) -> bool:
        is_there = not (stall and stall.kind == "gone") and not session.one_off and key not in self._team.roster.ignored
        is_at_rest = entry.status != "work" and not record.turn_of(entry).is_left_alone
        return is_there and is_at_rest and not pause.halt(self._store)

    def _wake_if_due(self, entry: Entry, session: Session, holder: Holder, own: list[Envelope]) -> Holder:
        turn = record.turn_of(entry)
        if turn.phase in (Phase.UNKNOWN, Phase.FRESH) and not turn.ended_at:
            if not (session.is_named or session.is_resumed):
                return holder  # the person may have started it for something else
            if holder.session != session.token:
                return self._wake(entry, session, Holder(session.token), own, "You have started with open tasks.")
        if (reset := self._team.of(entry.name).until) and reset != holder.reset:
            if not self._has_come(reset + AFTER_A_RESET):
                return holder
            why = "Your usage limit has been reset, and you have open tasks."
            return self._wake(entry, session, holder._replace(reset=reset), own, why)
        if self._wait is None or self._debts.awaited.get(names.key(entry.name)):
            return holder
        return self._wake_for_idling(entry, session, holder, own, self._wait)

    def _wake_for_idling(
        self, entry: Entry, session: Session, holder: Holder, own: list[Envelope], wait: float
    ) -> Holder:
        """The waits double. The last wake gets as long as the first to show an effect."""
        since = max(parse_time(entry.get("updated_at")) or 0, holder.woken_at)
        spent = [each for each in own if holder.wakes.get(each["id"], 0) >= MOST_WAKES]
        if len(spent) > len(holder.neglected) and self._has_come(since + wait):
            holder = holder._replace(neglect=self._neglect(entry), neglected=[each["id"] for each in spent])
            if self._has_waking_mail(entry):
                holder = holder._replace(deaf_at=self._now)
            untold = [each for each in spent if each["id"] not in holder.told]
            holder = self._tell(entry.name, holder, untold, Stall(_NEGLECT, holder.neglect))
        counts = {each["id"]: count for each in own if (count := holder.wakes.get(each["id"], 0)) < MOST_WAKES}
        first_given = min((tasks.given_at(each) for each in own if each["id"] in counts), default="")
        since = max(since, parse_time(first_given) or 0)
        if not counts or not self._has_come(since + wait * 2 ** min(counts.values())):
            return holder
        if self._has_waking_mail(entry):
            holder = holder._replace(deaf_at=self._now)
        unspent, earlier = [each for each in own if each["id"] in counts], holder.reminder
        holder = self._wake(entry, session, holder, unspent, "You are idle with open tasks.")
        if holder.deaf_at == self._now or holder.reminder != earlier:
            return holder._replace(wakes=holder.wakes | {task_id: count + 1 for task_id, count in counts.items()})
        return holder

    def _has_waking_mail(self, entry: Entry) -> bool:
        return bool(unread.survey(Mailbox.of(self._store, entry.name)).wakes)

    def _wake(self, entry: Entry, session: Session, holder: Holder, own: list[Envelope], why: str) -> Holder:
        """Send the mail that wakes it, unless it has such mail already."""
        store = self._store
        holder = holder._replace(woken_at=self._now)
        waiting = unread.survey(Mailbox.of(store, entry.name))
        read = [each for each in own if archive.receipt(store, each["id"])]
        if waiting.wakes or waiting.looped or not read or _may_be_cleared(session):
            return holder
        copy = task_changes.news(store, entry.name, reminders.to_go_on(why, read), read[0])
        copy.envelope["expires_at"] = rfc3339(self._now + _WAKE_GOOD_FOR)
        delivery.deliver(store, [copy])
        self._log(f"reminded {entry.name} of {len(read)} open task(s)")
        return holder._replace(reminder=copy.envelope["id"], reminded_of=[each["id"] for each in read])

    def _neglect(self, entry: Entry) -> str:
        if self._has_waking_mail(entry):
            why = self._team.why_mail_waits(names.key(entry.name)).about()
            return f"{entry.name} does not wake for its mail ({why})"
        return f"{entry.name} is idle again after {MOST_WAKES} reminders"

    # Telling the senders

    def _has_lasted(self, entry: Entry, stall: Stall) -> bool:
        since = self._team.of(entry.name).since
        if stall.kind == "circle":
            return self._has_come(since + (self._wait or settings.Settings().task_wait or 0))
        return stall.kind == "gone" or entry.status != "work" or self._has_come(since + RETRIES_FOR)

    def _recovered(self, entry: Entry, holder: Holder) -> Holder:
        """Forget the stalls that are over, so that the senders hear of the next."""
        found = self._team.of(entry.name)
        if found.state == "busy" and self._now - found.since < RECOVERED_AFTER:
            return holder
        is_lasting = (_NEGLECT, "circle")  # telling of these again would wake the same agents round and round
        return holder._replace(told={task: told for task, told in holder.told.items() if told.startswith(is_lasting)})

    def _tell(self, name: str, holder: Holder, own: list[Envelope], stall: Stall) -> Holder:
        mark = f"{stall.kind} {stall.episode}"
        untold = [each for each in own if holder.told.get(each["id"]) != mark]
        if not untold:
            return holder
        self._reports.append((name, stall.text, untold))
        if stall.kind != "failed":  # the person hears of that whether or not it has tasks
            self._for_the_person.append(name)
        return holder._replace(told=holder.told | {each["id"]: mark for each in untold})

    def report(self) -> None:
        """Send each sender one message."""
        store = self._store
        by_sender: dict[str, list[Report]] = defaultdict(list)
        for name, cause, untold in self._reports:
            grouped = defaultdict(list)
            for task in untold:
                grouped[renames.party(store, task, "from")].append(task)
            for sender, own in grouped.items():
                by_sender[sender].append((name, cause, own))
        for sender, reports in by_sender.items():
            words = "\n".join(task_text.within_limit([_worded(*each) for each in reports]))
            draft = Draft([], words, reply_to=reports[0][2][0]["id"])
            try:
                Sender(store, Caller(names.MAILMAN), counts_hops=False).send(draft)
            except AgentmailError as error:
                self._log(f"could not tell {sender} of a stalled task: {error}")
        if self._for_the_person:
            notifier.notify(store, Notice("stalled", self._for_the_person[0]), self._log)


def _may_be_cleared(session: Session) -> bool:
    daemon = clis.named(session.cli).daemon if session.cli in clis.MODULES and session.id else None
    return bool(daemon and session.is_placed and daemon.may_have_left(session.id, session.holders[0][0]))


def _only_about(holder: Holder, ids: set[str]) -> Holder:
    if not ids.issuperset(holder.reminded_of):
        holder = holder._replace(reminder="", reminded_of=[])
    return holder._replace(
        wakes={each: count for each, count in holder.wakes.items() if each in ids},
        neglected=[each for each in holder.neglected if each in ids],
        told={each: told for each, told in holder.told.items() if each in ids},
    )


def _worded(holder: str, cause: str, own: list[Envelope]) -> str:
    first, *others = own
    if others:
        ids = task_text.first_ids([each["id"] for each in own])
        news = f"{cause}, and has not done {len(own)} of your tasks: {ids}."
        command = f"assign --from {shlex.quote(holder)} NAME"
    else:
        news = f"{cause}, and has not done your task #{first['id']}: {first['payload']}"
        command = f"assign {first['id']} NAME"
    if "from_host" in first:
        command = f'send NAME --task --replaces {first["id"]} "TEXT"'
    return f"{news}\nTo give the work to another agent: `agentmail {command}`"
