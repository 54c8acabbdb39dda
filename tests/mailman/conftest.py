import pytest

from tests.support.office import Office


@pytest.fixture
def office(team, clock):
    made = Office(team, clock)
    yield made
    made.close()
