"""An `ask` that would close a cycle of waits."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from agentmail import Agent, AgentmailError
from agentmail.identity import liveness
from tests.support.team import eventually


@pytest.fixture
def pool(team):
    with ThreadPoolExecutor() as threads:
        yield threads
        team.ok(None, "abort", "the test is over")


def chain(team, pool, *names):
    """Have each name wait for the next. Return the id of the last question."""
    agents = [Agent(name) for name in names]
    for asker, asked in zip(agents, names[1:], strict=False):
        pool.submit(asker.ask, asked, "well?", timeout=60)
        eventually(lambda: team.unread(asked))  # noqa: B023
    return agents[-1].pending()[-1].id


@pytest.mark.parametrize("names", ["ab", "abcd"])
def test_it_is_refused_at_any_length_and_names_the_question_to_answer(team, pool, names):
    question = chain(team, pool, *names)
    with pytest.raises(AgentmailError, match=f"a waits for .*you; first answer question #{question}"):
        Agent(names[-1]).ask("a", "and you?", timeout=60)
    assert not team.unread("a")


def test_it_goes_ahead_if_a_name_in_the_cycle_has_another_reader(team, pool):
    chain(team, pool, "a", "b")
    other = Agent("a")
    pool.submit(lambda: other.reply(other.receive(60), "fine"))
    eventually(lambda: liveness.has_listener(team.open_store(), "a"))
    assert Agent("b").ask("a", "and you?", timeout=60).payload == "fine"


def test_of_two_that_ask_each_other_at_once_one_is_refused(team, pool):
    a, b = Agent("a"), Agent("b")
    asks = [pool.submit(a.ask, "b", "?", timeout=60), pool.submit(b.ask, "a", "?", timeout=60)]
    (refused,) = eventually(lambda: [each for each in asks if each.done()])
    assert "no answer could come" in str(refused.exception())
    assert len(a.pending()) == 1


def test_a_question_that_nobody_waits_on_closes_no_cycle(team):
    team.join("a", "b")
    for asker, asked in ("ab", "ba"):
        assert team.run(asker, "ask", asked, "?", "--timeout", "0.01").code == 3


def test_a_stall_is_followed_to_its_cause(team, pool):
    chain(team, pool, "lead", "api", "db")
    team.ok("db", "status", "ready")
    assert "waits for" not in team.ok(None, "top").out
    team.ok(None, "pause")
    stall = "lead waits for api, which waits for db, which is paused"
    assert stall in team.ok(None, "top").out.splitlines()
    assert stall in team.run(None, "doctor").out
    assert stall in team.ok("eve", "send", "lead", "news?").err
