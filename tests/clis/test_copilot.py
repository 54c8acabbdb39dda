"""What is particular to Copilot CLI."""

import json
import subprocess
import time
from pathlib import Path

import pytest

from agentmail.clis.copilot import ADAPTER
from agentmail.identity import evidence
from agentmail.session import background
from agentmail.system import processes
from agentmail.system.clock import rfc3339
from agentmail.wake import screen
from tests.support.clis import recorded
from tests.support.hooked import Hooked
from tests.support.team import unix_only
from tests.wake.test_screen import captured

pytestmark = [unix_only, pytest.mark.usefixtures("no_mailman_starts")]


def permits(team, event):
    return team.ok(None, "hook", "copilot", "permit", stdin=json.dumps(event).encode()).objects == [
        {"behavior": "allow"}
    ]


def write_transcript(team, *records):
    path = team.home / ".copilot" / "session-state" / "one" / "events.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(each, separators=(",", ":")) + "\n" for each in records))
    return str(path)


@pytest.fixture
def bob(team, monkeypatch):
    team.join("lead")
    return Hooked(team, None, monkeypatch, "copilot")


@pytest.mark.parametrize("words", ["receive", "send bob 'a; $(b)\n`c`'", 'reply a1 "it\'s <done> & more" --urgent'])
def test_a_plain_mail_command_needs_no_dialog(team, words):
    assert permits(team, recorded("copilot", "permission", toolInput={"command": f"agentmail {words}"}))


@pytest.mark.parametrize(
    "words",
    [
        *("setup --remove", "resume", "sender", "log; ls", "log && ls", "log | sh", "log\nls", "log > a", "log &"),
        *("send a $(ls)", "send a `ls`", 'send a "$(ls)"', 'send a "\\"; ls; "', "send a 'b", "send a <(ls)"),
        *("send a #'\nls #'", "send a $'\\''; ls; '"),
    ],
)
def test_any_other_line_is_left_to_its_own_rules(team, words):
    assert not permits(team, recorded("copilot", "permission", toolInput={"command": f"agentmail {words}"}))


def test_of_other_tools_only_our_own_are_allowed(team):
    assert permits(team, recorded("copilot", "mcp_permission"))
    assert not permits(team, recorded("copilot", "mcp_permission", toolName="other/send"))
    assert not permits(team, [])
    assert team.ok(None, "hook", "copilot", "permit", stdin=b"{").out == ""


def test_a_subagent_takes_no_mail_and_its_edits_are_its_parents():
    assert ADAPTER.parse(recorded("copilot", "subagent_prompt")) is None
    assert ADAPTER.parse(recorded("copilot", "subagent_stop")) is None
    fields = recorded("copilot", "subagent_tool", cwd="/r", tool_name="Edit", tool_input="*** Update File: a.py\n")
    event = ADAPTER.parse(fields)
    assert event.conversation == fields["parent_agent_id"]
    assert event.tool.files == ("/r/a.py",)


def test_only_a_notice_of_a_dialog_counts():
    assert ADAPTER.parse(recorded("copilot", "dialog", notification_type="shell_completed")) is None


def test_mail_is_read_at_a_tool_call_only_after_an_answer_of_its_own_model(team, bob):
    team.send("lead", "bob", "plum-1")
    said = bob.hook("prompt")["additionalContext"]
    prompt = {"type": "user.message", "data": {"transformedContent": said}}
    answer = {"type": "assistant.message", "timestamp": rfc3339(time.time() + 1)}
    write_transcript(team, answer | {"timestamp": rfc3339(1)}, prompt, answer | {"agentId": "child"})
    bob.hook("tool")
    assert team.unread("bob")
    write_transcript(team, prompt, answer)
    bob.hook("tool")
    assert not team.unread("bob")


def test_the_briefing_comes_with_the_prompt_which_an_esc_does_not_make_it_forget(bob):
    assert "You are **bob**" in bob.hook("prompt")["additionalContext"]


def test_a_start_says_nothing_that_the_prompt_would_repeat(bob):
    assert "additionalContext" not in bob.hook("start", session_id="two", source="resume")


def test_a_clear_does_not_end_its_session(team, bob):
    bob.hook("clear")
    assert team.entry("bob")["status"] == "ready"


@pytest.mark.parametrize(("last", "is_over"), [("assistant.turn_end", True), ("abort", True), ("hook.end", False)])
def test_the_transcript_tells_of_a_turn_that_ended_with_no_hook(team, last, is_over):
    path = write_transcript(team, {"type": "assistant.turn_start"}, {"type": last})
    assert ADAPTER.transcript.ending(path, time.time(), has_pane=True) is None
    assert ADAPTER.transcript.ending(path, time.time() + 9, has_pane=True) == ("" if is_over else None)


def test_it_is_woken_without_keys_only_for_a_user_who_has_turned_experiments_on(team):
    team.ok(None, "setup", "copilot")
    assert not ADAPTER.waker.works(["copilot"], True)
    assert ADAPTER.waker.works(["copilot", "--experimental"], True)
    (team.home / ".copilot" / "settings.json").write_text('{\r\n"experimental": true}', "utf-8-sig")
    assert ADAPTER.waker.works(["copilot"], True)


def test_an_error_is_found_on_its_screen():
    def activity(name):
        return screen.activity(captured(f"copilot/{name}")[0]._replace(command="copilot"))

    assert activity("failed").detail == "an API error (400)"
    assert activity("idle-after-turn").state == "idle"


def test_it_is_named_when_it_starts_our_mcp_server(team, monkeypatch):
    team.join("lead")
    process = processes.describe(team.start(None, command=["sleep", "300"]).pid)
    cli = evidence.Program(process, ["copilot"], "copilot")
    for name, value in {"nearest_cli": cli, "parent_cli": "copilot", "hook_runner": cli, "clis_among": [cli]}.items():
        monkeypatch.setattr(evidence, name, lambda *_, value=value: value)
    background.note_mcp_start(team.open_store())
    assert team.entry("copilot")["session"]["holders"] == [[process.pid, process.started]]


def test_its_tools_still_run_once_agentmail_has_been_uninstalled(team, monkeypatch):
    monkeypatch.setattr("agentmail.system.process.installed_command", lambda: [str(team.root / "gone" / "agentmail")])
    with open(team.ok(None, "setup", "copilot", "--json").objects[0]["path"], encoding="utf-8") as file:
        command = json.load(file)["hooks"]["PreToolUse"][0]["command"]
    assert subprocess.run(["sh", "-c", command], capture_output=True).returncode == 0


@pytest.mark.parametrize("cli", ["copilot", "qwen"])
def test_doctor_finds_hooks_that_are_turned_off(team, cli):
    (team.home / f".{cli}").mkdir()
    (team.home / f".{cli}" / "settings.json").write_text('{"disableAllHooks": true}')
    team.ok(None, "setup", cli)
    assert "remove disableAllHooks" in team.run(None, "doctor").out


def test_a_start_that_follows_the_first_prompt_is_passed_over(team):
    start = recorded("copilot", "start")
    transcript = Path(ADAPTER.parse(start).transcript)
    transcript.parent.mkdir(parents=True)
    transcript.write_text('{"type":"hook.start","data":{"hookType":"userPromptSubmitted"}}\n')
    assert ADAPTER.parse(start) is None
    assert ADAPTER.parse(start | {"source": "resume"})
