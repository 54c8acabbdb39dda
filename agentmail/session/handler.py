"""What a hook does: it settles the last hand-over, gathers the facts, steps the turn, and carries out the effects."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from agentmail import text
from agentmail.clis.base import Adapter
from agentmail.clis.events import Event, Moment, Reply
from agentmail.identity import evidence, liveness, sessions
from agentmail.session import background, company, guarding, stepping
from agentmail.session.enrolment import Found
from agentmail.store import entries, handovers, message, pins, tasks
from agentmail.store.mailbox import Mailbox
from agentmail.store.message import Envelope
from agentmail.store.store import Store
from agentmail.wake import GUARD_HEADING, WAKE_LINE, record, turn
from agentmail.wake.receipt import MOST_DOUBTS, Fate
from agentmail.wake.turn import Briefing, Effect, Facts

_NO_MAIL = "agentmail: your mail has been read already, and no more is waiting."
_OLD_HOOKS = (
    "agentmail: this agent has the hooks of an earlier release, so urgent mail, a pause and the edit guard miss it. "
    "Run `agentmail setup`, and restart it."
)
_PORTIONS: dict[Effect, Callable[[Envelope], bool] | None] = {
    Effect.HAND_QUIET: lambda envelope: bool(envelope.get("quiet")),
    Effect.HAND_URGENT: lambda envelope: bool(envelope.get("urgent")),
    Effect.HAND_OVERDUE: lambda envelope: bool(envelope.get("urgent") or not envelope.get("quiet")),
    Effect.HAND_ALL: None,
}


@contextmanager
def handle(store: Store, adapter: Adapter, event: Event, found: Found) -> Iterator[Reply]:
    """Yield the reply, for the block to write. Its mail counts as handed over only if the block ends well."""
    with ExitStack() as claims:
        yield _Hook(store, adapter, event, found, claims).run()


class _Hook:
    def __init__(self, store: Store, adapter: Adapter, event: Event, found: Found, claims: ExitStack) -> None:
        self._store = store
        self._adapter = adapter
        self._held = found.held
        self._entry, self._session = found.held
        self._event = event._replace(transcript=event.transcript or self._session.transcript)
        self._is_new = found.is_new
        self._turn = record.turn_of(self._entry)
        self._claims = claims
        self._mailbox = Mailbox.of(store, self._entry.name)
        self._for_model: list[str] = []
        self._for_person: list[str] = []
        self._ends_turn = ""
        self._has_given_work = False

    def run(self) -> Reply:
        earlier = handovers.load(self._store, self._mailbox.key)
        # The user's settings and the project's may both have our hook.
        has_a_twin = any(each.event == self._event.digest != "" and each.hook != self._event.hook for each in earlier)
        if has_a_twin or turn.is_an_echo(self._turn, self._event):
            return Reply()
        facts = self._facts(self._settle() if earlier else frozenset())
        effects = self._step(facts)
        if (
            self._event.moment is Moment.STOP
            and effects & {Effect.HAND_ALL, Effect.REMIND, Effect.GUARD_NEWS}
            and not self._has_given_work
        ):
            self._for_model.clear()  # its mail has gone meanwhile, so the turn ends after all
            self._step(Facts(facts.now, facts.limits))
        if facts.has_old_hooks:
            self._for_person.append(_OLD_HOOKS)
        return Reply("\n\n".join(self._for_model), " ".join(self._for_person), ends_turn=self._ends_turn)

    def _settle(self) -> frozenset[Fate]:
        from agentmail.mailman.log import Log
        from agentmail.session import handover

        fates = handover.settle(self._mailbox, self._session.token, self._adapter, self._event, self._turn.doubts)
        log, name = Log(self._store.root, to_file=True), self._entry.name
        if Fate.MISSED in fates:
            why = self._event.failed or "its turn failed or was interrupted"
            log(f"the model of {name} did not get its mail ({why[:200]})")
        if Fate.DROPPED in fates:
            log(f"the model of {name} did not get its mail (its CLI dropped a hook's reply)")
        if Fate.ASSUMED in fates:
            doubt = f"{MOST_DOUBTS} times the transcript of {name} has lacked its mail, which now counts as read anyway"
            log(doubt)
            self._for_person.append(f"agentmail: {doubt}. `agentmail log` has it.")
        return fates

    # The facts. Each is gathered only where the step may need it.

    def _facts(self, fates: frozenset[Fate]) -> Facts:
        moment = self._event.moment
        files = self._mailbox.files()
        is_a_stop = moment is Moment.STOP
        has_waking_mail = bool(files) and is_a_stop and self._would_wake(files)
        may_brief = self._is_new or (moment is Moment.PROMPT and self._turn.briefing is not Briefing.WHOLE)
        return Facts(
            now=self._store.clock.time(),
            limits=self._adapter.limits,
            is_new=self._is_new,
            fates=fates,
            has_mail=bool(files),
            has_waking_mail=has_waking_mail,
            has_urgent_mail=any(map(message.is_urgent, files)),
            has_overdue_mail=bool(files) and moment is Moment.TOOL and self._has_overdue_mail(files),
            has_company=may_brief and company.has_any(self._store, self._entry),
            owes_an_answer=is_a_stop and not has_waking_mail and self._owes_an_answer(),
            is_being_stopped=is_a_stop and sessions.is_being_stopped(self._store, self._session.token),
            has_guard_news=is_a_stop and guarding.has_news(self._store, self._held),
            has_old_hooks=moment is Moment.START and self._adapter.has_old_hooks(self._session.folder),
        )

    def _would_wake(self, files: list[str]) -> bool:
        from agentmail.mail import unread

        return unread.survey(self._mailbox, files).wakes

    def _has_overdue_mail(self, files: list[str]) -> bool:
        """Tell whether ordinary mail has waited long enough for the turn to end. Later mail then comes with it."""
        from agentmail.store import settings

        patience = settings.usable(self._store).busy_wait
        if patience is None:
            return False
        cutoff = (self._store.clock.time() - patience) * 1000
        return self._would_wake([file for file in files if (message.stamp(file) or 0) <= cutoff])

    def _has_tasks(self) -> bool:
        return os.path.lexists(self._store.path(tasks.FOLDER))

    def _owes_an_answer(self) -> bool:
        if not self._has_tasks():
            return False
        from agentmail.team import reminders

        return bool(reminders.not_yet_told(self._store, self._entry.name))

    # The effects

    def _step(self, facts: Facts) -> set[Effect]:
        effects = stepping.advance(self._store, self._adapter, self._held, self._event, facts)
        for effect in sorted(effects, key=lambda each: each.value):
            if effect in _PORTIONS:
                self._hand_over(_PORTIONS[effect])
            else:
                _ACTIONS[effect](self)
        return effects

    def _note_first_prompt(self) -> None:
        from agentmail.identity import launches

        launches.note_first_prompt(self._store, self._entry.name, self._session, self._event.prompt)

    def _note_end(self) -> None:
        """A daemon ends a conversation some time after its terminal, however that has ended."""
        from agentmail.identity import launches

        runner = evidence.hook_runner() if self._adapter.daemon else None
        if not (runner and runner.daemon):
            launches.note_end(self._store, self._entry.name, self._session, self._event.cause)

    def _reset_hops(self) -> None:
        from agentmail.mail import loop_limit

        loop_limit.person_spoke(self._store, self._mailbox.key)

    def _keep_mailman(self) -> None:
        if fault := background.keep_mailman(self._store):
            self._for_person.append(f"agentmail cannot start its mailman: {fault}")

    def _brief_short(self) -> None:
        from agentmail.mail import briefing

        self._for_model.append(briefing.short(self._entry.name, pins.load(self._store)))
        self._say_how_it_is_woken()

    def _brief_rest(self) -> None:
        from agentmail.mail import briefing

        self._for_model.append(briefing.rest(company.present(self._store, self._entry)))

    def _brief_whole(self) -> None:
        from agentmail.mail import briefing

        others = company.present(self._store, self._entry)
        self._for_model.append(briefing.whole(self._entry.name, others, pins.load(self._store)))
        self._say_how_it_is_woken()

    def _say_how_it_is_woken(self) -> None:
        from agentmail.mail import briefing

        session, daemon = self._session, self._adapter.daemon
        if len(session.holders) > 1 and daemon:
            self._for_person.append(daemon.hides_the_terminal.format(self._entry.name))
        elif not ("pane" in self._entry or session.keyless or session.passing or session.one_off):
            self._for_person.append(briefing.CANNOT_BE_WOKEN)

    def _list_tasks(self) -> None:
        if self._has_tasks():
            from agentmail.team import reminders

            self._for_model += filter(None, [reminders.listing(reminders.held_by(self._store, self._entry.name))])

    def _remind(self) -> None:
        from agentmail.team import reminders

        if said := reminders.once(self._store, self._entry.name):
            self._for_model.append(said)
            self._has_given_work = True

    def _guard_news(self) -> None:
        news = guarding.news(self._store, self._held)
        if news and self._event.moment is Moment.STOP:
            self._for_model.append(GUARD_HEADING)
            self._has_given_work = True
        self._for_model += news

    def _halt(self) -> None:
        if self._adapter.limits.can_end_turn:
            self._ends_turn = stepping.halt_line(self._store)
        else:
            self._for_model.append(stepping.order_to_stop(self._store))

    def _release(self) -> None:
        from agentmail.identity import registry

        runner = evidence.hook_runner() if self._adapter.daemon else None
        if not (runner and runner.daemon and self._session.is_placed and liveness.is_running(self._session)):
            registry.release(self._store, self._session.token)
            return
        with entries.editing(self._store) as known:  # a daemon also ends a conversation that its terminal has left
            if held := sessions.with_token(self._store, known, self._session.token):
                registry.leave_conversation(self._store, held)

    def _hand_over(self, only: Callable[[Envelope], bool] | None) -> None:
        """Put as much mail as fits into the reply."""
        if not self._mailbox.files():
            self._for_model += [_NO_MAIL] if WAKE_LINE in self._event.prompt else []
            return
        from agentmail.identity import caller
        from agentmail.mail import display
        from agentmail.session import handover

        # A stop hook's words have to start with our heading, by which the prompt hook knows them.
        place = 0 if self._event.moment is Moment.STOP else len(self._for_model)
        used = len(text.encode("\n\n".join([*self._for_model, ""])))
        own = caller.of_session(self._store, self._entry)
        mail = self._claims.enter_context(
            handover.hand_over(self._mailbox, own, self._adapter, self._event, used, only)
        )
        if mail.text:
            self._for_model.insert(place, mail.text)
            self._for_person.append(f"agentmail: mail from {', '.join(map(display.name, mail.senders[:5]))}")
            self._has_given_work = True


_ACTIONS = {
    Effect.NOTE_FIRST_PROMPT: _Hook._note_first_prompt,
    Effect.NOTE_END: _Hook._note_end,
    Effect.PERSON_SPOKE: _Hook._reset_hops,
    Effect.KEEP_MAILMAN: _Hook._keep_mailman,
    Effect.BRIEF_SHORT: _Hook._brief_short,
    Effect.BRIEF_REST: _Hook._brief_rest,
    Effect.BRIEF_WHOLE: _Hook._brief_whole,
    Effect.LIST_TASKS: _Hook._list_tasks,
    Effect.GUARD_NEWS: _Hook._guard_news,
    Effect.HALT: _Hook._halt,
    Effect.REMIND: _Hook._remind,
    Effect.RELEASE: _Hook._release,
}
