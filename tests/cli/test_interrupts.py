"""Ctrl-C."""

import signal

import pytest

from tests.support.team import eventually, unix_only
from tests.support.wire import Wire

pytestmark = unix_only

INTERRUPTED_IMPORT = """
import signal, sys
from agentmail.__main__ import main

def interrupt(*_):
    signal.raise_signal(signal.SIGINT)

class Finder:
    def find_spec(name, *_):
        if name == "agentmail.cli.commands.receive":
            {moment}

sys.meta_path.insert(0, Finder)
main()
"""


def test_ctrl_c_ends_a_wait_quietly(team):
    waiter = team.start("bob", "receive", "--wait")
    eventually((team.store / "mailboxes" / "bob").exists)
    waiter.send_signal(signal.SIGINT)
    assert team.finish(waiter) == (130, "", "")


@pytest.mark.parametrize(
    "moment",
    [
        'type("Garbage", (), {"__del__": interrupt})()',
        'type("Owner", (), {"field": type("Field", (), {"__set_name__": interrupt})()})',
    ],
)
def test_ctrl_c_in_an_import_is_not_lost(team, moment):
    source = INTERRUPTED_IMPORT.format(moment=moment)
    assert team.finish(team.python("bob", source, "receive")) == (130, "", "")


def test_ctrl_c_ends_the_mcp_server_while_its_client_says_nothing(team):
    client = Wire(team, "bob")
    client.server.send_signal(signal.SIGINT)
    assert client.server.wait(90) == 130
    assert client.server.stderr.read() == b""


def test_a_background_job_ignores_ctrl_c(team):
    waiter = team.start("bob", "receive", "--wait", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN))
    eventually((team.store / "mailboxes" / "bob").exists)
    waiter.send_signal(signal.SIGINT)
    team.send("alice", "bob", "still there?")
    assert "still there?" in team.finish(waiter).out
