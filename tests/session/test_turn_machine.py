"""A seeded machine plays a CLI and its model against the real hooks, with lost replies and kills among the events.

No mail is read that the model has not had. Once the trouble is over, no agent is left deaf, or stopped by a pause.
"""

import itertools
import json
import os
import shutil

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from agentmail import clis
from agentmail.clis.events import Event, Moment, Reply
from agentmail.identity import caller, evidence, liveness, sessions
from agentmail.identity.caller import Caller
from agentmail.mail import display
from agentmail.mail.receiving import Reader
from agentmail.mail.roster import Target
from agentmail.mail.sending import Draft, Sender
from agentmail.session import door
from agentmail.store import entries
from agentmail.store.mailbox import Mailbox
from agentmail.store.settings import Settings
from agentmail.system import processes
from agentmail.system.clock import rfc3339
from agentmail.team import pausing, wakes
from agentmail.wake import WAKE_LINE, record, turn
from agentmail.wake.receipt import MOST_DOUBTS
from agentmail.wake.state import Action, decide
from tests.support.team import unix_only

pytestmark = unix_only

WELL, LOST, KILLED = "the hook works", "its reply is lost", "it is killed before its work"
HOOK = st.sampled_from([WELL, WELL, WELL, LOST, KILLED])
RECORDS = {
    "claude": lambda role, text: {"type": role, "message": {"content": text}},
    "codex": lambda role, text: {"type": "response_item", "payload": {"role": role, "content": text}},
}


def machine_for(team, clock, monkeypatch, cli):
    adapter, store, numbers = clis.named(cli), team.open_store(clock), itertools.count(1)
    monkeypatch.setattr(adapter, "render", lambda _, reply: reply._asdict())

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            shutil.rmtree(team.store, ignore_errors=True)
            store.make()
            self.sent, self.had, self.untold = {}, "", []
            self.in_turn = self.was_stopped = False
            self.losses = 0
            self.start_cli()

        def start_cli(self):
            self.process = team.start(None, command=["sleep", "300"], stdout=None, stderr=None)
            runner = evidence.Program(processes.describe(self.process.pid), [cli], cli)
            monkeypatch.setattr(evidence, "hook_runner", lambda: runner)
            self.clear()

        def end_cli(self):
            self.process.kill()
            self.process.wait()

        def write(self, role, text):
            clock.advance(0.01)
            line = RECORDS[cli](role, text) | {"timestamp": rfc3339(clock.time())}
            with open(self.transcript, "a") as file:
                print(json.dumps(line), file=file)

        def tell(self, text):
            self.write("user", text)
            self.untold.append(text)

        def answer(self):
            self.write("assistant", "as you say")
            self.had += "".join(self.untold)
            self.untold = []

        def hook(self, moment, how=WELL, **fields):
            """Return the reply as the CLI gets it."""
            clock.advance(0.01)
            if how == KILLED:
                return Reply()
            event = Event(moment, self.conversation, moment.value, os.getcwd(), self.transcript, **fields)
            output = {}
            door.answer(store, adapter, event._replace(is_caught_up=True), output.update)
            if how == LOST and self.losses < MOST_DOUBTS - 1:  # past that, the transcript is taken to be blind
                self.losses += 1
                return Reply()
            reply = Reply(**output)
            if reply.for_model:
                self.tell(reply.for_model)
            return reply

        def entry(self):
            return entries.load(store)["bob"]

        def unread(self):
            box = Mailbox.of(store, "bob")
            return [box.load(file) for file in box.files()]

        def end_turn(self):
            self.in_turn, self.untold = False, []

        # The others

        @rule(urgent=st.booleans())
        def mail_comes(self, urgent):
            body = f"plum{next(numbers)} from start\nto end{next(numbers)}x"
            (sent,) = Sender(store, Caller("alice")).send(Draft([Target("bob")], body, urgent=urgent))
            self.sent[sent["id"]] = body.split("\n")

        @rule()
        def pause(self):
            pausing.pause_team(store, "@user", "")

        @rule()
        def resume(self):
            pausing.resume(store, "@user")

        @rule(seconds=st.sampled_from([3, 130]))
        def time_passes(self, seconds):
            clock.advance(seconds)

        # Between turns

        @precondition(lambda self: not self.in_turn)
        @rule(words=st.sampled_from([WAKE_LINE, "a person's words"]), automatic=st.booleans(), how=HOOK)
        def prompt(self, words, automatic=False, how=WELL):
            self.in_turn, self.was_stopped = True, False
            self.tell(words)
            self.hook(Moment.PROMPT, how, prompt=words, automatic=automatic)

        @precondition(lambda self: not self.in_turn)
        @rule()
        def clear(self):
            self.conversation, self.was_stopped = f"talk-{next(numbers)}", False
            self.transcript = str(team.root / self.conversation)
            self.write("user", "its settings")
            self.hook(Moment.START, cause="clear")

        # In a turn

        @precondition(lambda self: self.in_turn)
        @rule(fetch=st.sampled_from([None, None, slice(None), slice(3), slice(-2, None), slice(0)]), how=HOOK)
        def tool_call(self, fetch=None, how=WELL):
            self.answer()
            if self.hook(Moment.BEFORE_TOOL).refusal:
                self.was_stopped = True
                self.stop()
                return
            shown = []
            if fetch:
                self.mail_comes(urgent=False)
                reader = Reader(store, caller.of_session(store, self.entry()), for_a_model=True)
                reader.take(lambda envelope: shown.extend(display.quoted(envelope).splitlines()))
            self.tell("\n".join(["its result", *shown[fetch or slice(0)]]))
            if self.hook(Moment.TOOL, how, call=f"call-{next(numbers)}").ends_turn:
                self.end_turn()
                self.was_stopped = True

        @precondition(lambda self: self.in_turn)
        @rule(question=st.booleans(), how=HOOK)
        def dialog(self, question, how):
            self.hook(Moment.DIALOG, how, is_a_question=question)

        @precondition(lambda self: self.in_turn)
        @rule(with_a_start=st.booleans())
        def compaction(self, with_a_start):
            self.untold = []
            self.hook(Moment.START, cause="compact", carries_on=True) if with_a_start else self.hook(Moment.COMPACT)
            self.untold = []

        @precondition(lambda self: self.in_turn)
        @rule(how=HOOK)
        def stop(self, how=WELL):
            self.answer()
            if not self.hook(Moment.STOP, how).for_model:
                self.end_turn()

        @precondition(lambda self: self.in_turn)
        @rule(moment=st.sampled_from([Moment.STOP, Moment.INTERRUPT]))
        def error_or_esc(self, moment):
            self.hook(moment, failed="400" if moment is Moment.STOP else "", is_heard=False)
            self.end_turn()

        @rule(says_so=st.booleans())
        def restart(self, says_so):
            if says_so:
                self.hook(Moment.END)
            self.end_turn()
            self.end_cli()
            self.start_cli()

        @invariant()
        def no_mail_is_read_unseen(self):
            unread = {each["id"] for each in self.unread()}
            for message_id, lines in self.sent.items():
                assert message_id in unread or all(each in self.had for each in (message_id, *lines))

        def teardown(self):
            try:
                self.calm_down()
            finally:
                self.end_cli()

        def calm_down(self):
            self.resume()
            if self.was_stopped and not self.in_turn:
                assert any("go on" in each["payload"] for each in self.unread()), "it is left stopped"
            for _ in range(20):
                if self.in_turn:
                    self.stop()
                elif self.entry().status == "work":  # as the companion does for a turn that has ended with no hook
                    self.hook(Moment.INTERRUPT, is_heard=False)
                elif self.unread():
                    clock.advance(900)
                    assert decide(wakes.facts(store, self.entry(), Settings())).action is Action.TYPE, "it is deaf"
                    self.prompt(WAKE_LINE)
            assert not self.unread()
            self.no_mail_is_read_unseen()
            assert liveness.is_live(store, self.entry())
            assert sessions.of(store, self.entry()).id == self.conversation

    return Machine


@pytest.mark.parametrize("cli", RECORDS)
def test_no_mail_is_read_unseen_and_no_agent_is_left_deaf_or_stopped(team, clock, monkeypatch, cli):
    monkeypatch.setattr("agentmail.session.background.keep_mailman", lambda _: None)
    monkeypatch.setattr("agentmail.identity.person.check", lambda *_: None)
    monkeypatch.setattr("agentmail.identity.discovery.name_silent_clients", lambda _: None)
    monkeypatch.setattr("agentmail.system.files.sync", lambda _: None)
    monkeypatch.setenv("AGENTMAIL_NAME", "bob")
    chosen = settings(
        report_multiple_bugs=False, max_examples=int(os.environ.get("PYTEST_EXAMPLES", "30")), stateful_step_count=40
    )
    run_state_machine_as_test(machine_for(team, clock, monkeypatch, cli), settings=chosen)


@pytest.mark.parametrize("phase", turn.Phase)
def test_an_end_always_leaves_the_turn_and_only_a_pause_halts_it(phase):
    for signal in (turn.Signal.ENDS, turn.Signal.FAILS):
        after = turn.after(turn.Turn(phase), signal)
        assert after.phase not in turn.IN_A_TURN
        assert (after.phase is turn.Phase.PAUSED) == (phase in turn.HALTED)
    assert turn.after(turn.Turn(phase), turn.Signal.PAUSE_FORGOTTEN).phase not in turn.HALTED


@pytest.mark.parametrize("damage", [None, 3, {"phase": "asleep"}, {"stops": "many"}])
def test_a_damaged_turn_is_one_that_no_hook_has_told_of(damage):
    assert record.turn_of(entries.Entry(recipient="bob", turn=damage)) == turn.Turn()
