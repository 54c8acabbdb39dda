"""Reused keys, a dash for a message, jobs that kill their workers, replaced orders, and a store that has grown."""

import json
import os
import subprocess
from contextlib import suppress

import pytest

from agentmail import Agent
from agentmail.errors import AgentmailError, TimedOut
from agentmail.identity.caller import Caller
from agentmail.mail import asking, loop_limit, unread
from agentmail.mail.receiving import Reader
from agentmail.mail.roster import Target
from agentmail.mail.sending import Draft, Sender
from agentmail.store import location
from agentmail.store.mailbox import Mailbox
from agentmail.system.clock import rfc3339
from tests.support.team import unix_only


@pytest.mark.parametrize("others", ["carol", "bob,carol", "@all"])
def test_a_key_that_is_reused_for_other_recipients_is_an_error(team, others):
    team.join("bob", "carol")
    team.ok("alice", "send", "bob", "one", "--key", "k")
    team.run("alice", "send", others, "one", "--key", "k").refused("the key k was used for mail to bob")
    assert team.drain("carol") == []


def test_a_retry_may_spell_its_recipients_in_another_way(team):
    team.join("bob", "carol")
    first = team.ok("alice", "send", "bob,carol", "one", "--key", "k").out
    assert team.ok("alice", "send", "Carol,bob", "one", "--key", "k").out == first


def test_a_keyed_broadcast_that_stopped_halfway_is_delivered_once_across_a_cleanup(team, monkeypatch):
    team.join("bob", "carol")
    send, move_in = ("alice", "send", "bob,carol", "plan", "--key", "k"), Mailbox.move_in

    def stop_at_carol(box, *arguments):
        if box.key == "carol":
            raise KeyboardInterrupt
        move_in(box, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Mailbox, "move_in", stop_at_carol)
        team.run(*send)
    assert team.drain("bob") == ["plan"]
    team.ok(None, "cleanup", "--delivered-hours", "0")
    team.ok(*send)
    assert team.drain("bob") == []
    assert team.drain("carol") == ["plan"]


def test_a_dash_sends_what_is_piped(team):
    team.send("alice", "bob", "-", stdin=b"the review\n")
    assert team.drain("bob") == ["the review"]


def test_a_dash_with_an_empty_pipe_is_an_error(team):
    team.run("alice", "send", "bob", "-", "--create").refused("no message")


def test_a_dash_with_nothing_piped_is_the_message(team):
    team.finish(team.start("alice", "send", "bob", "-", "--create"))
    assert team.drain("bob") == ["-"]


def fail_at_a_job(worker):
    with suppress(RuntimeError), worker.claim():
        raise RuntimeError


def test_a_job_that_three_workers_failed_at_goes_last_and_carries_its_attempts(team, caplog):
    poison = team.send("alice", "worker", "poison", "--urgent")
    team.send("alice", "worker", "good")
    worker = Agent("worker")
    for _ in range(3):
        assert team.ok("worker", "receive", "--peek", "--json").objects[0].get("attempts") is None
        fail_at_a_job(worker)
    assert worker.receive().payload == "good"
    assert f"#{poison} is not done after 3 attempts" in caplog.text
    assert worker.receive().raw["attempts"] == 3
    assert os.listdir(team.store / "marks") == []


def test_an_ack_worker_that_is_killed_or_closes_its_end_counts_as_an_attempt(team):
    team.send("alice", "worker", "poison")
    team.send("alice", "worker", "good")
    killed = team.start("worker", "receive", "--follow", "--ack", stdin=subprocess.PIPE)
    killed.stdout.readline()
    killed.kill()
    killed.wait()
    closed = team.start("worker", "receive", "--follow", "--ack", stdin=subprocess.PIPE)
    closed.stdout.readline()
    team.finish(closed)
    fail_at_a_job(Agent("worker"))
    assert team.drain("worker") == ["good", "poison"]


def test_an_abort_is_no_fault_of_the_job_in_hand(team):
    team.send("alice", "worker", "job")
    worker = team.start("worker", "receive", "--follow", "--ack", stdin=subprocess.PIPE)
    worker.stdout.readline()
    team.ok("alice", "abort", "stop")
    worker.wait()
    assert [path.stat().st_size for path in (team.store / "marks").iterdir()] == [0]


def replace_without_the_recall(store, sender, message_id):
    """Stop where a reader can overtake the sender."""
    sending = Sender(store, Caller(sender))
    (copy,) = sending.compose(Draft([Target("bob")], "new", urgent=True))
    sending.deliver([copy._replace(envelope=copy.envelope | {"replaces": message_id})])


def test_a_stale_order_is_never_read_after_its_replacement(team, store):
    stale = team.send("alice", "bob", "stale")
    replace_without_the_recall(store, "alice", stale)
    assert team.drain("bob") == ["new"]
    assert team.ok(None, "show", stale, "--json").objects[0]["state"] == "recalled"


def test_a_stale_order_that_a_worker_puts_back_does_not_follow_its_replacement(team, store):
    stale = team.send("alice", "bob", "stale")
    with suppress(RuntimeError), Agent("bob").claim():
        replace_without_the_recall(store, "alice", stale)
        assert team.drain("bob") == ["new"]
        raise RuntimeError
    assert team.drain("bob") == []


def test_a_message_cannot_replace_that_of_another_sender(team, store):
    replace_without_the_recall(store, "carol", team.send("alice", "bob", "stands"))
    assert team.drain("bob") == ["new", "stands"]


def ask_bob(store, on_sent=lambda _: None, **options):
    alice, draft = Caller("alice"), Draft([Target("bob")], "there?", create=True, **options)
    asking.ask(Sender(store, alice), Reader(store, alice), draft, print, 5, on_sent)


def test_an_ask_ends_when_its_question_expires(store):
    with pytest.raises(AgentmailError, match="the question expired before bob read it"):
        ask_bob(store, expires=1)


def test_an_ask_ends_when_its_question_is_recalled(team, store):
    with pytest.raises(AgentmailError, match="the question was recalled"):
        ask_bob(store, lambda question: team.ok("alice", "recall", question["id"]))


def test_an_ask_goes_on_while_a_worker_has_its_expired_question_in_hand(store):
    with Reader(store, Caller("bob")).claims() as claims, pytest.raises(TimedOut):
        ask_bob(store, lambda _: claims.claim(Mailbox(store, "bob").files()[0]), expires=1)


def test_an_ask_that_times_out_tells_of_other_mail_from_its_peer(team, store):
    team.send("carol", "alice", "unrelated")
    with pytest.raises(TimedOut, match=r"other mail from bob waits \(1 unread"):
        ask_bob(store, lambda _: team.send("bob", "alice", "yes"))


def test_resume_releases_mail_from_a_clock_that_is_ahead(team, store, clock):
    team.drop("bob", "thanks", hops=101, timestamp=rfc3339(4e9))
    team.ok(None, "resume")
    assert unread.survey(Mailbox(store, "bob")).wakes


def test_past_the_loop_limit_urgent_mail_wakes_an_agent_until_it_joins_the_loop(store, clock):
    def wakes(to, *, urgent=True):
        draft = Draft([Target(to)], "help", create=True, urgent=urgent)
        return unread.may_come(store, Sender(store, Caller("alice")).send(draft)[0])

    loop_limit.note_read(store, "alice", 100)
    loop_limit.note_read(store, "carol", 2)
    loop_limit.count_for_send(store, "carol")
    assert not wakes("carol", urgent=False)
    assert wakes("carol")
    Reader(store, Caller("carol")).take(lambda _: None)
    assert wakes("carol")
    Sender(store, Caller("carol")).send(Draft([Target("alice")], "thanks", create=True, urgent=True))
    assert not wakes("carol")
    assert not unread.survey(Mailbox(store, "alice")).wakes
    clock.advance(3600)
    assert not unread.survey(Mailbox(store, "alice")).wakes


def test_cleanup_takes_the_order_marks_and_loop_counts_of_agents_that_are_gone(team, store):
    for name in ("gone", "here"):
        team.send(name, "bob", "hello")
        loop_limit.note_read(store, name, 1)
    team.ok("here", "status", "ready")
    for path in (*team.store.glob("senders/*"), *team.store.glob("hops/*")):
        os.utime(path, (1e9, 1e9))
    team.send("recent", "bob", "hello")
    team.ok(None, "cleanup")
    assert sorted(os.listdir(team.store / "senders")) == ["here", "recent"]
    assert os.listdir(team.store / "hops") == ["here"]


def test_a_full_list_of_agents_takes_no_newcomer_and_cleanup_empties_it(team, store):
    old = {"status": "offline", "updated_at": "2020-01-01T00:00:00Z", "padding": "x" * 2**20}
    lines = [json.dumps({"recipient": f"w{number}"} | old) for number in range(4)]
    (team.store / "recipients.jsonl").write_text("\n".join(lines))
    team.run("newcomer", "status", "ready").refused("is full", "agentmail cleanup")
    team.ok("w0", "status", "ready")
    team.ok(None, "cleanup")
    team.ok("newcomer", "status", "ready")


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
@pytest.mark.parametrize("layout", ["--index-version=2", "--index-version=4", "--split-index"])
def test_committed_mail_is_seen_in_every_kind_of_git_index(team, layout, hashes):
    (repo := team.root / "other").mkdir()
    team.git("init", f"--object-format={hashes}", cwd=repo)
    paths = [f".a/{'n' * 130}{number}" for number in range(70)] + [".agent/rules", ".agentmail/mail", "z/.agentmail/x"]
    for path in paths:
        (repo / path).parent.mkdir(parents=True, exist_ok=True)
        (repo / path).touch()
    team.git("add", "-f", ".", cwd=repo)
    team.git("update-index", layout, cwd=repo)
    assert location.is_committed(location.of_folder(str(repo)))
    team.git("rm", "-r", "--cached", ".agentmail", cwd=repo)
    assert not location.is_committed(location.of_folder(str(repo)))


@unix_only
@pytest.mark.parametrize("command", ["hook claude", "mcp"])
def test_endless_input_is_refused(team, command):
    with open("/dev/zero", "rb") as endless:
        team.finish(team.start("bob", *command.split(), stdin=endless)).refused("MiB")
