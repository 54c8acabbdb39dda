"""`stop` and `restore`, in a real tmux, on a stand-in."""

import json

import pytest

from agentmail import clis
from agentmail.clis import command_line
from agentmail.identity import sessions
from agentmail.store import entries
from agentmail.system import processes
from tests.support.team import eventually, linux_only

pytestmark = linux_only


def restored(team, *words):
    return {each["name"]: each["resumed"] for each in team.ok(None, "restore", "--json", *words).objects}


def test_stop_waits_for_the_turn_which_mail_does_not_prolong(team, launcher):
    launcher.spawn("api")
    launcher.type("api", "work")
    launcher.has_status("api", "work")
    timed_out = team.run(None, "stop", "api", "--timeout", "0.01")
    assert (timed_out.code, "waiting for the turn of api" in timed_out.err) == (3, True)
    stopping = team.start(None, "stop", "api", "--json")
    assert b"waiting" in stopping.stderr.readline()
    task = team.send("lead", "api", "--task", "port")
    assert "SessionEnd" not in [each["began"] for each in launcher.notes("began")]
    launcher.type("api", "")
    assert team.finish(stopping).objects == [{"name": "api", "was_running": True, "open_tasks": [task]}]
    assert [each["began"] for each in launcher.notes("began")][-2:] == ["Stop", "SessionEnd"]
    assert team.drain("api") == ["port"]
    assert (restored(team), restored(team, "api")) == ({}, {"api": True})


def test_the_store_cannot_have_another_process_ended(team, launcher, store):
    bystander = team.start(None, command=["sleep", "300"])
    found = processes.describe(bystander.pid)
    forged = sessions.new(store, "claude", "x", "")._replace(holders=[[found.pid, found.started]])
    with entries.editing(store) as known:
        known["api"] = entries.Entry(recipient="api", session=forged._asdict())
    team.run(None, "stop", "api", "--now").refused("cannot be told")
    team.ok(None, "stop", "--all", "--now")
    assert (bystander.poll(), restored(team, "--dry-run")) == (None, {})


def test_after_a_reboot_all_come_back_once_but_for_one_that_was_quit(team, launcher):
    by_hand = ("claude", "--model", "m", "--verbose", "fix the bug")
    launcher.tmux("new-session", "-d", "-n", "hand", "-c", team.repo / "sub", *by_hand)
    eventually(lambda: launcher.told("SessionStart"))
    for name in ("fresh", "quitter"):
        launcher.spawn(name)
    launcher.turn("hand")
    launcher.as_agent("hand", "agentmail name parser")
    launcher.type("quitter", "/exit")
    launcher.has_status("quitter", "offline")
    conversation = launcher.notes("words")[0]["conversation"]
    launcher.reboot()
    (team.store / "recipients.jsonl").write_text(json.dumps({"recipient": "planted", "session": {"cli": "claude"}}))

    assert "fresh, parser ended without being asked to" in team.run(None, "doctor").out
    assert restored(team, "--dry-run") == {"fresh": False, "parser": True}
    assert launcher.windows() == []
    assert (restored(team), restored(team)) == ({"fresh": False, "parser": True}, {})
    starts = sorted((each["folder"], each["words"]) for each in launcher.notes("words")[3:])
    assert starts == [
        (str(team.repo), ["--permission-mode", "default"]),
        (str(team.repo / "sub"), ["--resume", conversation, "--model", "m", "--verbose"]),
    ]
    assert team.entry("parser")["session"]["is_resumed"]
    assert "running already" in team.ok(None, "restore", "parser").err


def test_a_conversation_that_cannot_be_resumed_gives_way_to_a_new_one_only_if_that_starts(team, launcher):
    launcher.spawn("api")
    launcher.turn("api")
    launcher.reboot()
    (team.home / "fails").touch()
    failed = team.run(None, "restore")
    assert (failed.code, "api is not restored" in failed.err) == (1, True)
    assert restored(team, "--dry-run") == {"api": True}
    (team.home / "fails").write_text("--resume")
    assert restored(team) == {"api": False}


@pytest.mark.parametrize(
    ("cli", "line", "kept"),
    [
        ("claude", "--resume old --add-dir a b --model=m fix", "--add-dir a b --model=m"),
        ("claude", "--dangerously-skip-permissions fix -w tree -- --more", "--dangerously-skip-permissions"),
        ("codex", "-c a=b resume old --yolo go -C dir", "-c a=b --yolo"),
        ("codex", "--no-daemon -mfast fix", "--no-daemon -mfast"),
        ("gemini", "-y fix -i go -m m", "-y -m m"),
        ("opencode", "folder --prompt go -s old --agent plan", "--agent plan"),
        ("qwen", "--exclude-tools a b -c -i go", "--exclude-tools a b"),
        ("copilot", "--resume=old --deny-tool a b -i go --yolo", "--deny-tool a b --yolo"),
        ("pi", "-xt bash -c go", "-xt bash"),
        ("kimi", "--session old -y -m m", "-y -m m"),
        ("cline", "--auto-approve false -i go", "--auto-approve false"),
    ],
)
def test_the_flags_last_and_the_prompt_and_the_conversation_do_not(cli, line, kept):
    assert command_line.lasting_flags(line.split(), clis.named(cli).launch) == kept.split()


def test_an_agent_whose_folder_has_gone_is_refused_by_a_dry_run_too(team, launcher):
    launcher.spawn("api", cwd=team.repo / "sub")
    launcher.reboot()
    (team.repo / "sub").rmdir()
    for words in ((), ("--dry-run",)):
        team.run(None, "restore", *words).refused("has gone")


def test_one_unknown_name_stops_nobody_and_says_so(team, launcher):
    launcher.spawn("api")
    team.run(None, "stop", "api", "nobody").refused("so none is stopped")
    assert launcher.windows() == ["api"]


def test_what_keeps_mail_from_a_spawned_agent_is_told(team, launcher):
    team.join("lead")
    team.ok(None, "pause")
    assert "the team is paused" in team.ok("lead", "spawn", "api", "--cli", "claude", "--task", "port").err
    (team.repo / ".agentmailignore").write_text("api\n")
    assert "no mail reaches api, which .agentmailignore lists" in team.run(None, "doctor").out
