import re

import pytest

import agentmail
from agentmail.cli import output, table

NAMES = list(table.COMMANDS)


@pytest.mark.parametrize("name", NAMES)
def test_every_command_has_help_with_examples(team, name):
    shown = team.ok(None, name, "--help").out
    assert f"Examples:\n    agentmail {name}" in "\n".join(shown.splitlines())
    assert shown == team.ok(None, "help", name).out
    assert bool(re.search(rf"(?m)^  {name} +[A-Z]", team.ok(None, "-h").out)) == (name != "hook")


def test_the_help_starts_with_five_commands_and_cuts_no_sentence(team):
    shown = team.ok(None, "--help").out
    assert re.findall(r"(?m)^  ([a-z]+)  +[A-Z]", shown)[:5] == ["setup", "spawn", "top", "send", "doctor"]
    assert "..." not in shown.partition("Start here:")[2]


def test_status_takes_the_word_that_top_shows_and_notes_the_folder(team):
    assert team.ok("bob", "status", "idle", "--json").objects[0]["status"] == "ready"
    listed = team.ok("bob", "recipients", "--json").objects[0]
    assert (listed["state"], listed["folder"], listed["branch"]) == ("idle", str(team.repo), "main")


def test_receive_tells_a_model_that_more_mail_waits(team):
    for each in ("one", "two"):
        team.send("lead", "bob", each)
    notes = [team.ok("bob", "receive", env={"CLAUDECODE": "1"}).err for _ in range(2)]
    assert ["more mail is waiting" in each for each in notes] == [True, False]


def test_no_command_shows_the_help_and_fails(team):
    ran = team.run(None)
    assert ran.code == 1
    assert "Usage:" in ran.err


def test_the_version(team):
    assert team.ok(None, "--version").out == f"agentmail {agentmail.__version__}\n"


@pytest.mark.parametrize("argv", [["sned"], ["--bogus"], ["receive", "--al"], ["name", "a", "b"]])
def test_a_usage_error_is_one_line_and_never_exit_2(team, argv):
    team.run("bob", *argv).refused("--help")


def test_a_fault_of_ours_is_one_line_unless_debugging(team, monkeypatch):
    monkeypatch.setattr(output, "store", lambda: 1 / 0)
    team.run("bob", "receive").refused("ZeroDivisionError", "AGENTMAIL_DEBUG")
    with pytest.raises(ZeroDivisionError):
        team.run("bob", "receive", env={"AGENTMAIL_DEBUG": "1"})


def test_status_reports_in_json_when_asked(team):
    assert team.ok("bob", "status", "work", "--json").objects == [{"name": "bob", "status": "work"}]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("rec", "receive recall recipients recover"),
        ("status re", "ready"),
        ("send b", "bob"),
        ("send -r b", "bob"),
        ("send bob b", ""),
    ],
)
def test_the_shell_completes_commands_statuses_and_names(team, typed, offered):
    team.join("bob", "carol", "b$(rm)")
    words = {"COMP_WORDS": f"agentmail {typed}", "COMP_CWORD": str(len(typed.split()))}
    ran = team.finish(team.start("alice", env={"_AGENTMAIL_COMPLETE": "complete_bash", **words}))
    assert ran.out.split() == offered.split()
