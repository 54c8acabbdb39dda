"""`setup` and `doctor` with a CLI that is too old. Every CLI here is a stand-in, on a PATH that holds nothing else."""

import json
import re
from pathlib import Path

import pytest

from agentmail import clis
from agentmail.setup import versions
from tests.support.team import unix_only

pytestmark = unix_only
OWN_RULES = b'{"permissions": {"deny": ["Read(./.env)"]}}'


@pytest.fixture
def install(team, monkeypatch):
    (folder := team.root / "bin").mkdir()
    monkeypatch.setenv("PATH", str(folder))

    def put(name, script):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    return put


@pytest.fixture
def settings(team):
    (path := team.home / ".claude" / "settings.json").parent.mkdir()
    path.write_bytes(OWN_RULES)
    return path


def test_a_cli_that_is_too_old_is_left_as_it_was_and_the_others_are_set_up(team, install, settings):
    install("claude", "echo '2.1.90 (Claude Code)'")
    install("codex", f"echo codex-cli {clis.named('codex').oldest}")
    ran = team.run(None, "setup")
    assert ran.code == 1
    assert all(each in ran.err for each in ("2.1.90 is too old", clis.named("claude").oldest, "agentmail setup claude"))
    assert "Claude" not in ran.out
    assert team.snapshot(settings.parent) == {settings: OWN_RULES}
    assert not (team.home / ".claude.json").exists()
    assert (team.home / ".codex" / "hooks.json").exists()


@pytest.mark.parametrize(("flags", "code"), [([], 1), (["--remove"], 0)])
def test_what_an_earlier_setup_left_is_taken_out(team, install, settings, flags, code):
    team.ok(None, "setup", "claude")
    install("claude", "echo 2.1.90")
    assert "would update" in team.run(None, "setup", "--dry-run", *flags).out
    assert "hook claude" in settings.read_text()
    assert team.run(None, "setup", *flags).code == code
    assert team.snapshot(settings.parent) == {settings: OWN_RULES}


def test_doctor_names_a_cli_that_is_too_old(team, install):
    team.ok(None, "setup", "codex")
    install("codex", "echo codex-cli 0.146.1")
    (found,) = (each for each in team.run(None, "doctor", "--json").objects if "Codex 0.146.1" in each["text"])
    assert (found["level"], found["fix"]) == ("fault", "upgrade it, then: agentmail setup codex")


@pytest.mark.parametrize(
    "script", ["echo 10.0.0", "echo nightly", "echo 0.0.0-dev", "echo 1.0.0; exit 1", "echo 1.0.0; exec /bin/sleep 60"]
)
def test_a_version_that_is_later_or_cannot_be_read_counts_as_current(team, install, settings, monkeypatch, script):
    monkeypatch.setattr(versions, "PATIENCE", 1)
    install("claude", script)
    team.ok(None, "setup")
    assert "hooks" in json.loads(settings.read_text())


def test_the_clis_are_asked_at_the_same_time(team, install):
    for name, other in (("claude", "codex"), ("codex", "claude")):
        install(name, f": > ~/{name}-asked; until [ -e ~/{other}-asked ]; do /bin/sleep 0.1; done; echo 0.0.1")
    assert team.run(None, "setup").err.count("is too old") == 2


def test_a_program_in_the_repository_is_not_run(team, install):
    install("claude", ": > ~/ran")
    (team.root / "bin" / "claude").rename(team.repo / "claude")
    team.ok(None, "setup", "claude", env={"PATH": "."})
    assert not (team.home / "ran").exists()


def test_the_docs_give_each_floor():
    table = (Path(__file__).parents[2] / "docs" / "reference" / "agents.md").read_text("utf-8")
    floors = dict(re.findall(r"(?m)^\| \[.*\]\(clis/(\w+)\.md\) \| ([\d.]+) \|", table))
    assert floors == {each.name: each.oldest for each in clis.every()}
