"""What comes off the wire is checked, and stored once whatever happens."""

import json
from contextlib import suppress
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentmail.errors import BadMessage
from agentmail.relay import wire
from agentmail.relay.arrivals import Arrivals
from agentmail.relay.departures import GIVE_UP_AFTER, Departures
from agentmail.relay.namesakes import HostBid
from agentmail.remote import outbox
from agentmail.system import files
from tests.support.team import eventually

NOW = "2026-01-02T03:04:05.000Z"
RELAY = {"AGENTMAIL_RELAY": "nats://127.0.0.1:1", "AGENTMAIL_TEAM": "real_team", "AGENTMAIL_HOST": "a"}


def line(number=0, **fields):
    envelope = {"id": f"id{number:06d}", "from": "alice", "to": "bob@b", "to_host": "b", "timestamp": NOW}
    envelope |= {"payload": number} | fields
    return json.dumps({name: value for name, value in envelope.items() if value is not ...}).encode() + b"\n"


@pytest.mark.parametrize(
    "bad",
    [
        b"\xff\n",
        b"[]\n",
        b'{"id": "id000000", "payload": NaN}\n',
        line(id="../../x"),
        line(payload=...),
        line(payload="a\0b"),
        line(payload="x" * (2**20 + 1)),
        line(payload=json.loads("[" * 101 + "]" * 101)),
        line(to=7),
        line(to="@b"),
        line(**{"from": "x" * 1001}),
        line(timestamp="yesterday"),
        line(expires_at=5),
        line(reply_to="; rm -rf"),
        line(hops="many"),
    ],
    ids=count(),
)
def test_a_bad_line_goes_to_quarantine_and_costs_no_other(team, store, bad):
    receipts = Arrivals(store, "real_team").accept("a", [line(1), bad, line(2)])
    assert team.drain("bob") == [1, 2]
    assert [each.id for each in receipts if each.state == "stored"] == ["id000001", "id000002"]
    assert [path.read_bytes() for path in (team.store / "quarantine" / "relay.in").iterdir()] == [bad]
    assert "is not mail" in team.warnings[0]


def test_no_name_leaves_the_store_or_passes_for_a_local_one(team, store):
    Arrivals(store, "real_team").accept("a", [line(to="../../x@b", from_host="home", extra=1)])
    (got,) = team.ok("../../x", "receive", "--json").objects
    assert (got["from"], got["from_host"], got["extra"]) == ("alice@a", "a", 1)
    assert sorted(path.name for path in team.repo.iterdir()) == [".agentmail", ".git", "sub"]


def test_a_repeat_is_dropped_even_after_cleanup_and_its_receipt_is_still_due(team, store):
    Arrivals(store, "real_team").accept("a", [line(1), line(1), line(2, expires_at=NOW)])
    assert team.drain("bob") == [1]
    team.ok("bob", "cleanup", "--delivered-hours", "0")
    assert team.ok("bob", "log").out == ""
    (restarted := Arrivals(store, "real_team")).accept("a", [line(1), line(3)])
    assert [(each.host, *each.receipt[:2]) for each in restarted.due_receipts()] == [
        ("a", "id000001", "read"),
        ("a", "id000002", "expired"),
    ]
    assert team.drain("bob") == [3]


class Killed(BaseException):
    pass


def test_a_crash_before_any_file_operation_shows_each_message_once_and_in_order(team, store, monkeypatch):
    for step in count():
        parcel, calls = [line(3 * step + n) for n in range(3)], count()

        def failing(operation, step=step, calls=calls):
            def call(*arguments, **options):
                if next(calls) >= step:
                    raise Killed
                return operation(*arguments, **options)

            return call

        finished = False
        with monkeypatch.context() as patched, suppress(Killed):
            for name in ("write", "link", "replace", "remove", "sync"):
                patched.setattr(files, name, failing(getattr(files, name)))
            finished = bool(Arrivals(store, "real_team").accept("a", parcel))
        shown = team.drain("bob")
        team.ok("bob", "cleanup", "--delivered-hours", "0")
        (restarted := Arrivals(store, "real_team")).recover()
        restarted.accept("a", parcel)
        assert shown + team.drain("bob") == [3 * step + n for n in range(3)]
        if finished:
            break
    assert step > 8


def test_a_broken_mailbox_holds_up_no_other_and_loses_nothing(team, store):
    (blocker := team.store / "mailboxes" / "bob").write_text("")
    (arrivals := Arrivals(store, "real_team")).accept("a", [line(1), line(2, to="carol@b")])
    assert "mail for bob waits" in team.warnings[0]
    assert list(arrivals.due_receipts()) == []
    assert team.drain("carol") == [2]
    blocker.unlink()
    arrivals.recover()
    assert team.drain("bob") == [1]


def test_a_receipt_counts_only_from_the_right_host_and_is_not_awaited_for_ever(team, store, clock):
    refused, unanswered = (team.ok("alice", "send", "bob@b", "x", "--create", "--json", env=RELAY) for _ in range(2))
    refused, unanswered = refused.objects[0]["id"], unanswered.objects[0]["id"]
    departures = Departures(store, "real_team")
    for consignment in departures.due("b", 100):
        departures.accepted(consignment)
    departures.learn("c", [wire.HostReceipt(refused, "read", NOW)])
    departures.learn(
        "b", [wire.HostReceipt(refused, "refused", NOW, "no"), wire.HostReceipt(unanswered, "stored", NOW)]
    )
    assert "it is refused" in team.run(None, "show", refused, "--wait").err
    departures.tidy()
    assert [box.stage for box in outbox.boxes(store)] == ["delivered"]
    clock.advance(GIVE_UP_AFTER + 3600)
    departures.tidy()
    assert outbox.boxes(store) == []
    assert "no receipt has come" in team.warnings[-1]


def test_rubbish_on_the_server_stops_no_mail(network):
    a, b = network.pair()
    network.publish(
        ("mail.b.x", b"hello"),
        ("mail.b.x", b'{"v": 2}\n' + line(1)),
        ("mail.b.x", b'{"v": 1, "parts": 1, "digest": ">"}\n'),
        ("mail.b.x", b'{"v": 1, "parts": -1, "digest": "%s"}\n' % (b"a" * 32)),
        ("mail.b.x", wire.pointer("a" * 32, 2)),
        ("mail.b.Not%20a%20host", wire.parcel([line(2)])),
        ("receipts.b.x", wire.parcel([b'{"id": 1}\n'])),
        ("hosts.x", b'{"v": 1}\n{"agents": []}'),
        ("hosts.y", b'{"v": 1}\n{"agents": {"\\u001b[2J": ["x"]}, "good_for": 1e9}'),
    )
    a.send("alice", "bob@b", "still works")
    assert b.next("bob")["payload"] == "still works"
    b.until(lambda: all(words in b.log for words in ("upgrade agentmail", "not a receipt", "x cannot be")), "it warns")
    b.sees("\x1b[2J@y")
    assert "\x1b" not in b.ok("bob", "recipients").out
    assert b.drain("bob") == []
    eventually(lambda: network.nats.holds() == 0)


@given(st.lists(st.binary(min_size=1, max_size=60)), st.integers(20, 100))
def test_packing_keeps_every_line_in_order_and_within_the_room(lines, room):
    groups = list(wire.pack(lines, room))
    assert [each for group in groups for each in group] == lines
    assert all(len(group) == 1 or len(wire.parcel(group)) <= room for group in groups)


VALUES = st.recursive(st.none() | st.booleans() | st.integers() | st.text(), lambda inner: st.lists(inner, max_size=2))


@given(st.dictionaries(st.sampled_from(["id", "from", "to", "to_host", "timestamp", "hops", "thread"]), VALUES))
def test_any_fields_are_either_refused_or_mail(fields):
    with suppress(BadMessage):
        envelope = wire.arriving(wire.item(line(**fields)), "a")
        assert envelope["from"].endswith("@a")
        assert envelope["to"].strip()


@pytest.mark.parametrize("newcomer_holds", [False, True])
def test_of_two_claims_to_a_name_exactly_one_gives_way(clock, newcomer_holds):
    first = HostBid(clock)
    clock.advance(1)
    (second := HostBid(clock)).holds = newcomer_holds
    for noise in (b"", b"[]", b"7", b'["a", "b", "c"]', first.spoken()):
        first.hear(noise)
    assert not first.beaten
    second.hear(first.hear(second.spoken()))
    assert (first.beaten, second.beaten) == (newcomer_holds, not newcomer_holds)
