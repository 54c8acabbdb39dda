"""The long forms. `python build/tasks.py soak` runs this file."""

import pytest
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

from tests.reliability import faults
from tests.reliability.model import Machine
from tests.reliability.scenarios import SCENARIOS
from tests.reliability.test_storm import weather

pytestmark = pytest.mark.timeout(3600)


def test_100000_messages_under_1000_kills(team):
    print(weather(team, 100_000, 1000, seed=2))


@pytest.mark.parametrize("how", ["stop before", *faults.ERRORS])
@pytest.mark.parametrize("name", SCENARIOS)
def test_every_system_call_on_the_store(team, program, name, how):
    calls = faults.at_each_system_call(team, SCENARIOS[name], how)
    print(f"{name}, {how}: {calls} calls")
    assert calls > 15


@pytest.mark.parametrize("how", faults.WAYS)
@pytest.mark.parametrize("name", SCENARIOS)
def test_every_file_operation_in_every_way(team, name, how):
    assert faults.at_each_call(team, SCENARIOS[name], [how]) > 15


def test_the_model_at_length(team):
    run_state_machine_as_test(Machine, settings=settings(max_examples=400, stateful_step_count=60))
