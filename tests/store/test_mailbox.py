import errno
import itertools
import json
import os
import re
import time

import pytest

from agentmail.store import archive, delivery, message
from agentmail.store.mailbox import Mailbox
from agentmail.system import files
from agentmail.system.lock import Lock
from tests.support.team import FIXTURES, linux_only, unix_only


def deliver(store, payload, sender="alice", **fields):
    envelope = message.compose(sender, "bob", payload, store.clock.time()) | fields
    delivery.deliver(store, [delivery.Copy(Mailbox(store, "bob"), envelope)])
    return envelope


def test_a_message_is_one_json_file_with_a_sortable_name(team):
    sent = team.send("alice", "bob", "hi")
    (path,) = team.unread("bob")
    assert re.fullmatch(r"\d{13}-\d+-.+\.json", path.name)
    assert re.fullmatch(r"[0-9A-Za-z]{8}", sent)
    stored = json.loads(path.read_bytes())
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", stored.pop("timestamp"))
    assert stored == {"id": sent, "from": "alice", "to": "bob", "payload": "hi"}
    assert (team.store / "format").read_text() == "1\n"


@linux_only
def test_a_send_syncs_the_file_then_links_it_then_syncs_the_folder(team, store, monkeypatch):
    deliver(store, "warm up")
    steps = []
    for name, describe in {"fsync": lambda fd: os.fstat(fd).st_ino, "link": lambda *_: None}.items():
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda *a, n=name, d=describe, r=real: (steps.append((n, d(*a))), r(*a))[1])
    deliver(store, "durable")
    file = team.unread("bob")[-1]
    assert steps == [("fsync", file.stat().st_ino), ("link", None), ("fsync", file.parent.stat().st_ino)]


def test_a_batch_syncs_every_file_before_it_links_any_and_a_failed_sync_sends_none(team, store, monkeypatch):
    lines, steps = b'{"to": "bob", "payload": 1}\n' * 150, []
    team.join("bob")
    sync, link = files.sync, files.link
    monkeypatch.setattr(files, "sync", lambda fd: (sync(fd), steps.append(os.fstat(fd).st_ino)))
    monkeypatch.setattr(files, "link", lambda *paths: (steps.append("link"), link(*paths)))
    team.ok("alice", "send", "--batch", stdin=lines)
    assert {path.stat().st_ino for path in team.unread("bob")} <= set(steps[: steps.index("link")])
    calls = itertools.count()
    monkeypatch.setattr(files, "sync", lambda fd: sync(99999 if next(calls) == 120 else fd))
    team.run("alice", "send", "--batch", stdin=lines).refused(".part")
    assert len(team.unread("bob")) == 150


def test_a_sender_waits_for_no_lock(team, store):
    with Lock(store.path("locks", "recipients")), Lock(store.path("locks", "mailman")):
        team.send("alice", "bob", "hi")
    assert team.drain("bob") == ["hi"]


def test_one_senders_mail_stays_in_order_within_a_millisecond_and_when_the_clock_steps_back(team, store, clock):
    for number in range(40):
        deliver(store, number)
        clock.advance(-3600 if number == 20 else 0)
    assert team.drain("bob") == list(range(40))


def test_a_later_process_sorts_after_an_earlier_one_whose_clock_was_ahead(team, store, clock):
    clock.advance(3600)
    deliver(store, "first")
    assert team.finish(team.start("alice", "send", "bob", "second")).code == 0
    deliver(store, "third")
    assert team.drain("bob") == ["first", "second", "third"]


def test_urgent_mail_goes_first(team, store):
    for payload in ("a", "B", "c", "D"):
        deliver(store, payload, urgent=payload.isupper())
    assert team.drain("bob") == ["B", "D", "a", "c"]


def test_moving_in_replaces_nothing(team, store):
    taken = team.drop("bob", "first")
    with store.staged(b"{}") as staged, pytest.raises(FileExistsError):
        Mailbox(store, "bob").move_in(staged, taken.name)
    assert team.drain("bob") == ["first"]


def test_a_disk_without_hard_links_still_carries_mail(team, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    team.send("alice", "bob", "moved")
    assert team.drain("bob") == ["moved"]
    assert team.unread("bob") == []
    assert len(list(archive.newest_first(team.open_store()))) == 1


def test_a_listing_that_missed_an_earlier_file_does_not_reorder_mail(store, monkeypatch):
    listings = iter(["2", "124", "1234", ""])  # the last is of the marks
    monkeypatch.setattr(files, "names_in", lambda _: [f"{number}.json" for number in next(listings)])
    assert Mailbox(store, "bob").in_order() == ["1.json", "2.json"]


def test_a_claimed_message_is_skipped_and_comes_back_if_released(team, store):
    for payload in ("first", "second"):
        deliver(store, payload)
    box = Mailbox(store, "bob")
    with box.claim(box.in_order()[0]):
        assert team.drain("bob") == ["second"]
    assert team.drain("bob") == ["first"]
    assert os.listdir(store.path("locks")) == []


def test_read_mail_leaves_the_mailbox_for_the_archive_with_a_receipt(team, store):
    sent = deliver(store, "hi", extra={"kept": True})
    assert team.ok("bob", "receive", "--json").objects == [sent]
    receipt = archive.receipt(store, sent["id"])
    assert (receipt.state, receipt.mailbox, team.unread("bob")) == ("read", "bob", [])
    assert json.loads((team.store / "archive" / receipt.file).read_bytes()) == sent


def test_a_dropped_file_is_mail_with_an_id_from_its_mailbox_and_name(team):
    for folder in ("bob", "carol"):
        team.drop(folder, {"step": 1}, 1730000000000)
    peeked = team.ok("bob", "receive", "--peek", "--json").objects
    assert team.ok("bob", "receive", "--json").objects == peeked
    assert message.is_id(peeked[0]["id"])
    assert team.ok("carol", "receive", "--json").objects[0]["id"] != peeked[0]["id"]


def test_a_file_name_used_twice_loses_neither_message(team):
    for payload in ("one", "two"):
        team.drop("bob", payload, 1730000000000)
        assert team.drain("bob") == [payload]
    assert len(list(archive.newest_first(team.open_store()))) == 2


def test_an_id_of_another_shape_and_a_missing_sender_lose_nothing(team):
    team.drop("bob", "x").with_name("note.json").write_text('{"id": 7, "payload": null}')
    _, got = team.ok("bob", "receive", "--all", "--json").objects
    assert (got["original_id"], got["payload"], got["from"], got["to"]) == (7, None, "unknown", "bob")


@pytest.mark.parametrize("folder", ["Code Review", "code review"])
def test_mail_dropped_under_a_name_as_people_spell_it_is_found(team, folder):
    for payload in ("one", "two"):
        team.drop(folder, payload, 1730000000000)
        team.ok("alice", "recipients")
    assert sorted(team.drain("code review")) == ["one", "two"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_and_crlf_change_nothing(team, encoding):
    path = team.drop("bob", "zoë")
    path.write_bytes(json.dumps(json.loads(path.read_text()), indent=1).replace("\n", "\r\n").encode(encoding))
    assert team.drain("bob") == ["zoë"]


def test_droppings_are_not_mail_and_are_left_alone(team):
    folder = team.drop("bob", "real").parent
    droppings = {".DS_Store", "1-1.json~", ".1-1.json.swp", ".#1-1.json", "#1-1.json#", "4913", "1-1.json.tmp"}
    for name in droppings:
        (folder / name).write_text("junk")
        os.utime(folder / name, (0, 0))
    assert team.ok("bob", "receive", "--all").err == ""
    assert {path.name for path in folder.iterdir()} == droppings


def test_a_half_written_file_holds_up_nothing_and_is_read_when_whole(team):
    slow = team.drop("bob", "slow", 1730000000000)
    whole = slow.read_bytes()
    slow.write_bytes(whole[:9])
    team.drop("bob", "quick")
    assert team.drain("bob") == ["quick"]
    slow.write_bytes(whole)
    assert team.drain("bob") == ["slow"]


@pytest.mark.parametrize(
    "content", [b"", b"{", b"[1]", b'{"from": "x"}', b"\xff\x00", b'{"payload": NaN}', b"[" * 9000], ids=range(7)
)
def test_a_file_that_stays_unreadable_for_60_seconds_goes_to_quarantine(team, store, clock, content):
    (path := team.drop("bob", "x")).write_bytes(content)
    os.utime(path, (clock.time(), clock.time()))
    clock.advance(59.9)
    assert Mailbox(store, "bob").load(path.name) is None
    assert path.exists()
    assert "passing over" in team.warnings.pop()
    clock.advance(0.2)
    assert Mailbox(store, "bob").load(path.name) is None
    assert not path.exists()
    assert (kept := team.store / "quarantine" / "bob" / path.name).read_bytes() == content
    assert str(kept) in team.warnings[0]


@unix_only
@pytest.mark.parametrize(
    "plant", [lambda path: os.mkfifo(path), os.mkdir, lambda path: os.symlink("/etc/passwd", path), None]
)
def test_what_is_no_plain_small_file_is_never_read(team, plant):
    odd = team.drop("bob", "real").with_name("1730000000000-1.json")
    if plant:
        plant(odd)
    else:
        with odd.open("wb") as huge:
            huge.truncate(2**33)
    os.utime(odd, (time.time() - 61,) * 2, follow_symlinks=False)
    ran = team.ok("bob", "receive", "--all", "--json")
    assert [each["payload"] for each in ran.objects] == ["real"]
    assert "quarantine" in ran.err


def test_a_store_of_format_1_opens_whole(team):
    team.install("format-1")
    expected = json.loads((FIXTURES / "format-1" / "expected.json").read_bytes())
    store = team.open_store()
    assert sorted(map(archive.id_of, archive.newest_first(store))) == expected["read"]
    assert {archive.receipt(store, each).state for each in expected["read"]} == {"read"}
    for name, unread in expected["unread"].items():
        assert team.ok(name, "receive", "--all", "--json").objects == unread
    assert {each["name"]: each["status"] for each in team.ok("bob", "recipients", "--json").objects} == expected[
        "status"
    ]
