"""Which command lines make each CLI answer one prompt and exit."""

import shlex

import pytest

from agentmail import clis

ONE_OFF = [
    *("claude -p hi", "claude --print", "codex exec hi", "codex -m x e hi", "codex review", "gemini --prompt=hi"),
    *("opencode run hi", "copilot -p hi", "kimi --prompt hi", "qwen -p hi", "qwen hi", "qwen --yolo hi"),
    *("qwen -m x hi", "node --expose-gc /bin/qwen --model=x hi", "cline hi", "cline -p hi", "cline --json"),
    "cline --auto-approve false hi",
]
LASTING = [
    *("claude hi", "codex hi", "codex -p profile", "gemini hi", "gemini -i hi", "opencode --prompt hi", "qwen serve"),
    *("copilot -i hi", "kimi --yolo", "qwen -m x", "qwen -i hi", "qwen --add-dir a b", "node --expose-gc /bin/qwen"),
    *("qwen --resume id", "cline -p", "cline -i hi", "cline --auto-approve false", "cline hub", "cline --id 1"),
]


@pytest.mark.parametrize("line", [*ONE_OFF, *LASTING])
def test_the_arguments_tell(team, line):
    arguments = shlex.split(line)
    assert clis.named(clis.name_of(arguments)).is_one_off(0, arguments) == (line in ONE_OFF)


@pytest.mark.parametrize(
    ("cli", "variable", "one_off", "lasting"),
    [("claude", "CLAUDE_CODE_SESSION_ATTENDED", "0", "1"), ("pi", "AGENTMAIL_PI_MODE", "json", "rpc")],
)
def test_a_variable_of_the_hook_tells(monkeypatch, cli, variable, one_off, lasting):
    for value in (one_off, lasting):
        monkeypatch.setenv(variable, value)
        assert clis.named(cli).is_one_off(0, [cli]) == (value == one_off)
