"""Settings that a CLI will not load, a closed stdout, a store that has gone, and root in a user's folders."""

import os
import shutil
import tomllib

import pytest

from tests.support.team import linux_only, unix_only


def hook_faults(team):
    findings = team.run(None, "doctor", "--json").objects
    return " ".join(each["text"] for each in findings if (each["topic"], each["level"]) == ("hooks", "fault"))


@pytest.mark.parametrize(
    ("cli", "file", "content", "why"),
    [
        ("claude", ".claude/settings.json", b'{\n  "model": "opus",\n}', "a comma before the bracket"),
        ("claude", ".claude.json", b"// mine\n{}", "a comment on line 1"),
        ("claude", ".claude/settings.json", "{}".encode("utf-16"), "not UTF-8"),
        ("codex", ".codex/hooks.json", b"{} /* mine */", "a comment"),
        ("gemini", ".gemini/settings.json", b'{"a": [1, /* mine */]}', "a comma before the bracket"),
    ],
)
def test_setup_and_doctor_name_settings_that_the_cli_will_not_load(team, cli, file, content, why):
    (team.home / f".{cli}").mkdir()
    (team.home / file).write_bytes(content)
    ran = team.run(None, "setup", cli)
    assert why in ran.err
    assert "Start your agents" not in ran.out
    assert f"loads nothing from {team.home / file}" in hook_faults(team)


def test_comments_are_no_fault_where_the_cli_takes_them(team):
    (team.home / ".gemini").mkdir()
    (team.home / ".gemini/settings.json").write_text('// mine\n{"url": "a,]"}')
    assert "warning" not in team.ok(None, "setup", "gemini").err


@unix_only
def test_setup_finishes_when_its_output_is_closed(team):
    setup = team.start(None, "setup", "claude", "codex", "gemini")
    setup.stdout.close()
    assert setup.wait() == 0
    assert (team.home / ".gemini/settings.json").exists()


def test_doctor_names_and_setup_prunes_a_writable_root_that_has_gone(team):
    (other := team.root / "other").mkdir()
    team.ok(None, "setup", "codex", cwd=other)
    team.ok(None, "setup", "codex")
    shutil.rmtree(other)
    assert f"lists {other / '.agentmail'}, which has gone" in hook_faults(team)
    team.ok(None, "setup", "codex")
    config = tomllib.loads((team.home / ".codex/config.toml").read_text())
    assert config["sandbox_workspace_write"]["writable_roots"] == [str(team.store)]


@pytest.mark.parametrize(("cli", "is_remade"), [("codex", True), ("gemini", False)])
def test_the_mcp_server_makes_the_store_again_only_for_a_sandbox_that_needs_it(team, cli, is_remade):
    team.ok(None, "setup", cli)
    shutil.rmtree(team.store)
    team.ok("bob", "mcp")
    assert team.store.exists() == is_remade


@linux_only
@pytest.mark.parametrize("has_store", [True, False])
def test_root_leaves_only_files_that_the_user_owns(team, has_store):
    if os.geteuid() != 0:
        pytest.skip("only root can play two users")
    if has_store:
        team.ok("bob", "status", "ready")
    for path in (team.root, *team.root.rglob("*")):
        os.chown(path, 4321, 4321)
    team.ok(None, "setup", "claude", "codex", "gemini")
    team.send("builder", "bob", "built", "--key", "k")
    team.ok("builder", "send", "--create", "carol,dave", "built")
    team.ok("carol", "receive")
    team.ok("builder", "status", "work")
    assert [path for path in team.root.rglob("*") if path.lstat().st_uid != 4321] == []
