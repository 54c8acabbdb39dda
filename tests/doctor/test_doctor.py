"""`doctor` names each fault, and its remedy mends it."""

import json
import os
import shlex

import pytest

from tests.support.clis import Cli, program
from tests.support.team import unix_only

pytestmark = unix_only


@pytest.fixture
def doctor(team, monkeypatch):
    for name in ("agentmail", "claude"):
        program(team, name)
    tools = [folder for folder in os.environ["PATH"].split(":") if not {"codex", "gemini"} & set(_names(folder))]
    monkeypatch.setenv("PATH", ":".join([str(team.root / "bin"), *tools]))

    def findings(topic, who=None, **options):
        ran = team.run(who, "doctor", "--json", **options)
        assert ran.code == any(each["level"] == "fault" for each in ran.objects)
        return [each for each in ran.objects if topic in (each["topic"], each["level"])]

    return findings


def _names(folder):
    return os.listdir(folder) if os.path.isdir(folder) else []


def mend(team, finding):
    team.ok(None, *shlex.split(finding["fix"])[1:])


def test_a_new_user_is_told_to_run_setup_and_then_all_is_well(team, doctor):
    assert "-> agentmail setup" in team.run(None, "doctor").out
    assert not team.store.exists()
    mend(team, doctor("store")[0])
    team.windows("bob")
    assert not doctor("fault", "bob")
    assert doctor("name", "bob")[0]["text"] == "bob, from its window"
    topics = [each["topic"] for each in doctor("ok", "bob")]
    assert topics == ["store", "name", "terminal", "hooks", "locks", "watcher", "mailman", "mail", "agents"]


def test_each_remedy_mends_its_fault(team, doctor):
    team.ok(None, "setup")
    team.ok(None, "abort", "main is broken")
    (team.home / ".claude.json").write_text("{}")
    team.drop("bob", "thanks", hops=101)
    faults = doctor("fault")
    assert [each["topic"] for each in faults] == ["store", "hooks", "mailman", "mail"]
    for fault in faults:
        mend(team, fault)
    assert not doctor("fault")


def test_faults_that_it_cannot_mend_are_named(team, doctor):
    team.ok(None, "setup", "claude", "codex", "gemini")
    for name, off in {".claude": {"disableAllHooks": True}, ".gemini": {"hooksConfig": {"enabled": False}}}.items():
        path = team.home / name / "settings.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | off))
    (team.store / "config.toml").write_text('wake = "loudly"')
    said = " ".join(each["text"] for each in doctor("fault"))
    assert said.count("hooks are turned off") == 2
    assert "not been trusted" in said
    assert "loudly" in said
    (team.home / ".claude.json").write_text("{")
    assert ".claude.json: line 1" in doctor("hooks")[0]["text"]


def test_it_shows_how_to_read_mail_for_a_name_that_no_agent_can_have(team, doctor):
    team.ok(None, "setup")
    team.drop("agentmail", "for the window of that name")
    (finding,) = doctor("mail")
    assert "for the window of that name" in team.ok(None, *shlex.split(finding["fix"])[1:]).out


def test_it_explains_each_mailbox_whose_mail_waits(team, doctor, mailman):
    team.agents("busy", "away", "drafting", "woken")
    mailman.open()
    gone = Cli(team, "gemini", "gone")
    gone.hook("start")
    gone.quit()
    for name, status in {"busy": "work", "away": "offline", "woken": "ready"}.items():
        team.ok(name, "status", status)
    team.toggle_dialog("drafting")
    reasons = {"busy": "status is work", "away": "offline", "drafting": "it ", "woken": "not read yet"}
    reasons |= {"gone": "its CLI has ended", "no body": "no pane has that name"}
    for name in reasons:
        team.send("alice", name, "hi")
    mailman.pass_time(3)
    said = {each["text"].partition(":")[0]: each["text"] for each in doctor("mail")}
    assert said.keys() == reasons.keys(), said
    assert all(reasons[name] in said[name] for name in reasons), said
    mailman.close()
    assert {each["fix"] for each in doctor("fault") if each["topic"] != "hooks"} == {"agentmail mailman --daemon"}
