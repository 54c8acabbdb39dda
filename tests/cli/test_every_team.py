"""The commands that act on every team of the machine."""

import shutil

import pytest

from agentmail.store import location, mailman_lock
from agentmail.store.store import Store
from tests.support.team import eventually


@pytest.fixture
def other(team):
    shutil.copytree(team.repo / ".git", team.root / "other" / ".git")
    team.ok("api", "name", cwd=team.root / "other")
    team.join("web")
    yield team.root / "other"
    team.run(None, "mailman", "--stop", "--all")


def has_mailman(folder):
    return mailman_lock.is_taken(Store(location.of_folder(str(folder)), print))


def test_top_shows_each_team_once_from_anywhere(team, other):
    team.ok(None, "link", other)
    rows = team.ok(None, "top", "--all", "--json", cwd=team.home).objects
    assert [(row["store"], row["name"]) for row in rows] == [
        (str(other / ".agentmail"), "api"),
        (str(team.store), "web"),
    ]
    (other / ".agentmail" / "format").write_text("99")
    shown = team.run(None, "top", "--all")
    assert (shown.code, shown.out.count("== "), "upgrade agentmail" in shown.err) == (1, 1, True)
    for store in (other / ".agentmail", team.store):
        shutil.rmtree(store)
    assert team.ok(None, "top", "--all").out == "No teams\n"


def test_stop_all_stops_every_mailman(team, other):
    pids = [team.ok(None, "mailman", "--daemon", "--json", cwd=each).objects[0]["pid"] for each in (other, team.repo)]
    team.run(None, "mailman", "--all").refused("--stop")
    assert [
        each["pid"] for each in team.ok(None, "mailman", "--stop", "--all", "--json", cwd=team.home).objects
    ] == pids
    assert not has_mailman(other)
    assert team.ok(None, "mailman", "--stop", "--all").out == "No mailman is running\n"


def test_removing_the_last_cli_stops_the_mailmen_of_hooks_and_no_other(team, other):
    team.ok(None, "setup", "claude", "gemini")
    team.ok(None, "mailman", "--daemon")
    team.start(None, "hook", "mailman", cwd=other)
    eventually((other / ".agentmail" / "mailman.pid").exists)
    assert "affects every repository" in team.ok(None, "setup", "claude", "--remove").out
    team.ok(None, "setup", "--remove", "--dry-run")
    team.ok(None, "setup", "claude", "--project", cwd=other)
    team.ok(None, "setup", "gemini", "--remove")
    assert has_mailman(other)
    said = team.ok(None, "setup", "--remove", "--project", cwd=other).out
    assert "every repository" not in said
    assert "Stopped the mailman" in said
    assert not has_mailman(other)
    team.start(None, "hook", "mailman", cwd=other)
    eventually((other / ".agentmail" / "mailman.pid").exists)
    team.ok(None, "setup", "--remove")
    assert (has_mailman(other), has_mailman(team.repo)) == (False, True)
