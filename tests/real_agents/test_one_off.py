"""Runs with nobody at them, as in a script or in CI."""

from pathlib import Path

import pytest

from tests.real_agents.clis import CLIS
from tests.real_agents.real_team import PATIENCE
from tests.real_agents.steps import Gate, Shell

pytestmark = pytest.mark.timeout(300)


@pytest.mark.parametrize("cli", CLIS)
def test_a_one_off_run_is_told_from_one_that_a_person_sits_at(real_team, cli):
    real_team.set_up()
    real_team.model.on("just this", gate := Gate())
    run = real_team.start("once", *CLIS[cli].one_off.split(), "just this", command=[cli])
    assert gate.reached.wait(PATIENCE)
    assert real_team.entry("once")["session"]["one_off"]
    gate.set()
    assert real_team.finish(run).code == 0
    real_team.agent(cli, "bob")
    assert not real_team.entry("bob")["session"]["one_off"]


def test_codex_exec_in_a_fresh_home_gets_its_task_with_the_line_in_the_docs(real_team):
    config = real_team.home / ".codex" / "config.toml"
    config.write_text(config.read_text().partition("[projects.")[0])  # no folder is trusted either
    real_team.set_up()
    task = real_team.send("boss", "bob", "--task", "count the plums")
    real_team.model.on("count the plums", Shell(f"agentmail done {task} seven"))
    page = Path(__file__).parents[2] / "docs" / "agents" / "codex.md"
    (line,) = (each for each in page.read_text().splitlines() if each.startswith("AGENTMAIL_NAME=bob codex exec"))
    assert real_team.finish(real_team.start(None, line, command=["sh", "-c"])).code == 0
    assert real_team.drain("boss") == ["seven"]
