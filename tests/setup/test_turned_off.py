"""`doctor` finds hooks that the user's settings or the repository's turn off."""

import pytest

OFF = '{"disableAllHooks": true}'


def findings(team, title):
    return [each for each in team.run(None, "doctor", "--json").objects if each["text"].startswith(title)]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    return path


@pytest.mark.parametrize(
    ("cli", "file", "content"),
    [
        ("claude", ".claude/settings.json", OFF),
        ("claude", ".claude/settings.local.json", OFF),
        ("codex", ".codex/config.toml", "[features]\nhooks = false\n"),
        ("gemini", ".gemini/settings.json", '{"hooksConfig": {"enabled": false}}'),
        ("gemini", ".gemini/settings.json", '{"hooksConfig": {"disabled": ["agentmail"]}}'),
        ("qwen", ".qwen/settings.json", OFF),
        ("copilot", ".github/copilot/settings.json", OFF),
        ("copilot", ".github/copilot/settings.local.json", OFF),
        ("copilot", ".claude/settings.json", OFF),
    ],
)
def test_hooks_that_the_repository_turns_off_are_a_fault(team, cli, file, content):
    team.ok(None, "setup", cli)
    path = write(team.repo / file, content)
    (found,) = findings(team, cli.capitalize())
    assert found["level"] == "fault"
    assert found["text"].endswith("its hooks are turned off")
    assert str(path) in found["fix"]


def test_the_most_specific_file_decides(team):
    write(team.home / ".claude/settings.json", OFF)
    write(team.repo / ".claude/settings.local.json", '{"disableAllHooks": false}')
    team.ok(None, "setup", "claude")
    assert [each["level"] for each in findings(team, "Claude")] == ["ok"]


def test_the_users_settings_count_for_hooks_in_the_repository(team):
    write(team.home / ".claude/settings.json", OFF)
    team.ok(None, "setup", "claude", "--project")
    assert findings(team, "Claude")[0]["text"].endswith("its hooks are turned off")
