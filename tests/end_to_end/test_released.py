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
FIRST, LATEST = "0eb3dea", "f24da1f"
CLIS = ("claude", "codex", "gemini")
SETTINGS = (".claude/settings.json", ".claude.json", ".codex/hooks.json", ".codex/config.toml", ".gemini/settings.json")


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return command_of(FIRST, tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="module")
def latest(tmp_path_factory):
    return command_of(LATEST, tmp_path_factory.mktemp("released"))


def command_of(commit, folder):
    require("git")
    archive = subprocess.run(
        ["git", "archive", commit, "agentmail"], cwd=Path(__file__).parents[2], capture_output=True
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


@pytest.mark.parametrize("release", ["old", "latest"])
def test_setup_makes_of_the_released_settings_what_it_would_write_anew(team, request, release):
    old = request.getfixturevalue(release)
    team.ok(None, "setup", *CLIS)
    anew = settings(team)
    team.ok(None, "setup", "--remove")
    assert team.call(None, "setup", *CLIS, command=old).code == 0
    assert settings(team) != anew
    team.ok(None, "setup", *CLIS)
    assert settings(team) == anew
    team.ok(None, "setup", "--remove")
    assert [name for name in SETTINGS if (team.home / name).exists()] == []


def test_a_conversation_of_the_latest_release_goes_on_where_it_stood(team, latest, no_mailman_starts):
    agent = Cli(team, "claude", "bob")

    def old_hook(label, **fields):
        return agent.begin([*latest, "hook", "claude"], agent.event(label, **fields))().out

    old_hook("start")
    team.send("alice", "bob", "handed over before")
    assert "handed over before" in old_hook("prompt")
    old_hook("dialog")
    (row,) = (each for each in team.ok("alice", "recipients", "--json").objects if each["name"] == "bob")
    assert row["state"] == "blocked"
    assert "bob, whose hooks are of an earlier release" in team.run(None, "doctor").out
    assert team.drain("bob") == []
    assert agent.context("tool") == agent.context("stop") == agent.context("prompt") == ""
    assert not team.unread("bob")
    assert "whose hooks" not in team.run(None, "doctor").out


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_the_person_is_told_of_hooks_that_call_the_mcp_server_until_setup_has_run(team, latest, no_mailman_starts, cli):
    (config := team.home / ".config" / "agentmail" / "config.toml").parent.mkdir(parents=True)
    config.write_text("command_hooks = false")
    assert team.call(None, "setup", cli, command=latest).code == 0
    running = Cli(team, cli, "bob")
    assert "Run `agentmail setup`" in running.hook("start")["systemMessage"]
    team.ok(None, "setup", cli)
    assert "agentmail setup" not in str(Cli(team, cli, "carol").hook("start"))
    running.hook("prompt")
    paused = team.ok(None, "pause", "--json")
    assert paused.objects[0]["unstoppable"] == ["bob"]
    assert "may miss bob, whose hooks" in paused.err
    assert "may miss bob, whose hooks" in team.run(None, "doctor").out
