import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import agentmail
from agentmail import Aborted, Agent, AgentmailError, BadMessage, NoName, RecipientNotFound, TimedOut
from tests.support.team import eventually


@pytest.fixture
def alice(team):
    return Agent("alice")


@pytest.fixture
def bob(team):
    return Agent("bob")


def test_every_exported_name_is_there_and_no_other():
    assert all(hasattr(agentmail, name) for name in agentmail.__all__)
    assert not hasattr(agentmail, "Store")


def test_code_and_the_command_line_exchange_mail(team, alice, bob):
    sent = alice.send("bob", {"job": [7]}, urgent=True)
    message = bob.receive()
    assert (message.id, message.sender, message.to, message.payload) == (sent, "alice", "bob", {"job": [7]})
    assert message.urgent
    assert message.raw["timestamp"] == message.timestamp
    assert bob.receive() is None
    bob.reply(message, "done")
    assert team.drain("alice") == ["done"]
    team.ok("alice", "reply", sent, "more")
    assert bob.receive().thread == sent
    assert bob.receive(timeout=0.01) is None


def test_a_list_of_recipients_gives_a_list_of_ids(team, alice, bob):
    carol = Agent("carol")
    assert alice.send(["@all"], 1) == [bob.receive().id, carol.receive().id]
    with pytest.raises(AgentmailError, match="give a list"):
        alice.send("bob,carol", 1)


def test_recall_replace_and_retry(alice, bob):
    assert alice.recall(alice.send("bob", "wrong"))
    first = alice.send("bob", "plan a", key="k")
    assert alice.send("bob", "plan a", key="k") == first
    alice.send("bob", "plan b", replaces=first, expires=600)
    assert (message := bob.receive()).payload == "plan b"
    assert not alice.recall(message)


def test_the_name_and_the_store_default_to_the_command_lines(team, monkeypatch):
    with pytest.raises(NoName):
        Agent()
    team.windows("alice", "bob")
    with team.acting_as("alice"):
        assert Agent().name == "alice"
        (script := Agent("script")).send("bob", "to a window with no mailbox yet")
        script.receive()
    assert team.entry("script") is None
    assert len(team.drain("bob")) == 1


@pytest.mark.parametrize(
    ("root", "store"),
    [
        ("repo", "repo/.agentmail"),
        ("repo/sub", "repo/.agentmail"),
        ("repo/.agentmail", "repo/.agentmail"),
        ("new", "new"),
    ],
)
def test_root_is_a_store_or_a_folder_of_its_project(team, root, store):
    assert repr(str(team.root / store)) in repr(Agent("a", team.root / root))
    assert (team.root / store / "mailboxes" / "a").is_dir()


@pytest.mark.parametrize("payload", ["", b"bytes", float("nan"), {1, 2}, "x" * (2**20 + 1)], ids=range(5))
def test_what_cannot_be_mail_is_refused(alice, bob, payload):
    with pytest.raises(BadMessage):
        alice.send("bob", payload)


def test_a_value_that_holds_itself_is_refused(alice, bob):
    (ring := []).extend([ring, ring])
    with pytest.raises(BadMessage, match="nested"):
        alice.send("bob", ring)


def test_errors_are_ours_and_warnings_are_logged(team, alice, caplog):
    with pytest.raises(RecipientNotFound):
        alice.send("nobody", "hi")
    (team.store / "mailboxes" / "file").touch()
    with pytest.raises(AgentmailError, match="where a folder belongs"):
        alice.send("file", "hi")
    (team.store / "recipients.jsonl").write_text("{")
    with caplog.at_level(logging.WARNING, "agentmail"), pytest.raises(RecipientNotFound):
        alice.send("nobody", "hi")
    assert "damaged" in caplog.text


def test_a_claimed_message_is_read_only_if_the_block_ends_well(alice, bob):
    alice.send("bob", "job")
    with pytest.raises(OSError, match="the caller's own"), bob.claim():
        assert bob.receive() is None
        raise OSError("the caller's own")
    with bob.claim() as message:
        assert message.payload == "job"
    with bob.claim() as message:
        assert message is None


def test_a_worker_that_dies_hands_its_message_to_the_next(team, alice, bob):
    source = (
        "import agentmail\nwith agentmail.Agent('bob').claim(None):\n print(flush=True)\n __import__('time').sleep(99)"
    )
    worker = team.python(None, source)
    alice.send("bob", "job")
    worker.stdout.readline()
    assert bob.receive() is None
    worker.kill()
    assert bob.receive(timeout=60).payload == "job"


def test_threads_share_an_agent_through_a_long_backlog(alice, bob):
    def drain(_):
        return [message.payload for message in iter(bob.receive, None)]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: alice.send("bob", number), range(700)))
        assert sorted(each for share in pool.map(drain, range(4)) for each in share) == list(range(700))


def test_a_message_put_back_into_a_long_backlog_is_next(team, bob):
    for number in range(600):
        team.drop("bob", number, 1730000000000 + number)
    with pytest.raises(KeyError), bob.claim():
        raise KeyError
    assert [bob.receive().payload for _ in range(3)] == [0, 1, 2]


def test_ask_blocks_for_the_answer_or_times_out(alice, bob):
    with ThreadPoolExecutor() as pool:
        pool.submit(lambda: bob.reply(bob.receive(timeout=60), 8080))
        assert alice.ask("bob", "port?", timeout=60).payload == 8080
    with pytest.raises(TimedOut):
        alice.ask("bob", "again?", timeout=0)


def test_an_abort_ends_asks_waits_and_sends_and_frees_their_threads(team, alice, bob):
    before = set(threading.enumerate())
    with ThreadPoolExecutor() as pool:
        waits = [pool.submit(alice.ask, "bob", "port?"), pool.submit(alice.receive, None)]
        eventually(lambda: team.unread("bob"))
        assert team.finish(team.start(None, "abort", "main is broken")).code == 0
        assert all(isinstance(wait.exception(60), Aborted) for wait in waits)
    with pytest.raises(Aborted, match="main is broken"):
        alice.send("bob", "hi")
    eventually(lambda: set(threading.enumerate()) <= before)


def test_its_mail_starts_the_loop_count_at_zero(team, alice, bob):
    team.drop("alice", "deep in a loop", hops=500)
    team.drain("alice")
    alice.send("bob", "fresh")
    assert "hops" not in bob.receive().raw


def test_it_goes_on_after_the_store_is_deleted(team, alice, bob):
    import shutil

    alice.send("bob", "before")
    shutil.rmtree(team.store)
    assert bob.receive() is None
    alice.send("bob", "after")
    assert bob.receive().payload == "after"
