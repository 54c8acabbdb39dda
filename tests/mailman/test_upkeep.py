"""Every mailman keeps track of the sessions. One that a hook started leaves once no agent lives."""

import pytest

from agentmail.identity import liveness
from agentmail.mailman.upkeep import Upkeep
from tests.support.clis import Cli
from tests.support.team import SHELL, eventually, unix_only

pytestmark = [unix_only]


def session(team, store):
    agent = Cli(team, "gemini", "bob")
    agent.hook("start")
    return agent.quit


def unhooked_agent(team, store):
    team.window("person", SHELL)
    team.agent("bob")
    team.join("person", "bob")
    return lambda: team.on_pane("bob", "kill-pane")


def worker(team, store):
    reader = team.start("bob", "receive", "--follow")
    eventually(lambda: liveness.has_reader(store))
    return lambda: (reader.kill(), reader.wait())


@pytest.mark.parametrize("start", [session, unhooked_agent, worker])
def test_a_store_is_unused_an_hour_after_its_last_agent(team, no_mailman_starts, store, clock, start):
    def is_unused_after(seconds):
        clock.advance(seconds)
        upkeep.run()
        return upkeep.is_unused()

    upkeep = Upkeep(store)
    end = start(team, store)
    assert not is_unused_after(7200)
    end()
    assert not is_unused_after(3598)
    assert is_unused_after(2)


@pytest.mark.parametrize("by_a_hook", [True, False])
def test_only_a_mailman_that_a_hook_started_leaves(mailman, clock, by_a_hook):
    mailman.open(leaves_when_unused=by_a_hook)
    clock.advance(3600)
    mailman.settle()
    assert mailman.daemon.stopping == by_a_hook


def test_a_background_mailman_follows_its_project_through_a_rename(team):
    team.agent("bob")
    team.join("bob")
    assert team.call(None, "mailman", "--daemon").code == 0
    team.repo = team.repo.rename(team.root / "renamed")
    team.store = team.repo / ".agentmail"
    team.send("alice", "bob", "hi")
    eventually(lambda: team.wakes("bob") == 1)
