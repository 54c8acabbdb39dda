import pytest

from agentmail.store.duty import Duty
from tests.support.office import Office


@pytest.fixture
def on_duty(team, store):
    """A store whose mailman's lock is held, so that no hook starts one."""
    (duty := Duty(store)).take()
    yield
    duty.leave()


@pytest.fixture
def office(team, clock, store):
    opened = Office(team, clock)
    yield opened
    opened.close()
