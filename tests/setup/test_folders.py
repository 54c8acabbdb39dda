"""Where `setup` writes when an XDG variable is relative, and where an earlier version kept its copies."""

import pytest

from tests.support.team import unix_only

OWN = b'{"mcpServers": {}}'


def outside_the_store(team):
    return sorted(each.name for each in team.repo.iterdir() if not each.name.startswith((".agentmail", ".git")))


def test_relative_xdg_folders_put_nothing_into_the_repository(team):
    (team.home / ".claude.json").write_bytes(OWN)
    relative = {"XDG_CONFIG_HOME": "config", "XDG_STATE_HOME": "~/.state"}
    team.ok(None, "setup", "claude", "opencode", env=relative)
    assert outside_the_store(team) == ["sub"]
    assert (team.home / ".config/opencode/plugins/agentmail.js").exists()
    team.ok(None, "setup", "--remove", env=relative)
    assert (team.home / ".claude.json").read_bytes() == OWN


@unix_only
@pytest.mark.parametrize("is_set_up_again", [False, True])
def test_copies_that_version_1_1_kept_under_a_relative_folder_are_used_and_removed(team, monkeypatch, is_set_up_again):
    (team.home / ".claude.json").write_bytes(OWN)
    team.ok(None, "setup", "claude", env={"XDG_STATE_HOME": str(team.repo / "state")})
    monkeypatch.setenv("XDG_STATE_HOME", "state")
    if is_set_up_again:
        monkeypatch.setattr("agentmail.system.process.installed_command", lambda: ["/moved/agentmail"])
        team.ok(None, "setup", "claude")
    team.ok(None, "setup", "--remove")
    assert (team.home / ".claude.json").read_bytes() == OWN
    assert not list(team.repo.glob("state/agentmail/originals/*"))
