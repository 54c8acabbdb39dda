import pytest


@pytest.fixture
def task(team):
    team.join("lead", "bob", "carol", "dave")
    return team.send("lead", "bob", "--task", "port the parser")


@pytest.fixture
def standing(team):
    def of(task):
        return next(each for each in team.ok(None, "pending", "--all", "--json").objects if each["id"] == task)

    return of
