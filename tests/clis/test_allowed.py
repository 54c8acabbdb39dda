"""The lines that `setup` lets a CLI's shell run unasked, and how long it lets an MCP call take."""

import json
import re
import subprocess
import sys
import tomllib

import pytest

from agentmail import clis
from agentmail.clis import tools
from tests.support.clis import recorded
from tests.support.team import require

PLAIN = [
    "agentmail receive --all",
    "agentmail send bob 'a -> b; it costs $5' 2>&1",
    "agentmail send bob <<'END'\n$(ls) > `ls`\n\nEND",
]
WILDCARDS = [
    "agentmail send bob ../*",
    "agentmail show '../'secre?",
    'agentmail show "it\'s" /etc/[a-z] "it\'s"',
    r'agentmail show "\\" ../* "\\"',
    r"agentmail show \' ../* \'",
    "agentmail log #'\nagentmail show ../* #'",
]
EXPANDED = [
    *WILDCARDS,
    "agentmail log > file",
    "(agentmail log) >> file",
    "agentmail send bob < .env",
    'agentmail send bob "$SECRET"',
    "agentmail send bob `ls`",
    "agentmail send bob <<END\n$(ls)\nEND",
    "agentmail send bob <<'END' > file\nhello\nEND",
    "agentmail send bob <<'END'\nhello\nEND\nls\nEND",
]


def qwens_request(line):
    return recorded("qwen", "start") | {
        "hook_event_name": "PermissionRequest",
        "tool_name": "run_shell_command",
        "tool_input": {"command": line},
    }


@pytest.mark.parametrize("line", [*PLAIN, *EXPANDED])
def test_qwen_shows_a_dialog_for_all_but_plain_mail(team, monkeypatch, line):
    monkeypatch.setattr(sys, "platform", "linux")
    qwen = clis.named("qwen")
    assert tools.is_plain_mail(line) == (line in PLAIN)
    assert ('"allow"' in json.dumps(qwen.permit(qwens_request(line)))) == (line in PLAIN)
    assert (qwen.parse(qwens_request(line)) is None) == (line in PLAIN)


def test_on_windows_qwen_trusts_no_single_quotes(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert clis.named("qwen").permit(qwens_request("agentmail send bob 'hello'"))
    assert not clis.named("qwen").permit(qwens_request("agentmail send bob 'a & calc'"))


def test_setup_takes_out_the_rules_that_version_1_1_gave_qwen(team):
    (path := team.home / ".qwen" / "settings.json").parent.mkdir()
    path.write_text(json.dumps({"permissions": {"allow": ["Bash(ls *)", "mcp__agentmail", "Bash(agentmail send *)"]}}))
    team.ok(None, "setup", "qwen")
    assert json.loads(path.read_text())["permissions"]["allow"] == ["Bash(ls *)", "mcp__agentmail", "Skill(agentmail)"]


def test_a_repositorys_settings_allow_gemini_no_command(team):
    (path := team.repo / ".gemini" / "settings.json").parent.mkdir()
    allowed = ["run_shell_command(ls)", "run_shell_command(agentmail send)"]
    path.write_text(json.dumps({"tools": {"allowed": allowed}}))
    team.ok(None, "setup", "gemini", "--project")
    assert json.loads(path.read_text())["tools"]["allowed"] == ["run_shell_command(ls)"]


def in_opencodes_plugin(team, expression):
    require("node")
    team.ok(None, "setup", "opencode")
    source = (team.home / ".config/opencode/plugins/agentmail.js").read_text("utf-8")
    (script := team.root / "plugin.mjs").write_text(f"{source}\nconsole.log(JSON.stringify({expression}));", "utf-8")
    return json.loads(subprocess.run(["node", script], capture_output=True, check=True).stdout)


def test_opencode_gets_one_more_command_to_judge_in_a_line_that_expands_or_redirects(team):
    unchanged = [*PLAIN, "agentmail log | grep 'a*' | head", "ls > agentmail.txt"]
    lines = in_opencodes_plugin(team, f"{json.dumps([*unchanged, *EXPANDED])}.map(leftToTheUsersRules)")
    assert lines == [*unchanged, *(f"agentmail --version\n{each}" for each in EXPANDED)]


@pytest.mark.parametrize(
    ("line", "is_allowed"),
    [
        *((each, True) for each in ("agentmail log", "agentmail send bob 'it costs $5'")),
        *((each, True) for each in ("agentmail reserve 'a/*' 'b/*'", 'agentmail ask bob "a \\"b\\"\n\\d*, it\'s #3?"')),
        *((each, False) for each in ('agentmail send bob "$SECRET"', "agentmail pin ${X}", "agentmail sender")),
        *((each, False) for each in WILDCARDS),
    ],
)
def test_geminis_policy_allows_no_variable_and_no_wildcard(team, line, is_allowed):
    team.ok(None, "setup", "gemini")
    (rule,) = tomllib.loads((team.home / ".gemini/policies/agentmail.toml").read_text())["rule"]
    assert bool(re.match(rule["commandRegex"], json.dumps(line)[1:] + "\0")) == is_allowed


def test_pi_and_opencode_wait_for_the_longest_ask(team):
    longest = 540
    team.ok(None, "setup", "pi")
    assert json.loads((team.home / ".pi/agent/mcp.json").read_text())["mcpServers"]["agentmail"]["timeout"] > longest
    assert in_opencodes_plugin(team, "SETUP.mcp.timeout") > longest * 1000
