"""What a hook does at each moment of a session: it records the agent's state, and hands over its mail."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from agentmail import text
from agentmail.clis.base import Adapter, Event, Moment, Reply
from agentmail.hooks import background, enrolment, guarding
from agentmail.hooks.enrolment import Found
from agentmail.identity import evidence, liveness, sessions
from agentmail.identity.sessions import Held
from agentmail.mail import loop_limit, onboarding
from agentmail.store import entries, handovers, mailbox, message, names
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.wake import WAKE_LINE, record
from agentmail.wake.state import Trigger

_NO_MAIL = "agentmail: your mail has been read already, and no more is waiting."
_TWIN_HOOK_WITHIN = 10
_FIRST_RETRY, _LATEST_RETRY = 5, 900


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
        self._entry, self._session = found.held
        self._mailbox = Mailbox.of(store, self._entry.name)
        self._for_model: list[str] = []
        self._for_person: list[str] = []

    def run(self) -> Reply:
        moment = self._event.moment
        if not self._settle_handover():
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
        return Reply("\n\n".join(self._for_model), " ".join(self._for_person))

    @contextmanager
    def _editing(self) -> Iterator[Held]:
        with entries.editing(self._store) as known:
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

    def _settle_handover(self) -> bool:
        """Act on what this event shows of the mail that was last handed over. Tell whether it is ours to answer."""
        earlier = handovers.load(self._store, self._mailbox.key)
        if earlier is None:
            return True
        from agentmail.hooks import handover
        from agentmail.identity import registry

        fate = handover.settle(self._mailbox, self._adapter, self._event, earlier, self._session.token)
        self._has_missed_mail = fate is handover.Fate.MISSED
        if self._has_missed_mail and self._event.moment in (Moment.PROMPT, Moment.STOP):
            self._back_off()
        elif fate is handover.Fate.RECEIVED and self._session.misses:
            with self._editing() as held:
                registry.update(held, misses=0, retry_at=0)
        return fate is not handover.Fate.TWIN

    def _back_off(self) -> None:
        """Make each wake wait longer than the last, since whatever kept the mail from the model may last."""
        from agentmail.identity import registry
        from agentmail.mailman.log import Log

        pause = min(_FIRST_RETRY * 3 ** min(self._session.misses, 10), _LATEST_RETRY)
        with self._editing() as held:
            registry.update(held, misses=self._session.misses + 1, retry_at=self._store.clock.time() + pause)
        why = self._event.failed or "its turn was cut short"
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
        self._for_model.append(onboarding.briefing(self._entry.name, [each.name for each in present]))
        if len(self._session.holders) > 1 and self._adapter.daemon:
            self._for_person.append(self._adapter.daemon.hides_the_terminal.format(self._entry.name))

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
        goes_on_working = self._event.carries_on and self._found.was_at_work
        self._record(Trigger.WORKS if goes_on_working else Trigger.RESTS)

    def _prompt(self) -> None:
        prompt = self._event.prompt
        is_a_wake = WAKE_LINE in prompt
        # A CLI may pass what a stop hook said through this hook.
        if not (is_a_wake or self._event.automatic or prompt.startswith(onboarding.MAIL_HEADING)):
            loop_limit.person_spoke(self._store, names.key(self._entry.name))
        self._record(Trigger.WORKS, needs_keys="", fresh=False, stops=0, lost_briefing=False)
        background.keep_waiter(self._store, self._adapter, self._session)
        is_owed_mail = is_a_wake or self._session.fresh or self._has_missed_mail or self._session.misses
        if is_owed_mail and not self._hand_over() and is_a_wake and not self._mailbox.files():
            self._for_model.append(_NO_MAIL)

    def _tool(self) -> None:
        if self._entry.status != "work" or self._session.stops or self._session.at_dialog:
            self._record(Trigger.WORKS, stops=0)
        if self._event.is_heard and any(map(message.is_urgent, self._mailbox.files())):
            self._hand_over(urgent_only=True)

    def _dialog(self) -> None:
        self._for_model.clear()
        self._record(Trigger.WORKS, at_dialog=True)

    def _compact(self) -> None:
        self._for_model.clear()
        self._record(lost_briefing=True)

    def _stop(self) -> None:
        stops = self._session.stops + 1
        limit = self._adapter.most_continuations
        may_go_on = self._event.is_heard and not self._has_missed_mail and (limit is None or stops <= limit)
        if may_go_on and self._hand_over():
            self._record(Trigger.WORKS, stops=stops)
            return
        self._for_model.clear()  # only mail is worth another turn
        self._record(Trigger.RESTS, stops=stops, failure=self._event.failed[:200])
        background.keep_waiter(self._store, self._adapter, self._session)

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

    def _hand_over(self, *, urgent_only: bool = False) -> bool:
        """Put as much mail as fits into the reply. Tell whether there was anything to say."""
        if not self._mailbox.files():
            return False
        from agentmail.hooks import handover
        from agentmail.identity import caller

        used = len(text.encode("\n\n".join([*self._for_model, ""])))
        own = caller.of_session(self._store, self._entry)
        mail = self._claims.enter_context(
            handover.hand_over(self._mailbox, own, self._event, self._adapter.room, used, urgent_only=urgent_only)
        )
        if mail:
            self._for_model.append(mail)
        return bool(mail)
