"""Claude Code and Codex as an editor runs them: on pipes, with no terminal. This process stands in for the editor."""

import json
import subprocess
import threading

import pytest

from tests.real_agents.real_team import PATIENCE
from tests.support.team import eventually

pytestmark = pytest.mark.timeout(300)
AS_AN_EDITOR = {"CLAUDE_CODE_ENTRYPOINT": "claude-vscode"}


class Editor:
    def __init__(self, team, *command, env=None):
        self.process = team.start("bob", command=command, stdin=subprocess.PIPE, stderr=None, env=env)
        self.lines = []
        threading.Thread(target=lambda: [self.lines.append(json.loads(each)) for each in self.process.stdout]).start()

    def write(self, **message):
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method, **params):
        self.write(id=method, method=method, params=params)
        answers = eventually(lambda: [each for each in self.lines if each.get("id") == method], method, PATIENCE)
        return answers[0]["result"]


def is_woken(team):
    team.hears("hello bob")
    team.rests("bob")
    team.send("boss", "bob", "plum-1")
    team.hears("plum-1")
    eventually(lambda: not team.unread("bob"), "it is read", PATIENCE)


def test_claude_code_is_woken(real_team):
    real_team.set_up()
    streams = ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
    editor = Editor(real_team, "claude", *streams, env=AS_AN_EDITOR)
    editor.write(type="user", message={"role": "user", "content": "hello bob"})
    is_woken(real_team)


def test_claude_with_one_prompt_ends_at_once_though_it_has_an_editors_variables(real_team):
    real_team.set_up()
    ran = real_team.finish(real_team.start("bob", "-p", "hello", command=["claude"], env=AS_AN_EDITOR))
    assert (ran.code, ran.out) == (0, "Done.\n")


def test_codex_is_woken(real_team):
    real_team.set_up()
    real_team.launch("codex", "first", flags="--no-daemon")  # to trust its hooks
    real_team.on_pane("first", "send-keys", "C-d")
    editor = Editor(real_team, "codex", "app-server")
    editor.ask("initialize", clientInfo={"name": "editor", "version": "1"})
    editor.write(method="initialized")
    thread = editor.ask("thread/start", cwd=str(real_team.repo))["thread"]["id"]
    editor.ask("turn/start", threadId=thread, input=[{"type": "text", "text": "hello bob"}])
    is_woken(real_team)
