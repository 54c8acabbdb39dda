"""The CLIs that only keys can wake, under `agentmail run` in a terminal that is no tmux."""

import time
from contextlib import closing

import pytest

from agentmail import terminals
from agentmail.terminals import cells
from agentmail.wake import screen
from tests.real_agents.real_team import PATIENCE
from tests.support.bare_terminal import BareTerminal
from tests.support.team import eventually

pytestmark = pytest.mark.timeout(300)


def look(terminal):
    address = terminal.address_of("bob")
    return terminals.connect(address.server).look(address)


def wait_until_idle(real_team, cli, terminal):
    def is_idle():
        time.sleep(0.2)
        seen = look(terminal)
        shown = "\n".join(row.text for row in cells.parse(seen.rows, 0))
        if "2. Trust all and continue" in shown:
            terminal.type(b"\r" if "› 2. Trust all" in shown else b"2")
        reading = screen.read(seen)
        return reading.agent == cli and reading.verdict is screen.Verdict.TYPE

    real_team.in_time(is_idle, f"{cli} starts")


@pytest.mark.parametrize("cli", ["gemini", "codex"])
def test_a_cli_that_has_had_no_prompt_is_woken_once_its_draft_has_gone(real_team, cli):
    real_team.set_up()
    with closing(BareTerminal(real_team, *real_team.command, "run", "--name", "bob", "--", cli)) as terminal:
        wait_until_idle(real_team, cli, terminal)
        terminal.type(b"draft")
        eventually(lambda: screen.read(look(terminal)).reason == "its input is not empty", "the draft shows", PATIENCE)
        real_team.send("boss", "bob", "plum-1")
        real_team.logs("holding the wake of bob: its input is not empty")
        assert real_team.model.calls == []
        terminal.type(b"\x15")
        first = real_team.hears("plum-1")
        assert first is real_team.model.calls[0]
        assert "You are **bob**" in first.whole
        assert "draft" not in first.fresh.split()
        real_team.logs("woke bob\n")
        real_team.rests("bob")
        real_team.send("boss", "bob", "plum-2")
        assert real_team.hears("plum-2").whole.count("plum-") == 2
