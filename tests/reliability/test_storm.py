import json
import sys
from pathlib import Path

from tests.support.team import unix_only


def weather(team, messages, kills, seed):
    """Run a storm, hold it to the promises, and return its counts."""
    team.agents("solo")  # so that the mailman has someone to wake
    command = [sys.executable, "-P", Path(__file__).with_name("storm.py")]
    env = {"COVERAGE_PROCESS_CONFIG": "", "TMUX": team.panes["solo"]["TMUX"]}
    out, err = (child := team.start(None, messages, kills, seed, command=command, env=env)).communicate()
    assert child.returncode == 0, err.decode()
    assert not err, err.decode()
    counts = json.loads(out)
    assert (counts["sent"], counts["kills"]) == (messages, kills)
    assert counts["lost"] == counts["repeated otherwise"] == counts["out of order with one reader"] == 0, counts
    assert counts["put back behind later mail"] <= counts["kills of sharing readers"], counts
    return counts


@unix_only
def test_a_short_storm_loses_repeats_and_reorders_nothing(team):
    weather(team, 2400, 60, seed=1)
