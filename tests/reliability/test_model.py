from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

from tests.reliability.model import Machine


def test_the_store_behaves_as_its_model(team):
    run_state_machine_as_test(Machine, settings=settings(max_examples=20, stateful_step_count=25))
