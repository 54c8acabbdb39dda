"""An agent that is alone is told little, and the rest once."""

import pytest

from agentmail.wake import WAKE_LINE
from tests.support.hooked import Hooked
from tests.support.team import unix_only

pytestmark = [unix_only, pytest.mark.usefixtures("no_mailman_starts")]
REST = "agentmail reply ID"


@pytest.fixture
def bob(team, monkeypatch):
    team.ok("@user", "pin", "integer cents")
    return Hooked(team, None, monkeypatch, "claude")


def test_a_lone_agent_gets_its_name_the_person_and_the_pins(bob):
    assert all(each in bob.briefing for each in ("You are **bob**", "'@user'", "integer cents"))
    assert len(bob.briefing) < 300
    assert bob.context("prompt") == ""


def test_the_rest_comes_once_with_another_agent(team, bob):
    team.ok("alice", "status", "ready")
    said = bob.context("prompt")
    assert "Other agents: alice." in said
    assert REST in said
    assert bob.context("prompt") == ""


def test_an_agent_that_has_left_is_no_company(team, bob):
    team.ok("alice", "status", "offline")
    assert bob.context("prompt") == ""


@pytest.mark.parametrize(("label", "fields"), [("prompt", {"prompt": WAKE_LINE}), ("tool", {}), ("stop", {})])
def test_the_rest_comes_with_the_first_mail(team, bob, label, fields):
    team.send("@user", "bob", "plum-1", "--urgent")
    said = bob.context(label, **fields)
    assert "> plum-1" in said
    assert "`agentmail pin" in said
    team.send("@user", "bob", "plum-2")
    assert "`agentmail pin" not in bob.context("stop")
