"""A command that is killed before any change to a file, and then run again, leaves nobody stopped or told twice."""

from unittest import mock

import pytest

from agentmail.session import background, stepping
from agentmail.store import pause
from agentmail.team import decisions
from tests.reliability import faults
from tests.reliability.scenarios import Scenario
from tests.support.editors import Editor
from tests.support.hooked import Hooked
from tests.support.team import unix_only

pytestmark = unix_only
KEYED_TASK = ["send", "--create", "bob", "--task", "port the parser", "--key", "k"]


@pytest.fixture(autouse=True)
def _no_mailman(monkeypatch):
    monkeypatch.setattr(background, "keep_mailman", lambda _: None)


def killed_at_each_change(team, who, prepare, check):
    scenario = Scenario(who, prepare, lambda team, _ran: check(team))
    assert faults.at_each_call(team, scenario, ["stop before"], operations="link unlink replace rmdir") >= 3


def pending(team):
    return team.ok(None, "pending", "--json").objects


def new_bob(team):
    for child in team.children[1:]:  # the first runs the commands
        child.kill()
        child.wait()
    return Editor(team, "bob")


def test_a_keyed_task(team):
    def check(team):
        team.ok("lead", *KEYED_TASK)
        assert (len(pending(team)), team.drain("bob")) == (1, ["port the parser"])

    killed_at_each_change(team, "lead", lambda _: KEYED_TASK, check)


@pytest.mark.parametrize("by", ["a retry", "the mailman"])
def test_pin(team, by):
    def check(team):
        if by == "a retry":
            team.ok("lead", "pin", "cents")
        else:
            decisions.tell_untold(team.open_store())
        assert len(team.drain("bob")) == len(team.ok(None, "pins", "--json").objects) >= (by == "a retry")

    killed_at_each_change(team, "lead", lambda _: team.join("lead") or (new_bob(team) and ["pin", "cents"]), check)


def test_release(team):
    def prepare(team):
        team.ok("alice", "reserve", "cart.py")
        team.run("bob", "reserve", "cart.py").refused("has reserved")
        return ["release"]

    def check(team):
        team.ok("alice", "release")
        assert len(team.drain("bob")) == 1

    killed_at_each_change(team, "alice", prepare, check)


def test_resume(team):
    def prepare(team):
        team.join("lead")
        bob = new_bob(team)
        team.ok(None, "pause")
        bob.hook("tool")
        return ["resume"]

    def check(team):
        team.ok(None, "resume")
        assert ["The pause is over" in each for each in team.drain("bob")] == [True]

    killed_at_each_change(team, None, prepare, check)


def test_a_rename(team):
    team.windows("bob")

    def prepare(team):
        team.on_pane("bob", "set-option", "-pu", "@agentmail-name")
        team.join("bob")
        team.send("lead", "bob", "--task", "port the parser")
        return ["name", "parser"]

    def check(team):
        team.ok("bob", "name", "parser")
        assert (team.drain("bob"), pending(team)[0]["to"]) == (["port the parser"], "parser")

    killed_at_each_change(team, "bob", prepare, check)


def test_a_resume_just_after_a_hook_has_seen_the_pause_stops_nobody(team, monkeypatch):
    team.join("lead")
    bob = Hooked(team, None, monkeypatch, "claude")
    bob.hook("prompt")
    team.ok(None, "pause")
    real = stepping._with_halt

    def and_then_resume(store, facts):
        seen = real(store, facts)
        if pause.standing(store):
            assert team.ok(None, "resume", "--json").objects[0]["woken"] == []
        return seen

    with mock.patch.object(stepping, "_with_halt", and_then_resume):
        assert bob.hook("tool") == {}
