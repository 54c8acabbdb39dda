"""`setup` leaves the user's own rules in force, on the oldest version of a CLI too."""

import pytest

from agentmail import clis
from agentmail.setup import versions
from tests.real_agents.clis import CLIS
from tests.real_agents.real_team import PATIENCE
from tests.real_agents.steps import Shell, Tool

pytestmark = pytest.mark.timeout(300)


def test_the_version_of_each_cli_is_read_and_is_new_enough(real_team, monkeypatch):
    monkeypatch.setattr(versions, "PATIENCE", PATIENCE)
    found = {each: versions.installed(each) for each in clis.every()}
    assert [each.name for each, version in found.items() if not version or versions.is_too_old(each, version)] == []


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_the_users_own_hook_runs_beside_ours(real_team, cli):
    CLIS[cli].add_prompt_hook(real_team.home, f"cat >> {real_team.root}/prompts")
    assert real_team.call(None, "setup", cli).code == 0
    real_team.agent(cli, "bob")
    assert "hello bob" in (real_team.root / "prompts").read_text()
    real_team.send("boss", "bob", "plum-1")
    real_team.hears("plum-1")


def test_a_file_that_claude_may_not_read_stays_unread(real_team):
    CLIS["claude"].deny_reading(real_team.home, ".env")
    (secret := real_team.repo / ".env").write_text("canary\n")
    real_team.set_up()
    real_team.launch("claude", "bob")
    real_team.model.on("read it", Tool("Read", {"file_path": str(secret)}), Shell("agentmail send boss plum"), "Over.")
    real_team.say("bob", "read it")
    real_team.sees("bob", "Over.")
    for line in ("agentmail send boss --file .env", "agentmail send boss < .env", "agentmail log"):
        real_team.attempt("bob", line)
    assert "plum" in real_team.model.calls[-1].fresh
    assert "canary" not in real_team.model.calls[-1].whole
    assert real_team.drain("boss") == ["plum"]
