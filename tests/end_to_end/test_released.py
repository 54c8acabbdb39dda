"""The released version, taken from this repository's history, beside this one on one store."""

import io
import json
import subprocess
import sys
import tarfile
import tomllib
from pathlib import Path

import pytest

from agentmail.store import mailman_lock
from tests.support.clis import Cli
from tests.support.team import eventually, require, unix_only

pytestmark = unix_only
RELEASED = "0eb3dea"
CLIS = ("claude", "codex", "gemini")
SETTINGS = (".claude/settings.json", ".claude.json", ".codex/hooks.json", ".codex/config.toml", ".gemini/settings.json")


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """Its command."""
    require("git")
    folder = tmp_path_factory.mktemp("released")
    archive = subprocess.run(
        ["git", "archive", RELEASED, "agentmail"], cwd=Path(__file__).parents[2], capture_output=True
    )
    assert archive.returncode == 0, "this test needs the whole history: run `git fetch --unshallow`"
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return ["env", f"PYTHONPATH={folder}", sys.executable, "-P", "-m", "agentmail"]


def test_it_is_the_released_version(team, old):
    assert team.call(None, "--version", command=old).out == "agentmail 1.0.0\n"


def test_a_released_reader_that_keeps_running_exchanges_mail_with_this_version(team, old):
    reader = team.start("bob", "receive", "--follow", "--json", command=old)
    team.join("alice")
    question = team.send("alice", "bob", "from the new")
    assert json.loads(reader.stdout.readline())["payload"] == "from the new"
    assert team.call("bob", "reply", question, "from the old", command=old).code == 0
    assert team.drain("alice") == ["from the old"]


def test_each_version_knows_the_others_sessions_and_bindings(team, old, no_mailman_starts):
    team.windows("left", "right")
    assert team.call("left", "name", "ann", command=old).code == 0
    team.ok("right", "name", "cy")
    assert team.ok("left", "name").out == "ann\n"
    assert team.call("right", "name", command=old).out == "cy\n"
    first, second = Cli(team, "gemini"), Cli(team, "gemini")
    assert first.begin([*old, "hook", "gemini"], first.event("start"))().code == 0
    second.hook("start")
    assert first.run("name").out == "gemini\n"
    assert second.begin([*old, "name"])().out == "gemini-2\n"
    team.send("alice", "gemini", "across the upgrade")
    assert "> across the upgrade" in first.context("stop")


def test_a_released_waiter_wakes_a_session_of_this_version(team, old, no_mailman_starts):
    agent = Cli(team, "claude", "bob")
    agent.hook("start")
    waiter = agent.begin([*old, "hook", "claude", "wait"], agent.event("start"))
    team.send("alice", "bob", "hi")
    assert waiter().code == 2


@pytest.mark.parametrize("by", ["a hook", "hand"])
def test_this_version_takes_over_from_a_released_mailman(team, store, old, by):
    earlier = team.start(None, "mailman", command=old)
    eventually(lambda: mailman_lock.pid(store) == earlier.pid)
    assert "earlier release" in team.run(None, "doctor").out
    if by == "hand":
        assert team.call(None, "mailman", "--daemon").code == 0
    else:
        Cli(team, "gemini", "bob").hook("start")
    assert earlier.wait(30) == 0
    eventually(
        lambda: "took over" in (team.store / "mailman.log").read_text() if (team.store / "mailman.log").exists() else ""
    )
    team.call(None, "mailman", "--daemon").refused("already running", code=2)
    team.call(None, "mailman", "--daemon", command=old).refused("already running", code=2)


def in_order(value):
    if isinstance(value, dict):
        return {key: in_order(each) for key, each in value.items()}
    return sorted(map(in_order, value), key=str) if isinstance(value, list) else value


def settings(team):
    parsers = {name: tomllib if name.endswith(".toml") else json for name in SETTINGS}
    return in_order({name: parser.loads((team.home / name).read_text()) for name, parser in parsers.items()})


def test_setup_makes_of_the_released_settings_what_it_would_write_anew(team, old):
    team.ok(None, "setup", *CLIS)
    anew = settings(team)
    team.ok(None, "setup", "--remove")
    assert team.call(None, "setup", *CLIS, command=old).code == 0
    assert settings(team) != anew
    team.ok(None, "setup", *CLIS)
    assert settings(team) == anew
    team.ok(None, "setup", "--remove")
    assert [name for name in SETTINGS if (team.home / name).exists()] == []
