"""A state machine over the registry and the wake states, with real processes for the CLIs."""

import itertools
import os
import shutil
import subprocess

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from agentmail.errors import AgentmailError
from agentmail.identity import liveness, recovery, registry, sessions
from agentmail.identity.caller import Caller
from agentmail.identity.evidence import Origin
from agentmail.identity.panes import Panes
from agentmail.mail import cleanup, unread
from agentmail.mail.receiving import Reader
from agentmail.mail.roster import Target
from agentmail.mail.sending import Draft, Sender
from agentmail.store import entries, location, names
from agentmail.store.mailbox import Mailbox
from agentmail.store.settings import Settings
from agentmail.store.store import Store
from agentmail.system import processes
from agentmail.team import wakes
from agentmail.wake import record
from agentmail.wake.state import Action, State, Trigger, decide
from tests.support.clock import FakeClock
from tests.support.team import unix_only

pytestmark = unix_only
NAMES = st.sampled_from(["ann", "bob", " Bob", "gemini", "gemini-2"])
PICK = st.integers(0, 5)
_numbers = itertools.count()


class Agent:
    def __init__(self, given):
        self.given = given
        self.child = subprocess.Popen(["sleep", "600"])
        self.conversation = f"conversation-{next(_numbers)}"
        self.key = self.token = None
        self.is_idle = True
        self.wakes = 0

    def kill(self):
        self.child.kill()
        self.child.wait()


class Agents(RuleBasedStateMachine):
    root = None

    def __init__(self):
        super().__init__()
        project = self.root / f"project-{next(_numbers)}"
        project.mkdir()
        self.store = Store(location.of_folder(str(project)), print, FakeClock())
        self.store.make()
        self.live, self.dead, self.readers = [], [], []

    def teardown(self):
        for agent in self.live:
            agent.kill()

    def pick(self, number):
        return self.live[number % len(self.live)]

    def enrol(self, agent):
        folder = os.path.dirname(self.store.root)
        origin = Origin(agent.given, None, folder, (processes.describe(agent.child.pid),))
        new = sessions.new(self.store, "gemini", agent.conversation, folder)
        held = registry.acquire(self.store, origin, new, Panes(self.store))
        agent.key, agent.token = agent.key or names.key(held.entry.name), agent.token or held.session.token
        self.says(agent, Trigger.RESTS)

    def says(self, agent, trigger):
        with entries.editing(self.store) as known:
            record.apply(known[agent.key], trigger, self.store.clock.time())
        agent.is_idle, agent.wakes = trigger is Trigger.RESTS, 0

    @precondition(lambda self: len(self.live) < 4)
    @rule(given=st.just("") | NAMES)
    def start(self, given):
        self.live.append(agent := Agent(given.strip()))
        self.enrol(agent)
        assert agent.key not in [reader.caller.key for reader in self.readers]

    @precondition(lambda self: self.dead and len(self.live) < 4)
    @rule()
    def resume(self):
        old = self.dead.pop()
        self.live.append(agent := Agent(old.given))
        agent.conversation = old.conversation
        self.enrol(agent)

    @precondition(lambda self: self.live)
    @rule(number=PICK)
    def clear(self, number):
        agent = self.pick(number)
        agent.conversation = f"conversation-{next(_numbers)}"
        self.enrol(agent)

    @precondition(lambda self: self.live)
    @rule(number=PICK, name=NAMES)
    def rename(self, number, name):
        agent, key = self.pick(number), names.key(name)
        holders = [each.key for each in self.live] + [reader.caller.key for reader in self.readers]
        if key != agent.key and key in holders:
            with pytest.raises(AgentmailError, match="is taken"):
                registry.rename(self.store, agent.token, name.strip(), Panes(self.store))
        else:
            registry.rename(self.store, agent.token, name.strip(), Panes(self.store))
            agent.key, agent.wakes = key, 0

    @precondition(lambda self: self.live)
    @rule(number=PICK, says_so=st.booleans())
    def end(self, number, says_so):
        agent = self.pick(number)
        if says_so:
            registry.release(self.store, agent.token)
        agent.kill()
        self.live.remove(agent)
        self.dead.append(agent)

    @rule(name=NAMES)
    def block_a_reader(self, name):
        self.readers = [Reader(self.store, Caller(name.strip()))]
        self.readers[0].hold_name()

    @rule()
    def clean_up(self):
        cleanup.clean(self.store, 0, 0, dry_run=False)

    @rule()
    def git_clean(self):
        shutil.rmtree(self.store.root)
        self.store.make()
        recovery.restore(self.store)
        for reader in self.readers:
            reader.refresh()
        for agent in self.live:
            agent.is_idle, agent.wakes = True, 0

    @rule(name=NAMES)
    def send(self, name):
        Sender(self.store, Caller("boss")).send(Draft([Target(name)], "hi", create=True))

    @precondition(lambda self: self.live)
    @rule(number=PICK, trigger=st.sampled_from([Trigger.WORKS, Trigger.RESTS]))
    def take_a_turn(self, number, trigger):
        self.says(self.pick(number), trigger)

    @precondition(lambda self: self.live)
    @rule(number=PICK)
    def read(self, number):
        agent = self.pick(number)
        Reader(self.store, Caller(agent.key, named_by="session", token=agent.token)).take(lambda _: None)
        agent.wakes = 0

    @rule(seconds=st.sampled_from([1, 30, 200_000]))
    def run_the_mailman(self, seconds):
        self.store.clock.advance(seconds)
        registry.sweep(self.store)
        for agent in self.live:
            if self.decision(agent).action is Action.TYPE:
                with entries.editing(self.store) as known:
                    record.apply(known[agent.key], Trigger.TYPED, self.store.clock.time())
                agent.wakes += 1
            if agent.is_idle and Mailbox(self.store, agent.key).files():
                assert agent.wakes >= 1

    def decision(self, agent, **added):
        mail = wakes.mail_in(unread.survey(Mailbox(self.store, agent.key)))
        facts = wakes.facts(self.store, entries.load(self.store)[agent.key], Settings(), mail)
        return decide(facts._replace(**added))

    @invariant()
    def each_live_agent_alone_has_its_name(self):
        known = entries.load(self.store)
        held = {
            key: sessions.of(self.store, each).token
            for key, each in known.items()
            if liveness.is_live(self.store, each)
        }
        assert sorted(held.items()) == sorted((agent.key, agent.token) for agent in self.live)

    @invariant()
    def only_an_idle_agent_is_woken(self):
        for agent in self.live:
            state = record.state_of(entries.load(self.store)[agent.key])
            assert (state in (State.IDLE, State.WOKEN)) == agent.is_idle
            assert agent.is_idle or self.decision(agent).action is not Action.TYPE

    @invariant()
    def mail_that_cannot_wake_has_a_reason_for_its_sender(self):
        for agent in self.live:
            if agent.is_idle and not agent.wakes and Mailbox(self.store, agent.key).files():
                assert "no mailman" in self.decision(agent, has_mailman=False).reason.text
                assert self.decision(agent, no_pane="it has none").reason.lasts


def test_names_and_wakes_hold_through_any_sequence(team, monkeypatch):
    monkeypatch.setattr(Agents, "root", team.root)
    run_state_machine_as_test(Agents, settings=settings(max_examples=60, stateful_step_count=30))
