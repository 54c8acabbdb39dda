"""What agents do with each other, with a real server between their stores."""

import json

from agentmail import Agent
from agentmail.identity.panes import Panes
from agentmail.mail.roster import Roster
from tests.support.clock import FakeClock
from tests.support.team import eventually, unix_only


def test_mail_a_reply_and_their_receipts_cross(network):
    a, b = network.pair()
    sent = a.ok("alice", "send", "Bob@B", "héllo `x`")
    assert sent.err == ""
    first = sent.out.split()[1].removeprefix("#")
    a.reaches(first, "delivered")
    assert "Where: in the recipient's mailbox" in a.ok(None, "show", first).out
    assert [row["unread"] for row in a.ok(None, "top", "--json").objects if row["name"] == "bob@b"] == [1]
    waiter = a.spawn(None, "show", first, "--wait", "--json")
    got = b.next("bob")
    assert (got["id"], got["from"], got["to"], got["payload"]) == (first, "alice@a", "Bob", "héllo `x`")
    (receipt,) = network.team.finish(waiter).objects
    assert (receipt["state"], receipt["read_at"]) == ("read", b.shown(first)["read_at"])

    b.ok("bob", "reply", first, "--data", '{"n": [1]}')
    answer = a.next("alice")
    assert (answer["from"], answer["thread"], answer["payload"], answer["hops"]) == ("bob@b", first, {"n": [1]}, 1)
    a.ok("alice", "reply", first, "and another thing")
    assert b.next("bob")["thread"] == first
    for host in (a, b):
        said = [each["payload"] for each in host.ok(None, "log", "--thread", first, "--json").objects]
        assert said == ["héllo `x`", {"n": [1]}, "and another thing"]
    eventually(lambda: network.nats.holds("mail") == 0)


@unix_only
def test_an_ask_wakes_the_far_agent_and_ends_when_its_pane_closes(network, team):
    network.server()
    a, b = network.host("a", "alice"), network.host("b")
    team.window("other")
    team.agent("bob", cwd=b.folder)
    b.settings["TMUX"] = team.panes["bob"]["TMUX"]
    a.start(), b.start()
    a.sees("bob@b")  # a window that has never run agentmail
    assert "other@b" not in a.listed()
    asker = a.spawn("alice", "ask", "bob@b", "which port?", "--json")
    eventually(lambda: team.wakes("bob") == 1)
    b.ok("bob", "reply", b.next("bob")["id"], "8080")
    assert team.finish(asker).objects[0]["payload"] == "8080"

    asker = a.spawn("alice", "ask", "bob@b", "still there?")
    b.next("bob")
    team.on_pane("bob", "kill-pane")
    team.finish(asker).refused("bob@b is offline")


def test_statuses_are_listed_and_a_host_that_leaves_is_dropped(network):
    a, b = network.pair()
    b.ok("bob", "status", "work")
    a.until(lambda: a.listed()["bob@b"] == "work", "the status crosses")
    assert a.ok("alice", "recipients").out == "alice [you]\nbob@b [work]\n"
    listed = {"name": "bob@b", "is_current": False, "status": "work", "host": "b", "unread": None}
    assert a.ok("alice", "recipients", "--json").objects[1].items() >= listed.items()
    assert f"Host a of the team real_team: connected to {network.nats.url}" in a.ok(None, "top").out
    assert "Host a of the team real_team: connected" in a.ok(None, "mailman", "--status").out
    a.run("alice", "send", "bobb@b", "x").refused("did you mean bob@b")
    a.run("alice", "send", "quentin@nowhere", "x").refused("that host has not been seen", "--create")
    a.run("alice", "send", "alice@a", "x").refused("to self")
    a.run("alice", "send", "bob@b", "x", env={"AGENTMAIL_TEAM": "other"}).refused("joined the team real_team")

    silent = FakeClock()
    silent.time = lambda: a.store.clock.time() + 16
    store = a.open_store(silent)
    assert Roster(store, None, Panes(store)).remote() == []

    asker = a.spawn("alice", "ask", "-r", "bob@b", "there?")
    question = b.next("bob")["id"]
    a.reaches(question, "read")
    assert b.stop().code == 0
    network.team.finish(asker).refused("host that has gone")
    assert a.ok("alice", "recipients").out == "alice [you]\n"
    assert "the host b is away" in a.ok("alice", "send", "bob@b", "later").err
    late = network.host("c", "carol").start().connected()
    assert "the host b is away" in late.ok("carol", "send", "bob@b", "from a newcomer").err


def test_a_broadcast_reaches_every_host_and_a_key_sends_it_once(network):
    a, b = network.pair()
    a.ok("dan", "name")
    b.ok("alice", "name")
    a.sees("alice@b")
    sent = a.ok("alice", "send", "@all", "stand-up", "--key", "k", "--json").objects
    assert [each["to"] for each in sent] == ["dan", "alice@b", "bob@b"]
    assert a.ok("alice", "send", "@all", "stand-up", "--key", "k", "--json").objects == sent
    a.reaches(a.send("alice", "bob@b", "last"), "delivered")
    assert (a.drain("dan"), b.drain("alice"), b.drain("bob")) == (["stand-up"], ["stand-up"], ["stand-up", "last"])
    b.ok("alice", "reply", sent[1]["id"], "from your namesake")
    assert a.next("alice")["from"] == "alice@b"


def test_urgent_mail_goes_first_and_expired_mail_never_arrives(network):
    network.server()
    a, b = network.host("a", "alice").start().connected(), network.host("b", "bob")
    noted = a.ok("alice", "send", "bob@b", "plain", "--create")
    assert "the host b has not been seen" in noted.err
    stale = a.send("alice", "bob@b", "stale", "--create", "--expires", "1ms")
    a.reaches(urgent := a.send("alice", "bob@b", "urgent", "--create", "--urgent"), "server")
    b.start()
    a.reaches(urgent, "delivered")
    a.reaches(a.send("alice", "bob@b", "last", "--create"), "delivered")
    assert b.drain("bob") == ["urgent", "plain", "last"]
    waited = a.run(None, "show", stale, "--wait")
    assert waited.code == 1
    assert "it is expired" in waited.err


def test_the_loop_count_grows_across_hosts_and_stops_the_wakes(network):
    a, b = network.pair(max_hops=2)
    a.send("alice", "bob@b", "thanks")
    for host, who in ((b, "bob"), (a, "alice"), (b, "bob")):
        last = host.ok(who, "reply", host.next(who)["id"], "thanks", env={"AGENTMAIL_MAX_HOPS": "2"})
    assert "the loop breaker holds it" in last.err
    a.until(lambda: "not waking alice: over 2 messages" in a.log, "the loop is broken")


def test_recall_says_what_it_could_do(network):
    a, b = network.pair()
    a.reaches(unread := a.send("alice", "bob@b", "one"), "delivered")
    a.run("mallory", "recall", unread).refused("only its sender")
    assert a.ok("alice", "recall", unread).out == f"Message #{unread} recalled\n"
    read = a.send("alice", "bob@b", "two")
    assert b.next("bob")["payload"] == "two"
    a.run("alice", "recall", read).refused("already read by bob@b")
    a.reaches(old := a.send("alice", "bob@b", "plan A"), "delivered")
    assert a.ok("alice", "send", "bob@b", "plan B", "--replaces", old).err == f"note: message #{old} is recalled\n"
    assert b.drain("bob") == ["plan B"]

    b.stop()
    a.until(lambda: "bob@b" not in a.listed(), "b is dropped")
    a.reaches(away := a.send("alice", "bob@b", "three"), "server")
    a.run("alice", "recall", away).refused("has not answered", "a recall follows it")
    a.stop()
    assert a.ok("alice", "recall", kept := a.send("alice", "bob@b", "four")).out == f"Message #{kept} recalled\n"
    a.start(), b.start()
    a.reaches(away, "recalled")
    assert b.drain("bob") == []
    assert len(a.ok(None, "log", "--json").objects) == 6


def test_a_full_mebibyte_crosses_even_a_server_with_a_small_limit(network):
    network.server("max_payload: 64KB")
    a, b = network.pair()
    alice, bob = Agent("alice", a.folder), Agent("bob", b.folder)
    payloads = ["\x01" * 2**20, "between", "é" * 2**19, json.loads("[" * 100 + "]" * 100)]
    for payload in payloads:
        alice.send("bob@b", payload)
    assert [bob.receive(60).payload for _ in payloads] == payloads
    eventually(lambda: network.nats.holds() == 0)


def test_teams_on_one_server_do_not_see_each_other(network):
    a, b = network.pair()
    stranger = network.host("b", "bob", "eve", team="real_team.b").start().connected()
    stranger.reaches(stranger.send("eve", "alice@a", "theirs", "--create"), "server")
    a.reaches(a.send("alice", "bob@b", "ours"), "delivered")
    b.reaches(b.send("bob", "alice@a", "ours too"), "delivered")
    assert (a.drain("alice"), b.drain("bob"), stranger.drain("bob")) == (["ours too"], ["ours"], [])
    assert (set(a.listed()), set(stranger.listed())) == ({"alice", "bob@b"}, {"bob", "eve"})


def test_tasks_stalls_and_cycles_of_waits_cross(network, team):
    a, b = network.pair()
    task = a.ok("alice", "send", "bob@b", "--task", "port it", "--json").objects[0]["id"]
    b.next("bob")
    assert [each["id"] for each in b.ok(None, "pending", "--json").objects] == [task]
    b.ok("bob", "done", task)
    a.next("alice")
    assert not a.ok(None, "pending", "--json").objects

    b.ok("bob", "status", "work", "--doing", "the parser")
    asker = b.spawn("bob", "ask", "alice@a", "which port?")
    question = a.next("alice")["id"]

    def bob():
        return next(each for each in a.ok("alice", "recipients", "--json").objects if each["name"] == "bob@b")

    eventually(lambda: (bob()["state"], bob()["doing"]) == ("waiting", "the parser"))
    a.run("alice", "ask", "bob@b", "which schema?").refused("bob@b waits for you", question)
    a.ok("alice", "status", "ready")
    a.ok(None, "pause")
    eventually(lambda: "bob waits for alice@a, which is paused" in b.ok(None, "top").out)
    a.ok("alice", "reply", question, "8080")
    assert team.finish(asker).code == 0
