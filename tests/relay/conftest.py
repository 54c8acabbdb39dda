import pytest

from tests.support.hosts import Network


@pytest.fixture
def network(team):
    made = Network(team)
    yield made
    made.close()
