"""Runs with nobody at them, as in a script or in CI."""

import pytest

from tests.real_agents.clis import CLIS
from tests.real_agents.real_team import PATIENCE
from tests.real_agents.steps import Gate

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
