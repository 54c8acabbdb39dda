"""Which failures the `agents` task tries again, on a made-up suite that fails only the first time."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.real_agents import real_team

ROOT = Path(__file__).parents[2]
SUITE = """
from pathlib import Path
import pytest
from tests.real_agents.real_team import TooSlow

@pytest.mark.parametrize("fault", [{}])
def test_it(fault):
    if not (tried := Path(__file__).with_name(fault.__name__)).exists():
        tried.touch()
        raise fault("never came true")
"""


@pytest.mark.parametrize(("faults", "passes"), [("TooSlow", True), ("TooSlow, AssertionError", False)])
def test_only_a_test_that_was_too_slow_is_tried_again(tmp_path, monkeypatch, faults, passes):
    monkeypatch.syspath_prepend(ROOT / "build")
    from steps import agents

    (tmp_path / "pytest.ini").touch()
    (tmp_path / "test_made_up.py").write_text(SUITE.format(faults))
    command = [sys.executable, "-m", "pytest", "-q", str(tmp_path)]
    if passes:
        agents.run_suite(command, {}, tmp_path / "report.xml")
    else:
        with pytest.raises(subprocess.CalledProcessError):
            agents.run_suite(command, {}, tmp_path / "report.xml")


def test_a_wait_is_no_mere_time_bound_while_mail_waits_for_an_agent(team, monkeypatch):
    monkeypatch.setattr(real_team, "PATIENCE", 0)
    with pytest.raises(real_team.TooSlow):
        real_team.RealTeam.in_time(team, bool, "it starts")
    team.send("boss", "bob", "plum")
    with pytest.raises(AssertionError) as raised:
        real_team.RealTeam.in_time(team, bool, "it starts")
    assert raised.type is AssertionError
