"""Servers with limits, a full disk, and a host that has been renamed."""

import shlex
import subprocess

import pytest

from tests.support.team import COMMAND, eventually, linux_only, namespace

ACCOUNT = "accounts {{ A {{ jetstream {{ {} }}, users: [{{user: u, password: p}}] }} }}\nno_auth_user: u"


def faults(host):
    return [f"{each.text}; {each.remedy}" for each in host.findings() if not each.ok]


@pytest.mark.parametrize("limit", ["max_msg_size", "max_bytes", "account"])
def test_a_message_too_large_for_the_server_is_refused_to_its_sender_and_the_rest_flows(network, limit):
    network.server(ACCOUNT.format("max_file: 600000") if limit == "account" else "")
    a = network.host("a", "alice").start().connected()
    if limit != "account":
        network.limit_mail(**{limit: 100_000 if limit == "max_msg_size" else 600_000})
    large = a.send("alice", "bob@b", "--create", stdin=b"x" * 2**20)
    a.reaches(a.send("alice", "bob@b", "small", "--create"), "server")
    assert a.shown(large)["state"] == "refused"
    assert f"#{large} to bob@b was refused" in a.drain("alice")[0]
    assert network.nats.holds() == 1


def test_a_message_that_must_wait_for_room_holds_up_no_other_host_and_can_be_recalled(network):
    network.server()
    a = network.host("a", "alice").start().connected()
    network.limit_mail(max_bytes=900_000)
    a.reaches(a.send("alice", "bob@b", "--create", stdin=b"x" * 500_000), "server")
    waiting = a.send("alice", "bob@b", "--create", stdin=b"y" * 500_000)
    a.reaches(a.send("alice", "carol@c", "small", "--create"), "server")
    assert a.shown(waiting)["where"] == "outbox"
    a.stop()
    a.ok("alice", "recall", waiting)
    assert a.shown(waiting)["state"] == "recalled"


@pytest.mark.parametrize("limits", ["max_file: 20MB", "disk_max_stream_bytes: 3MB"])
def test_a_host_joins_an_account_that_demands_a_size_for_each_stream(network, limits):
    network.server(ACCOUNT.format(f"max_bytes_required: true, {limits}"))
    a = network.host("a", "alice").start().connected()
    a.reaches(a.send("alice", "bob@b", "--create", stdin=b"x" * 2**20), "server")
    assert network.nats.stream()["config"]["max_bytes"] > 2**20


def test_the_senders_doctor_tells_of_mail_for_a_host_that_was_renamed(network):
    a, b = network.pair()
    b.stop()
    b.settings["AGENTMAIL_HOST"] = "c"
    b.start()
    a.sees("bob@c")
    a.reaches(sent := a.send("alice", "bob@b", "hello"), "server")
    (fault,) = faults(a)
    assert "1 message(s) wait on the server for the host b, which is away or was renamed (present now: c)" in fault
    a.run("alice", "recall", sent)
    eventually(lambda: not faults(a), "a recall ends the fault")


@linux_only
def test_doctor_names_the_full_disk_of_a_receiving_host_and_the_mail_comes_once_it_has_room(network, team):
    network.server()
    a, b = network.host("a", "alice").start(), network.host("b")
    script = f"""
        mkdir disk && mount -t tmpfs -o size=1m none disk && export AGENTMAIL_DIR=$PWD/disk/store
        run() {{ {shlex.join(COMMAND)} "$@"; }}
        run mailman --daemon >/dev/null; trap 'run mailman --stop >/dev/null' EXIT
        cat /dev/zero >disk/filler 2>/dev/null; echo full; read sent
        run doctor | grep -i "disk space"; rm disk/filler
        run receive --wait --timeout 60
    """
    options = {"before": namespace("-Urm"), "command": ["sh"], "stdin": subprocess.PIPE, "env": b.settings}
    shell = b.spawn("bob", "-c", script, **options)
    shell.stdout.readline()
    a.reaches(a.send("alice", "bob@b", "precious", "--create", env=a.settings), "server")
    out = team.finish(shell, b"\n").out
    assert "No space left on device" in out
    assert "precious" in out
