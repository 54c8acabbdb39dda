import pytest

from tests.support.fleet import Fleet


@pytest.fixture
def fleet(team):
    made = Fleet(team)
    yield made
    made.close()
