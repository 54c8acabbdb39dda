"""The plugins' real JavaScript core, in a stand-in CLI, with the real process that it talks to."""

import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from agentmail.clis import plugins
from agentmail.wake import MAIL_HEADING, WAKE_LINE
from tests.support.team import COMMAND, eventually, require

pytestmark = [
    pytest.mark.usefixtures("no_mailman_starts"),
    pytest.mark.skipif(sys.platform == "win32", reason="its processes are stopped with signals"),
]
SERVE = [*map(str, COMMAND), "hook", "pi", "serve"]


class Host:
    def __init__(self, team, command=SERVE):
        require("node")
        path = team.root / "bin" / "pi.js"
        path.parent.mkdir(exist_ok=True)
        path.with_name("package.json").write_text('{"type": "module"}')
        own = (Path(__file__).parents[1] / "support" / "plugin_host.js").read_text()
        path.write_text(plugins.script("", "core", setup={"command": command}).content + own, "utf-8")
        self.process = team.start("bob", command=["node", path], stdin=subprocess.PIPE)
        self.reports = []

    def do(self, name, **fields):
        self.process.stdin.write(json.dumps([name, fields]).encode() + b"\n")
        self.process.stdin.flush()

    def next(self, kind):
        while not (found := [each for each in self.reports if kind in each]):
            self.reports.append(json.loads(self.process.stdout.readline()))
        self.reports.remove(found[0])
        return found[0][kind]

    def send(self, name, **fields):
        self.do(name, **fields)
        self.next("sent")
        return self.next("reply")

    def bridge(self):
        return next(each for each in psutil.Process(self.process.pid).children() if "serve" in each.cmdline())


def woken_with_mail(team):
    host = Host(team)
    host.send("start")
    team.send("alice", "bob", "plum-1")
    assert host.next("wake") == WAKE_LINE
    said = host.send("prompt", prompt=WAKE_LINE)["for_model"]
    assert "You are **bob**" in said
    assert MAIL_HEADING in said
    assert "plum-1" in said
    return host


def test_mail_is_read_only_after_a_request_has_carried_it_to_the_model(team):
    host = woken_with_mail(team)
    assert host.next("told") == "agentmail: mail from alice"
    assert host.send("tool") == {}
    assert team.unread("bob")
    host.do("model")
    team.ok("alice", "reserve", "cart.py")
    assert "alice" in host.send("before_tool", tool_name="write", tool_input={"path": "@cart.py"})["refusal"]
    host.send("tool")
    assert not team.unread("bob")

    team.send("alice", "bob", "plum-2")
    assert "plum-2" in host.send("stop")["for_model"]
    host.do("model")
    assert host.send("stop", error="overloaded") == {}
    assert team.unread("bob")

    bridge = host.bridge()
    host.send("end")
    assert team.entry("bob")["status"] == "offline"
    eventually(lambda: not bridge.is_running(), "its process ends")


def test_a_reply_that_was_lost_with_its_process_leaves_the_mail_unread(team):
    host = woken_with_mail(team)
    host.do("model")
    bridge = host.bridge()
    bridge.suspend()
    host.do("tool")
    host.next("sent")
    bridge.kill()
    assert host.next("reply") == {}
    host.send("stop")
    assert team.unread("bob")
    assert "plum-1" in host.send("prompt", prompt="go on")["for_model"]
    host.do("model")
    host.send("stop")
    assert not team.unread("bob")


def test_a_process_that_dies_at_rest_is_reported_and_replaced_and_a_refused_wake_is_left_to_the_mailman(team):
    host = Host(team)
    host.send("start")
    host.do("refuse", why="it shows\nanother conversation")
    host.bridge().kill()
    assert "its process ended with SIGKILL" in host.next("told")
    team.send("alice", "bob", "plum-1")
    eventually(lambda: "another conversation" in team.entry("bob")["session"].get("paused", ""), "it is refused")
    assert "could not wake bob without keys" in (team.store / "mailman.log").read_text()


@pytest.mark.parametrize(
    ("command", "why"),
    [
        (["/nowhere/agentmail"], "ENOENT"),
        (["sh", "-c", "echo error: out of order >&2"], "out of order"),
        (["sh", "-c", "echo Welcome; exec cat"], "no answer"),
    ],
)
def test_the_cli_goes_on_without_a_process_and_its_person_is_told_once(team, command, why):
    host = Host(team, command)
    assert host.send("start") == {}
    assert host.send("prompt") == {}
    assert why in host.next("told")
    assert host.reports == []


def test_each_bad_line_gets_an_error_and_the_next_is_answered(team):
    lines = [b"\xff", b"[]", b'{"event": {}}', b'{"event": {"session_id": "one", "hook_event_name": "later"}}']
    answers = team.ok(None, "hook", "pi", "serve", stdin=b"\n".join(lines)).objects
    assert [list(each) for each in answers] == [["error"]] * 3 + [["reply"]]
    assert "session_id" in answers[2]["error"]


def test_a_plugin_that_is_loaded_anew_goes_on_with_its_conversation(team):
    host = woken_with_mail(team)
    host.send("start", source="reload")
    assert team.entry("bob")["status"] == "work"
    host.send("start", source="new", session_id="two")
    assert team.entry("bob")["session"]["id"] == "two"
