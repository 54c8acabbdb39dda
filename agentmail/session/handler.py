"""What a hook does at each moment of a session: it records the agent's state, and hands over its mail."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from agentmail import text
from agentmail.clis.base import Adapter, Event, Moment, Reply
from agentmail.identity import evidence, liveness, sessions
from agentmail.identity.sessions import Held
from agentmail.mail import display, loop_limit, onboarding
from agentmail.session import background, enrolment, guarding, halting
from agentmail.session.enrolment import Found
from agentmail.store import entries, handovers, mailbox, message, names, pause, pins, tasks
from agentmail.store.mailbox import Mailbox
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.wake import WAKE_LINE, record
from agentmail.wake.state import Trigger, retry_delay

_NO_MAIL = "agentmail: your mail has been read already, and no more is waiting."
_TWIN_HOOK_WITHIN = 10
_ECHO_WITHIN = 2


@contextmanager
def handle(store: Store, adapter: Adapter, event: Event) -> Iterator[Reply]:
    """Yield the reply, for the block to write. Its mail counts as handed over only if the block ends well."""
    found = enrolment.find(store, adapter, event)
    with ExitStack() as claims:
        yield _Hook(store, adapter, event, found, claims).run() if found else Reply()


class _Hook:
    def __init__(self, store: Store, adapter: Adapter, event: Event, found: Found, claims: ExitStack) -> None:
        self._store = store
        self._adapter = adapter
        self._event = event
        self._found = found
        self._claims = claims
        self._has_missed_mail = False
        self._ends_turn = ""
        self._entry, self._session = found.held
        self._mailbox = Mailbox.of(store, self._entry.name)
        self._for_model: list[str] = []
        self._for_person: list[str] = []

    def run(self) -> Reply:
        moment = self._event.moment
        if self._echoes_a_stop() or not self._settle_handover():
            return Reply()
        if self._found.is_new or (self._session.lost_briefing and moment is Moment.PROMPT):
            self._brief()
        if moment in (Moment.PROMPT, Moment.TOOL) and self._event.is_heard:
            self._for_model += guarding.news(self._store, self._event, self._found.held)
        if moment not in (Moment.TOOL, Moment.DIALOG, Moment.COMPACT, Moment.END):
            background.keep_process_lock(self._store, self._session)
            if fault := background.keep_mailman(self._store):
                self._for_person.append(f"agentmail cannot start its mailman: {fault}")
        {
            Moment.START: self._start,
            Moment.PROMPT: self._prompt,
            Moment.TOOL: self._tool,
            Moment.DIALOG: self._dialog,
            Moment.COMPACT: self._compact,
            Moment.STOP: self._stop,
            Moment.INTERRUPT: self._interrupt,
            Moment.END: self._end,
        }[moment]()
        return Reply("\n\n".join(self._for_model), " ".join(self._for_person), ends_turn=self._ends_turn)

    @contextmanager
    def _editing(self) -> Iterator[Held]:
        with entries.editing(self._store, mentioning=self._session.token) as known:
            # If the session has gone meanwhile, the change goes to our own copy and is dropped.
            yield sessions.with_token(self._store, known, self._session.token) or self._found.held

    def _record(self, *triggers: Trigger, needs_keys: str | None = None, **changes: Any) -> None:
        from agentmail.identity import registry

        now = self._store.clock.time()
        with self._editing() as held:
            for trigger in triggers:
                record.apply(held.entry, trigger, now)
            if needs_keys is not None:
                record.need_keys(held.entry, needs_keys)
            if self._event.moment is not Moment.START:
                held.entry["last_read_at"] = int(now * 1000)
                changes = {"briefed": "", "at_dialog": False, "failure": ""} | changes
            if Trigger.RESTS in triggers and self._event.moment is not Moment.START:
                changes["turn_ended_at"] = now
            registry.update(held, **changes)

    def _echoes_a_stop(self) -> bool:
        """Tell whether an interrupt is only the end of the last turn again. A wake may have begun the next by now."""
        idle_at, ended_at = self._event.idle_at, self._session.turn_ended_at
        return bool(idle_at) and idle_at < ended_at + _ECHO_WITHIN and self._session.prompted_at < ended_at

    def _settle_handover(self) -> bool:
        """Act on what this event shows of the mail that was last handed over. Tell whether it is ours to answer."""
        earlier = handovers.load(self._store, self._mailbox.key)
        if earlier is None:
            return True
        from agentmail.identity import registry
        from agentmail.session import handover

        fate = handover.settle(self._mailbox, self._adapter, self._event, earlier, self._session.token)
        self._has_missed_mail = fate is handover.Fate.MISSED
        if self._has_missed_mail and self._event.moment in (Moment.PROMPT, Moment.STOP, Moment.INTERRUPT):
            self._back_off()
        elif fate is handover.Fate.RECEIVED and self._session.misses:
            with self._editing() as held:
                registry.update(held, misses=0, retry_at=0)
        return fate is not handover.Fate.TWIN

    def _back_off(self) -> None:
        """Make each wake wait longer than the last, since whatever kept the mail from the model may last."""
        from agentmail.identity import registry
        from agentmail.mailman.log import Log

        delay = retry_delay(self._session.misses)
        with self._editing() as held:
            registry.update(held, misses=self._session.misses + 1, retry_at=self._store.clock.time() + delay)
        why = self._event.failed or "its turn failed or was interrupted"
        Log(self._store.root, to_file=True)(f"the model of {self._entry.name} did not get its mail ({why[:200]})")

    def _brief(self) -> None:
        from agentmail.identity import caller
        from agentmail.identity.panes import Panes
        from agentmail.mail.roster import Roster

        if self._event.moment is Moment.START and self._has_a_twin():
            return
        others = Roster(self._store, caller.of_session(self._store, self._entry), Panes(self._store)).agents()
        boxes = mailbox.keys(self._store)  # a window that has never used its mail may be anything
        present = [each for each in others if (each.entry.status != "offline" if each.entry else each.key in boxes)]
        self._for_model.append(
            onboarding.briefing(self._entry.name, [each.name for each in present], pins.load(self._store))
        )
        self._remind()
        if len(self._session.holders) > 1 and self._adapter.daemon:
            self._for_person.append(self._adapter.daemon.hides_the_terminal.format(self._entry.name))
        elif not ("pane" in self._entry or self._session.keyless or self._session.passing):
            self._for_person.append(onboarding.CANNOT_BE_WOKEN)

    def _has_a_twin(self) -> bool:
        """The user's settings and the project's may both have our hook. Of those two, the first one briefs."""
        from agentmail.identity import registry

        now = self._store.clock.time()
        cause = self._event.cause or "start"
        with self._editing() as held:
            if held.session.briefed == cause and now - held.session.briefed_at < _TWIN_HOOK_WITHIN:
                return True
            registry.update(held, briefed=cause, briefed_at=now)
        return False

    def _start(self) -> None:
        """Context starts no turn, so mail waits for the first prompt. An idle agent is woken for it at once."""
        if not self._event.is_heard:
            self._for_model.clear()
        goes_on_working = self._event.carries_on and self._found.was_at_work
        trigger = Trigger.WORKS if goes_on_working else Trigger.RESTS
        self._record(trigger, needs_keys=self._adapter.before_first_prompt, lost_briefing=not self._event.is_heard)
        if self._adapter.wake_runs_no_hook:
            background.keep_waiter(self._store, self._adapter, self._session)

    def _prompt(self) -> None:
        prompt = self._event.prompt
        is_a_wake = WAKE_LINE in prompt
        # A CLI may pass what a stop hook said through this hook.
        is_our_own = prompt.startswith((onboarding.MAIL_HEADING, onboarding.REMINDER_HEADING))
        is_a_persons = not (is_a_wake or self._event.automatic or is_our_own)
        if is_a_persons:
            loop_limit.person_spoke(self._store, names.key(self._entry.name))
        prompted_at = self._store.clock.time() if is_a_persons else 0
        self._record(
            Trigger.WORKS,
            needs_keys="",
            fresh=False,
            stops=0,
            lost_briefing=False,
            halted=False,
            prompted_at=prompted_at,
        )
        background.keep_waiter(self._store, self._adapter, self._session)
        is_owed_mail = is_a_wake or self._session.fresh or self._has_missed_mail or self._session.misses
        if self._adapter.hides_compactions and not (self._found.is_new or self._session.lost_briefing or is_our_own):
            self._remind()
        if not is_owed_mail:
            self._hand_over(only=lambda envelope: bool(envelope.get("quiet")))
        elif not self._hand_over() and is_a_wake and not self._mailbox.files():
            self._for_model.append(_NO_MAIL)

    def _tool(self) -> None:
        if why := halting.halt(self._store, self._session):
            self._end_turn(why)
            return
        session = self._session
        if self._entry.status != "work" or session.stops or session.at_dialog or session.halted:
            self._record(Trigger.WORKS, stops=0, halted=False)
        files = self._mailbox.files() if self._event.is_heard else []
        if not files:
            return
        overdue = self._overdue(files)
        if overdue or any(map(message.is_urgent, files)):
            self._hand_over(
                only=lambda envelope: bool(envelope.get("urgent") or (overdue and not envelope.get("quiet")))
            )

    def _overdue(self, files: list[str]) -> bool:
        """Tell whether ordinary mail has waited long enough for the turn to end. Later mail then comes with it."""
        from agentmail.mail import unread
        from agentmail.store import settings

        patience = settings.usable(self._store).busy_wait
        if patience is None:
            return False
        cutoff = (self._store.clock.time() - patience) * 1000
        old = [file for file in files if (message.stamp(file) or 0) <= cutoff]
        return unread.survey(self._mailbox, old).wakes

    def _end_turn(self, why: str) -> None:
        if not self._adapter.hook_can_end_turn:
            self._for_model.append(f"{why}. {halting.STOP_NOW}")
            self._record(Trigger.WORKS)
            return
        self._ends_turn = why
        self._record(Trigger.RESTS)
        background.keep_waiter(self._store, self._adapter, self._session)

    def _remind(self, *, once: bool = False) -> bool:
        """Tell the agent of the tasks and questions that it holds. Tell whether there were any."""
        if not os.path.lexists(self._store.path(tasks.FOLDER)):
            return False
        from agentmail.team import reminders

        name = self._entry.name
        said = reminders.once(self._store, name) if once else reminders.listing(reminders.held_by(self._store, name))
        if said:
            self._for_model.append(said)
        return bool(said)

    def _dialog(self) -> None:
        self._for_model.clear()
        self._record(Trigger.WORKS, at_dialog=True, at_question=self._event.is_a_question)

    def _compact(self) -> None:
        self._for_model.clear()
        self._record(lost_briefing=True)

    def _stop(self) -> None:
        stops = self._session.stops + 1
        limit = self._adapter.most_continuations
        may_go_on = self._event.is_heard and not self._has_missed_mail and (limit is None or stops <= limit)
        if may_go_on and not pause.halt(self._store) and (self._continue_with_mail() or self._continue_to_answer()):
            self._record(Trigger.WORKS, stops=stops)
            background.follow_turn(self._store, self._adapter, self._session)
            return
        self._for_model.clear()  # only mail is worth another turn
        self._record(Trigger.RESTS, stops=stops, failure=self._event.failed[:200])
        background.keep_waiter(self._store, self._adapter, self._session)

    def _continue_with_mail(self) -> bool:
        """Quiet mail comes along with other mail, and keeps no turn going by itself."""
        if not self._mailbox.files():
            return False
        from agentmail.mail import unread

        return unread.survey(self._mailbox).wakes and self._hand_over()

    def _continue_to_answer(self) -> bool:
        return not (self._event.failed or self._found.is_new) and self._remind(once=True)

    def _interrupt(self) -> None:
        self._for_model.clear()
        self._record(Trigger.RESTS, needs_keys=self._adapter.after_interrupt)

    def _end(self) -> None:
        from agentmail.identity import registry

        if self._event.carries_on:
            return
        runner = evidence.hook_runner()
        if runner and runner.daemon and self._session.is_placed and liveness.is_running(self._session):
            # A daemon also ends a conversation that its terminal has left for a new one.
            self._record(Trigger.RESTS, id="", keyless=False, needs_keys="its conversation has ended")
        else:
            registry.release(self._store, self._session.token)

    def _hand_over(self, *, only: Callable[[Envelope], bool] | None = None) -> bool:
        """Put as much mail as fits into the reply. Tell whether there was anything to say."""
        if not self._mailbox.files():
            return False
        from agentmail.identity import caller
        from agentmail.session import handover

        used = len(text.encode("\n\n".join([*self._for_model, ""])))
        own = caller.of_session(self._store, self._entry)
        mail = self._claims.enter_context(
            handover.hand_over(self._mailbox, own, self._event, self._adapter.room, used, only)
        )
        if mail.text:
            self._for_model.append(mail.text)
            self._for_person.append(f"agentmail: mail from {', '.join(map(display.name, mail.senders[:5]))}")
        return bool(mail.text)
