"""What only Copilot CLI has: an extension beside its hooks, and a habit of running Claude Code's."""

import pytest

from tests.real_agents.real_team import PATIENCE
from tests.support.team import eventually

pytestmark = pytest.mark.timeout(300)


def test_its_extension_wakes_the_session_on_the_screen_and_leaves_a_draft(real_team):
    real_team.set_up()
    real_team.ok(None, "setup", "claude", "--project")  # these hooks must take none of its mail
    real_team.agent("copilot", "copilot", flags="--experimental")
    real_team.type("copilot", "half a thought")
    real_team.send("boss", "copilot", "plum-1")
    assert "half a thought" not in real_team.hears("plum-1").whole
    eventually(lambda: not real_team.unread("copilot"), "it is read", PATIENCE)
    assert "half a thought" in real_team.screen("copilot")
    real_team.on_pane("copilot", "send-keys", "C-u")
    real_team.command_line("copilot", "/new")
    real_team.sees("copilot", "Started a new session")
    real_team.model.on("plum-2", "I have the plum.")
    real_team.send("boss", "copilot", "plum-2")
    assert "plum-1" not in real_team.hears("plum-2").whole
    real_team.sees("copilot", "I have the plum.")
    real_team.rests("copilot")
    real_team.type("copilot", "half a thought")
    real_team.send("boss", "copilot", "plum-3")
    assert "plum-2" in real_team.hears("plum-3").whole
