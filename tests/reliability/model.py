"""The store, held against a model that is a list of messages."""

import json
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from agentmail.errors import Aborted, AgentmailError
from agentmail.identity.caller import Caller
from agentmail.mail import cleanup, history, presence, receiving, tracking
from agentmail.mail.roster import Target
from agentmail.mail.sending import Draft, Sender
from agentmail.store import abort, entries, location, names
from agentmail.store.destination import AlreadyRead
from agentmail.store.store import Store
from tests.support.clock import FakeClock

NAMES = ["al", "Zoë", "a/b"]
agents, picks = st.sampled_from(NAMES), st.integers(0, 50)
payloads = st.text('ab\n"é🚀', min_size=1, max_size=4) | st.integers(0, 9) | st.lists(st.none(), max_size=2)
HOUR, WEEK = 3600, 7 * 86400


@dataclass
class Mail:
    id: str | None
    sender: str
    to: str
    payload: object
    urgent: bool = False
    expires: float = float("inf")
    state: str = "unread"
    settled: float | None = None
    held: bool = False


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.clock, self.warnings = Path(tempfile.mkdtemp()).resolve(), FakeClock(), []
        self.clock.start = 1.7e9  # before any real file's time, as the Go program's mail would be
        self.store = Store(location.Location(str(self.folder / ".agentmail"), ()), self.warnings.append, self.clock)
        self.store.make()
        self.mail, self.statuses, self.keys, self.open_claims, self.aborted = [], {}, {}, [], False

    def teardown(self):
        for claims, _, _ in self.open_claims:
            claims.close()
        shutil.rmtree(self.folder)

    def now(self):
        return self.clock.time()

    def tick(self):
        self.clock.advance(1)

    def state(self, mail):
        return "expired" if mail.state == "unread" and mail.expires <= self.now() else mail.state

    def due(self, name, *, claimed_too=False):
        unread = [m for m in self.mail if m.to == name and self.state(m) == "unread" and (claimed_too or not m.held)]
        return sorted(unread, key=lambda mail: not mail.urgent)

    def settle(self, mail, state):
        mail.state, mail.settled, mail.held = state, self.now(), False

    def matches(self, got, expected):
        assert [(each["from"], each["payload"]) for each in got] == [(mail.sender, mail.payload) for mail in expected]
        for each, mail in zip(got, expected, strict=True):
            assert mail.id in (None, each["id"])
            mail.id = each["id"]

    def pick(self, number, condition=lambda mail: True):
        known = [mail for mail in self.mail if mail.id and self.state(mail) != "expired" and condition(mail)]
        return known[number % len(known)] if known else None

    @rule(
        sender=agents,
        everyone=st.booleans(),
        payload=payloads,
        urgent=st.booleans(),
        expires=st.none() | st.just(30.5),
        key=st.none() | st.just("k"),
        replace=st.none() | picks,
    )
    def send(self, sender, everyone, payload, urgent, expires, key, replace):
        self.tick()
        to = [name for name in NAMES if name != sender][: 2 if everyone else 1]
        old = None if replace is None or key else self.pick(replace, lambda m: m.sender == sender and not m.held)
        draft = Draft([Target(name) for name in to], payload, True, urgent, expires, old and old.id, key)
        if self.aborted:
            with pytest.raises(Aborted):
                Sender(self.store, Caller(sender)).send(draft)
            return
        earlier = self.keys.get(sender)
        is_retry = key and earlier and self.now() - earlier[0] <= WEEK
        if is_retry and len(earlier[1]) != len(to):
            with pytest.raises(AgentmailError, match="was used for mail to"):
                Sender(self.store, Caller(sender)).send(draft)
            return
        ids = [envelope["id"] for envelope in Sender(self.store, Caller(sender)).send(draft)]
        if is_retry:
            assert ids == earlier[1]
            return
        if key:
            self.keys[sender] = self.now(), ids
        ends = self.now() + (expires or float("inf"))
        self.mail += [Mail(each, sender, name, payload, urgent, ends) for each, name in zip(ids, to, strict=True)]
        if old and old.state == "unread":
            self.settle(old, "recalled")

    @rule(number=picks, payload=payloads)
    def reply(self, number, payload):
        if (original := self.pick(number, lambda mail: mail.sender in NAMES)) and not self.aborted:
            self.tick()
            (sent,) = Sender(self.store, Caller(original.to)).send(Draft([], payload, reply_to=original.id))
            self.mail.append(Mail(sent["id"], original.to, original.sender, payload))

    @rule(to=agents, payload=payloads)
    def drop(self, to, payload):
        self.tick()
        (folder := Path(self.store.path("mailboxes", names.key(to)))).mkdir(exist_ok=True)
        (folder / f"{int(self.now() * 1000)}-1.json").write_text(
            json.dumps({"from": "x", "to": to, "payload": payload})
        )
        self.mail.append(Mail(None, "x", to, payload))

    @rule(to=st.sampled_from(NAMES[:2]))
    def append_as_the_go_program(self, to):
        from agentmail.system.clock import rfc3339

        self.tick()
        mail = Mail(f"G{int(self.now()) % 10**7:07}", "go", to, "old")
        line = {"id": mail.id, "from": "go", "to": to, "message": "old", "created_at": rfc3339(self.now())}
        with open(self.store.path("mailboxes", f"{to}.jsonl"), "a") as file:
            print(json.dumps(line), file=file)
        self.mail.append(mail)

    @rule(name=agents, limit=st.none() | st.just(1))
    def receive(self, name, limit):
        got, expected = [], self.due(name)[:limit]
        receiving.Reader(self.store, Caller(name)).take(got.append, limit)
        self.matches(got, expected)
        for mail in expected:
            self.settle(mail, "read")

    @rule(name=agents)
    def claim(self, name):
        claims = receiving.Reader(self.store, Caller(name)).claims()
        claim, expected = next(claims, None), self.due(name)[:1]
        self.matches([claim.envelope] if claim else [], expected)
        if claim:
            expected[0].held = True
            self.open_claims.append((claims, claim, expected[0]))

    @precondition(lambda self: self.open_claims)
    @rule(done=st.booleans())
    def finish_or_die(self, done):
        claims, claim, mail = self.open_claims.pop(0)
        if done:
            claims.mark_read(claim)
            self.settle(mail, "read")
        mail.held = False
        claims.close()

    @rule(number=picks)
    def recall(self, number):
        if mail := self.pick(number, lambda mail: not mail.held):
            if mail.state == "read":
                with pytest.raises(AlreadyRead):
                    tracking.recall(self.store, Caller(mail.sender), mail.id)
            else:
                tracking.recall(self.store, Caller(mail.sender), mail.id)
                if mail.state == "unread":
                    self.settle(mail, "recalled")

    @rule(name=agents, status=st.sampled_from(entries.STATUSES))
    def set_status(self, name, status):
        presence.set_status(self.store, Caller(name), status)
        self.statuses[name] = status, self.now()

    @rule()
    def clean_up(self):
        cleanup.clean(self.store, 48 * HOUR + 0.5, 2 * HOUR + 0.5, dry_run=False)
        old = [mail for mail in self.mail if mail.settled and self.now() - mail.settled > 2 * HOUR]
        self.mail = [mail for mail in self.mail if not any(mail is each for each in old)]
        self.statuses = {name: kept for name, kept in self.statuses.items() if self.now() - kept[1] <= 48 * HOUR}
        for mail in old:
            with pytest.raises(AgentmailError, match="no message"):
                tracking.find(self.store, mail.id)

    @rule()
    def abort_or_clear(self):
        self.aborted = not self.aborted
        abort.declare(self.store, "stop") if self.aborted else abort.clear(self.store)

    @rule(seconds=st.sampled_from([40, 3 * HOUR, 50 * HOUR, WEEK]))
    def wait(self, seconds):
        self.clock.advance(seconds)

    @invariant()
    def the_store_is_the_model(self):
        for name in NAMES:
            got = []
            receiving.peek(self.store, Caller(name), got.append)
            self.matches(got, self.due(name, claimed_too=True))
        live = [mail for mail in self.mail if self.state(mail) != "expired"]
        assert [tracking.find(self.store, mail.id).state for mail in live] == [mail.state for mail in live]
        logged = [each for each in history.latest(self.store, history.Filter(), None) if each.state != "expired"]
        assert [each.envelope["id"] for each in logged] == [mail.id for mail in live]
        stored = {entry.name: entry.status for entry in entries.load(self.store).values()}
        assert stored == {name: status for name, (status, _) in self.statuses.items()}
