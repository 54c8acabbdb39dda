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
from agentmail.store import entries, mailbox, message, names
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.wake import WAKE_LINE, record
from agentmail.wake.state import Trigger

_NO_MAIL = "agentmail: no more mail is waiting, so there is no need to run `agentmail receive`."
_TWIN_HOOK_WITHIN = 10


@contextmanager
def handle(store: Store, adapter: Adapter, event: Event) -> Iterator[Reply]:
    """Yield the reply. The mail in it is marked read when the block ends well."""
    if event.moment is Moment.BEFORE_TOOL or event.by_subagent:
        yield guarding.answer(store, adapter, event)
        return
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
        self._entry, self._session = found.held
        self._mailbox = Mailbox.of(store, self._entry.name)
        self._for_model: list[str] = []
        self._for_person: list[str] = []

    def run(self) -> Reply:
        moment = self._event.moment
        if self._found.is_new:
            self._brief()
        if moment in (Moment.PROMPT, Moment.TOOL):
            self._for_model += guarding.news(self._store, self._event, self._found.held)
        if moment not in (Moment.TOOL, Moment.END):
            background.keep_process_lock(self._store, self._session)
            if fault := background.keep_mailman(self._store):
                self._for_person.append(f"agentmail cannot start its mailman: {fault}")
        {
            Moment.START: self._start,
            Moment.PROMPT: self._prompt,
            Moment.TOOL: self._tool,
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
                changes["briefed"] = ""
            registry.update(held, **changes)

    def _brief(self) -> None:
        from agentmail.identity import caller
        from agentmail.identity.panes import Panes
        from agentmail.mail.roster import Roster

        if self._event.moment is Moment.START and self._has_a_twin():
            return
        others = Roster(self._store, caller.of_session(self._store, self._entry), Panes(self._store)).others()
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
        self._record(Trigger.WORKS, needs_keys="", fresh=False)
        background.keep_waiter(self._store, self._adapter, self._session)
        if (is_a_wake or self._session.fresh) and not self._hand_over() and is_a_wake:
            self._for_model.append(_NO_MAIL)

    def _tool(self) -> None:
        if self._entry.status != "work":
            self._record(Trigger.WORKS)
        if any(map(message.is_urgent, self._mailbox.files())):
            self._hand_over(urgent_only=True)

    def _stop(self) -> None:
        if self._hand_over():
            return
        self._for_model.clear()  # only mail is worth another turn
        if self._session.told and self._session.told in self._mailbox.files():
            self._record(Trigger.RESTS, Trigger.TYPED)  # it was told of that message, which counts as its wake
        else:
            self._record(Trigger.RESTS)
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

        room = self._adapter.room - len(text.encode("\n\n".join([*self._for_model, ""])))
        own = caller.of_session(self._store, self._entry)
        told = self._session.told
        taken = self._claims.enter_context(handover.claimed(self._store, own, room, told, urgent_only=urgent_only))
        if taken.too_long not in ("", told):
            self._record(Trigger.WORKS, told=taken.too_long)
        if taken.text:
            self._for_model.append(taken.text)
        return bool(taken.text)
