import pytest

from agentmail.store.mailman_lock import MailmanLock
from tests.support.office import Office


@pytest.fixture
def on_duty(team, store):
    """A store whose mailman's lock is held, so that no hook starts one."""
    (lock := MailmanLock(store)).take()
    yield
    lock.leave()


@pytest.fixture
def office(team, clock, store):
    opened = Office(team, clock)
    yield opened
    opened.close()
