"""A server that is down, full or forgetful, a host that vanishes, and two hosts with one name."""

import shutil

from tests.support.team import FIXTURES, eventually


def faults(host, env=None):
    return [f"{each.text}; {each.remedy}" for each in host.findings(env) if not each.ok]


def test_with_the_server_down_mail_waits_in_the_outbox_and_everyone_is_told(network):
    a, b = network.pair()
    assert faults(a) == []
    assert "your settings say host other" in faults(a, a.settings | {"AGENTMAIL_HOST": "other"})[0]
    network.nats.kill()
    a.fault("cannot be reached")
    assert "cannot be reached" in a.ok("alice", "send", "bob@b", "one").err
    second = a.send("alice", "bob@b", "two")
    assert a.shown(second)["where"] == "outbox"
    down, stuck = faults(a)
    assert "cannot be reached" in down
    assert "2 message(s) for the host b are stuck in the outbox" in stuck
    assert "2 message(s) in the outbox" in a.ok(None, "top").out
    stopped = a.stop()
    assert stopped.code == 1
    assert "2 message(s) are still in the outbox (2 for b), because the server" in stopped.err
    assert "no mailman runs" in a.run(None, "show", second, "--wait", "--timeout", "0").err
    assert "AGENTMAIL_TEAM=real_team" in faults(a)[0]
    assert "cannot be reached" in a.ok(None, "mailman", "--daemon", env=a.settings).err
    try:
        network.nats.start()
        a.reaches(second, "delivered")
    finally:
        a.ok(None, "mailman", "--stop")
    assert b.drain("bob") == ["one", "two"]


def test_a_job_sends_stops_and_vanishes_and_its_mail_arrives(network):
    network.server()
    job = network.host("job")
    lines = "".join(f'{{"to": "lead@home", "payload": {n}}}\n' for n in range(700)).encode()
    assert "no mailman runs" in job.ok("ci", "send", "--batch", "--create", stdin=lines, env=job.settings).err
    assert job.ok(None, "mailman", "--daemon", env=job.settings).err == ""
    job.ok(None, "mailman", "--stop")
    shutil.rmtree(job.folder)
    home = network.host("home").start()
    eventually(lambda: network.nats.holds() == 0)
    assert home.drain("lead") == list(range(700))


def test_mail_that_the_server_loses_is_sent_again(network):
    network.server()
    a, b = network.host("a", "alice").start(), network.host("b", "bob")
    a.reaches(a.send("alice", "bob@b", "one", "--create", env=a.settings), "server")
    network.nats.wipe()
    last = a.send("alice", "bob@b", "two", "--create")
    network.nats.start(), b.start()
    a.reaches(last, "delivered")
    assert b.drain("bob") == ["one", "two"]
    assert "the server has lost 1 message(s) for b" in a.log


def test_a_full_server_is_reported_and_drains(network):
    network.server()
    a, b = network.host("a", "alice").start().connected(), network.host("b", "bob")
    network.limit_mail(max_msgs=1)
    a.reaches(a.send("alice", "bob@b", "one", "--create"), "server")
    last = a.send("alice", "bob@b", "two", "--create")
    assert "maximum messages" in a.fault("stores nothing more")
    b.start()
    a.reaches(last, "delivered")
    assert b.drain("bob") == ["one", "two"]
    a.until(lambda: not a.link.fault, "the fault is over")


def test_the_second_machine_with_a_name_stands_back_until_the_first_has_gone(network):
    a, b = network.pair()
    twin = network.host("b", "bob")
    assert "already the host b" in faults(twin, twin.settings)[0]
    twin.start().fault("already the host b of the team real_team")
    assert "AGENTMAIL_HOST" in faults(twin)[0]
    for number in range(5):
        a.reaches(a.send("alice", "bob@b", f"n{number}"), "delivered")
    assert (len(b.drain("bob")), twin.drain("bob"), faults(b)) == (5, [], [])
    b.kill()
    a.send("alice", "bob@b", "for the successor")
    assert twin.next("bob")["payload"] == "for the successor"


def test_a_server_without_jetstream_is_explained(network):
    network.server(jetstream=False)
    a = network.host("a", "alice")
    missing, idle = faults(a, a.settings)
    assert "no JetStream" in missing
    assert "nats-server -js" in missing
    assert "no mailman runs" in idle
    a.start().fault("no JetStream")


def test_a_mailman_with_no_relay_or_another_team_leaves_the_outbox_alone(network):
    network.server()
    a = network.host("a", "alice", relay=None)
    relayed = a.settings | {"AGENTMAIL_RELAY": network.nats.url}
    a.start().until(lambda: "File watching" in a.log, "it starts")
    a.run("alice", "send", "bob@b", "x", "--create").refused("no relay is set")
    assert "started with no relay" in a.ok("alice", "send", "bob@b", "for real_team", "--create", env=relayed).err
    assert "started with none" in faults(a, relayed)[0]
    a.stop()
    a.settings = relayed | {"AGENTMAIL_TEAM": "other"}
    a.start().connected()
    assert "AGENTMAIL_TEAM=real_team" in faults(a)[0]
    assert a.stop().code == 1
    assert network.nats.stream(team="other")["state"]["messages"] == 0


def test_an_outbox_that_came_with_a_clone_is_never_sent(network, team):
    network.server()
    settings = network.host("a").settings
    team.git("init", "-q")
    team.ok("alice", "send", "bob@b", "planted", "--create", env=settings)
    (team.store / ".git").unlink()
    team.git("add", "-f", ".agentmail")
    team.git("commit", "-qm", "plant")
    team.git("clone", "-q", team.repo, clone := team.root / "clone")
    team.run("alice", "send", "bob@b", "x", "--create", env=settings, cwd=clone).refused("committed to git")
    team.finish(team.start(None, "mailman", env=settings, cwd=clone)).refused("committed to git")
    assert network.nats.stream() is None


def test_the_relay_outlives_the_deletion_of_its_store(network):
    a, b = network.pair()
    (b.folder / ".agentmail").rename(b.folder / "gone")
    a.send("alice", "bob@b", "after the clean")
    assert b.next("bob")["payload"] == "after the clean"
    b.sees("alice@a")
    b.send("bob", "alice@a", "back")
    assert a.next("alice")["payload"] == "back"


def test_an_outbox_of_format_1_is_carried_whole(network):
    network.server()
    a, b = network.host("a", team="crew"), network.host("b", "bob", team="crew")
    shutil.copytree(FIXTURES / "format-1-outbox" / "dot-agentmail", a.store.root)
    a.start(), b.start()
    assert [b.next("bob")["payload"] for _ in range(3)] == ["alone, zoë", {"job": 1}, "bundled"]
