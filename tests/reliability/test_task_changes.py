"""`done`, `assign` and the release of a held task, killed before each change to a file, and raced."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from agentmail import Agent, AgentmailError
from agentmail.team.open_tasks import Follower
from tests.reliability import faults
from tests.reliability.scenarios import Scenario
from tests.support.team import unix_only

pytestmark = unix_only


def killed_at_each_change(team, who, prepare, check):
    scenario = Scenario(who, prepare, lambda team, _ran: check(team))
    assert faults.at_each_call(team, scenario, ["stop before"], operations="link unlink replace mkdir write fsync") > 10


def holders(team):
    return {each["payload"]: each["to"] for each in team.ok(None, "pending", "--json").objects}


def mailboxes_with(team, words):
    return [path.parent.name for path in team.store.glob("mailboxes/*/*.json") if words in path.read_text()]


@pytest.mark.parametrize("by", ["a retry", "the mailman"])
def test_done_and_the_release_that_follows(team, by):
    ids = []

    def prepare(team):
        ids[:] = [team.send("lead", "bob", "--task", "port")]
        team.send("lead", "carol", "--task", "review", "--after", ids[0])
        return ["done", ids[0], "ported"]

    def check(team):
        early = team.drain("carol")
        if by == "a retry":
            team.run("bob", "done", ids[0], "ported")
        Follower(team.open_store()).debts()
        answers, released = team.drain("lead"), early + team.drain("carol")
        is_done = by == "a retry" or answers
        assert (answers, released) == ((["ported"], ["review"]) if is_done else ([], []))
        assert holders(team) == {"review": "carol"} | ({} if is_done else {"port": "bob"})

    killed_at_each_change(team, "bob", prepare, check)


@pytest.mark.parametrize("was_read", [True, False])
def test_assign(team, was_read):
    ids = []

    def prepare(team):
        team.join("carol")
        ids[:] = [team.send("lead", "bob", "--task", "port")]
        if was_read:
            team.drain("bob")
        return ["assign", ids[0], "carol"]

    def check(team):
        assert len(mailboxes_with(team, '"payload": "port"')) <= 1
        early = team.drain("carol")
        closed_by = [name for name in ("bob", "carol") if team.run(name, "done", ids[0]).code == 0]
        has_moved = closed_by == ["carol"]
        assert len(closed_by) == len(team.drain("lead")) == 1
        assert early + team.drain("carol") == ["port"] * has_moved
        expected = ["Stop"] if was_read else []
        assert [each[:4] for each in team.drain("bob")] == (expected if has_moved else ["port"] * (not was_read))

    killed_at_each_change(team, "lead", prepare, check)


def raced(*actions):
    """Return whether each has succeeded."""
    start = Barrier(len(actions))

    def attempt(action):
        start.wait()
        try:
            return action() is not False
        except AgentmailError:
            return False

    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(attempt, actions))


def test_races_leave_one_answer_one_holder_and_one_release(team):
    lead, bob, carol, dave = map(Agent, ("lead", "bob", "carol", "dave"))
    for _ in range(10):
        first, second = (lead.send("bob", each, task=True) for each in ("lex", "parse"))
        held = lead.send("dave", "review", task=True, after=[first, second])
        closes = raced(*(lambda each=each: bob.done(each) for each in (first, first, second, second)))
        assert closes.count(True) == len(team.drain("lead")) == 2
        assert team.drain("dave") == ["review"]
        closed, moved, _ = raced(lambda: dave.done(held), lambda: lead.assign(held, "carol"), dave.pending)  # noqa: B023
        assert closed != moved
        assert holders(team) == ({"review": "carol"} if moved else {})
        assert team.drain("carol") == ["review"] * moved
        if moved:
            carol.done(held)
        assert len(team.drain("lead")) == 1
        team.drain("dave")


def test_a_recall_that_races_a_release_is_never_read(team):
    lead, bob, _ = map(Agent, ("lead", "bob", "carol"))
    for _ in range(10):
        first = lead.send("bob", "lex", task=True)
        held = lead.send("carol", "review", task=True, after=first)
        assert raced(lambda: bob.done(first), lambda: lead.recall(held)) == [True, True]  # noqa: B023
        assert team.drain("carol") == []
