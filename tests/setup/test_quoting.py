"""The lines that hooks get on Windows, where each CLI has a shell of its own. They are made here on any system."""

import json
import sys
import tomllib

import pytest

from agentmail import clis
from agentmail.clis.config import Installation, OwnFile
from agentmail.setup import install

ODD = r"C:\Users\Zoë O'Neil’s $x `y\agentmail.exe"
FOR_POWERSHELL = "& 'C:/Users/Zoë O''Neil’’s $x `y/agentmail.exe'"


@pytest.fixture
def stop_hooks(team, monkeypatch):
    """Set a CLI up for a program at this path, and return the handlers that its turn's end then has."""

    def set_up(cli, path):
        adapter = clis.named(cli)
        place = Installation([path], str(team.store), "", [])
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", "win32")
            file = adapter.config(place)[0]
        with monkeypatch.context() as patch:
            patch.setattr(adapter, "config", lambda _: [file])
            content = install.apply(install.plan(adapter, place)[0], remove=False).after.decode()
        if cli == "kimi":
            return [each for each in tomllib.loads(content)["hooks"] if each["event"] == "Stop"]
        listed = json.loads(content)["hooks"]["AfterAgent" if cli == "gemini" else "Stop"]
        return listed if isinstance(file, OwnFile) else [hook for group in listed for hook in group["hooks"]]

    return set_up


@pytest.mark.parametrize(
    ("cli", "program", "shell"),
    [
        *((cli, FOR_POWERSHELL, None) for cli in ("codex", "gemini", "copilot")),
        ("qwen", FOR_POWERSHELL, "powershell"),
        ("kimi", '"C:/Users/Zoë O\'Neil’s $x `y/agentmail.exe"', None),
    ],
)
def test_an_odd_path_is_quoted_for_the_clis_shell_and_its_hook_is_found_again(stop_hooks, cli, program, shell):
    def lines(path):
        return [(each["command"], each.get("shell")) for each in stop_hooks(cli, path)]

    assert lines(ODD) == [(f"{program} hook {cli}", shell)]
    assert lines(r"C:\bin\agentmail.exe") == [(f"C:/bin/agentmail.exe hook {cli}", None)]


def test_the_line_that_version_1_1_wrote_is_replaced(team, stop_hooks):
    earlier = {"name": "agentmail", "type": "command", "command": '& "C:/my tools/agentmail.exe" hook qwen'}
    (team.home / ".qwen").mkdir()
    (team.home / ".qwen/settings.json").write_text(json.dumps({"hooks": {"Stop": [{"hooks": [earlier]}]}}))
    assert [each["command"] for each in stop_hooks("qwen", ODD)] == [f"{FOR_POWERSHELL} hook qwen"]
