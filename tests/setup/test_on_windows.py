"""Claude Code on Windows, whose shell is Git Bash or PowerShell."""

import json
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")


@pytest.fixture
def settings(team):
    (team.home / ".claude").mkdir()
    return team.home / ".claude" / "settings.json"


def stop_hooks(settings):
    return [hook for group in json.loads(settings.read_text())["hooks"]["Stop"] for hook in group["hooks"]]


@pytest.mark.parametrize(
    "earlier",
    [
        {"command": '"C:/old place/agentmail.exe" hook claude'},
        {"command": "C:\\agentmail.exe", "args": ["hook", "claude"]},
    ],
)
def test_an_earlier_hook_is_replaced_by_one_that_needs_no_shell(team, settings, earlier):
    settings.write_text(json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", **earlier}]}]}}))
    team.ok(None, "setup", "claude")
    assert [(hook["command"], hook["args"][-2:]) for hook in stop_hooks(settings)] == [
        (sys.executable, ["hook", "claude"])
    ]


def test_mail_commands_are_allowed_in_powershell(team, settings):
    team.ok(None, "setup", "claude")
    assert "PowerShell(agentmail send:*)" in json.loads(settings.read_text())["permissions"]["allow"]
