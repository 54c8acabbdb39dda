"""`setup`, on settings as people really keep them."""

import codecs
import json
import os
import re
import shlex
import shutil
import sys
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentmail.setup import documents
from tests.support.clis import program
from tests.support.team import unix_only

JSON_FILES = {
    ".claude/settings.json": "claude",
    ".claude.json": "claude",
    ".codex/hooks.json": "codex",
    ".gemini/settings.json": "gemini",
}
CONFIG = ".codex/config.toml"
OWN_JSON = """\
{
    // my theme
    "theme": "dark \\"ünï\\" // not a comment",
    "hooks": {
        "SessionStart": [
            {"matcher": "startup", "hooks": [{"type": "command", "command": "say hello"}]} /* mine */
        ]
    },
    "mcpServers": {"other": {"command": "other"}},
    "permissions": {
        "allow": [
            "Bash(ls:*)", // harmless
        ],
    },
    "big": 12345678901234567890.10 // last
}
"""
OWN_TOML = """\
# my settings
model = "mine"   # the best

[mcp_servers.other]
command = "other"

[sandbox_workspace_write]
writable_roots = [
    "/data", # big files
]

[projects."/some where"]
trust_level = "trusted"
"""
FORMS = {
    "as written": str.encode,
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "BOM": lambda text: codecs.BOM_UTF8 + text.encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
}


def write(team, name, data):
    (path := team.home / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def parsed(path):
    data = path.read_bytes()
    text = data.decode("utf-16" if data.startswith(codecs.BOM_UTF16) else "utf-8-sig")
    return tomllib.loads(text) if path.suffix == ".toml" else documents.Json(text).get(())


def holds(old, new):
    if isinstance(old, dict):
        return all(key in new and holds(value, new[key]) for key, value in old.items())
    return all(map(holds, old, new)) and len(new) >= len(old) if isinstance(old, list) else old == new


def settings(team):
    """The home folder's files, without agentmail's own records."""
    records = {".local", "AppData"}
    everything = team.snapshot(team.home)
    return {path: data for path, data in everything.items() if records.isdisjoint(path.relative_to(team.home).parts)}


def set_up(team, *words, **options):
    return team.ok(None, "setup", "claude", "codex", "gemini", *words, **options)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("originals", ["kept", "lost"])
def test_it_keeps_all_else_changes_nothing_the_second_time_and_is_removed_to_the_byte(team, form, originals):
    paths = [write(team, name, FORMS[form](OWN_JSON)) for name in JSON_FILES]
    paths.append(write(team, CONFIG, FORMS[form](OWN_TOML)))
    before, old = settings(team), list(map(parsed, paths))
    set_up(team)
    for path, was in zip(paths, old, strict=True):
        assert holds(was, parsed(path))
        assert "agentmail" in json.dumps(parsed(path))
        if form != "UTF-16":
            comments = re.findall(rb"(?://|#|/\*) [a-z ]+", before[path])
            assert comments
            assert all(comment in path.read_bytes() for comment in comments)
        assert form != "CRLF" or not re.search(rb"[^\r]\n", path.read_bytes())
    after = settings(team)
    assert {each["action"] for each in set_up(team, "--json").objects} == {"unchanged"}
    assert settings(team) == after
    if originals == "lost":
        shutil.rmtree(team.home / ".local")
    team.ok(None, "setup", "--remove")
    assert list(map(parsed, paths)) == old
    exact = paths if originals == "kept" else paths[:-1]  # TOML may be left with a blank line more or less
    assert [path.read_bytes() for path in exact] == [before[path] for path in exact]


@pytest.mark.parametrize("content", [None, b"", b"\n", b"{}", b"{\n}\n", b"// nothing yet", b'{"hooks": {}}'])
def test_a_missing_or_empty_file_is_filled_and_then_put_back(team, content):
    if content is not None:
        for name in JSON_FILES:
            write(team, name, content)
        write(team, CONFIG, b"")
    before = settings(team)
    set_up(team)
    assert parsed(team.home / ".gemini/settings.json")["mcpServers"]["agentmail"]["args"][-2:] == ["mcp", "--if-store"]
    assert parsed(team.home / CONFIG)["sandbox_workspace_write"]["writable_roots"] == [str(team.store)]
    assert team.open_store().is_local()
    team.ok(None, "setup", "--remove")
    assert settings(team) == before


@pytest.mark.parametrize(
    ("cli", "name", "content"),
    [
        ("claude", ".claude.json", '{"mcpServers": {"agentmail": {"command": "npx", "args": ["agentmail-mcp"]}}}'),
        ("gemini", ".gemini/settings.json", '{"mcpServers": {"agentmail": {"httpUrl": "https://mail.example"}}}'),
        ("codex", CONFIG, '[mcp_servers.agentmail]\ncommand = "agentmail-mcp"\nenv = { KEY = "mine" }\n'),
        ("claude", ".claude/skills/agentmail/SKILL.md", "My own skill.\n"),
    ],
)
def test_another_server_or_skill_of_our_name_is_left_as_it_is_and_gets_no_permission(team, cli, name, content):
    write(team, name, content.encode())
    before = settings(team)
    ran = team.run(None, "setup", cli)
    assert (ran.code, os.path.basename(name) in ran.err) == (1, True)
    assert settings(team) == before
    team.ok(None, "setup", "--remove")
    assert settings(team) == before


def test_what_the_user_changed_since_outlasts_a_second_setup_and_a_removal(team):
    set_up(team)
    mine = parsed(path := team.home / ".gemini/settings.json")
    mine["hooks"]["AfterAgent"][0]["hooks"].append({"type": "command", "command": "say done"})
    mine["mcpServers"]["agentmail"]["trust"] = False
    path.write_text(json.dumps(mine))
    set_up(team)
    assert parsed(path) == mine
    team.ok(None, "setup", "--remove")
    assert parsed(path) == {"hooks": {"AfterAgent": [{"hooks": [{"type": "command", "command": "say done"}]}]}}


@unix_only
def test_a_link_into_a_dotfiles_folder_stays_a_link_and_the_file_keeps_its_mode(team):
    (real := write(team, "my dotfiles/claude.json", b'{"theme": "dark"}')).chmod(0o640)
    (link := team.home / ".claude" / "settings.json").parent.mkdir()
    link.symlink_to(real)
    set_up(team)
    assert link.is_symlink()
    assert "hooks" in parsed(real)
    assert real.stat().st_mode & 0o777 == 0o640
    team.ok(None, "setup", "--remove")
    assert link.is_symlink()
    assert real.read_bytes() == b'{"theme": "dark"}'


@unix_only
def test_a_path_with_spaces_is_quoted_and_a_moved_program_replaces_its_old_hooks(team, monkeypatch):
    set_up(team)
    monkeypatch.setattr(sys, "agentmail_installed", moved := "/opt/my tools/it's/agentmail", raising=False)
    set_up(team)
    (group,) = parsed(team.home / ".codex/hooks.json")["hooks"]["Stop"]
    assert [shlex.split(each["command"]) for each in group["hooks"]] == [[moved, "hook", "codex"]]
    assert parsed(team.home / CONFIG)["mcp_servers"]["agentmail"]["command"] == moved


def test_each_repository_becomes_writable_to_codex(team):
    before = write(team, CONFIG, OWN_TOML.encode()).read_bytes()
    (other := team.root / "other").mkdir()
    set_up(team)
    set_up(team, cwd=other)
    roots = parsed(team.home / CONFIG)["sandbox_workspace_write"]["writable_roots"]
    assert roots == ["/data", str(team.store), str(other / ".agentmail")]
    team.ok(None, "setup", "--remove")
    assert (team.home / CONFIG).read_bytes() == before


@pytest.mark.parametrize(
    "config",
    [
        'mcp_servers = { other = { command = "x" } }\n',
        'mcp_servers.other.command = "x"\nsandbox_workspace_write.network_access = true\nmodel = "m"\n[tui]\na = 1\n',
        '[mcp_servers.a]\ncommand = "x"\n[tui]\na = 1\n[mcp_servers.b]\ncommand = "y"\n',
        '[mcp_servers.agentmail]\ncommand = "agentmail"\nargs = ["mcp"]\n[mcp_servers.agentmail.env]\nA = "b"\n',
    ],
)
def test_every_way_to_write_a_toml_table_is_kept(team, config):
    path = write(team, CONFIG, config.encode())
    old = parsed(path)
    old["mcp_servers"].get("agentmail", {}).pop("command", None)
    old["mcp_servers"].get("agentmail", {}).pop("args", None)
    set_up(team)
    assert holds(old, parsed(path))
    assert parsed(path)["mcp_servers"]["agentmail"]["command"] == sys.executable


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *((".gemini/settings.json", each) for each in (b"{", b"[]", b'{"a": 1 "b": 2}', b"{a: 1}", b"{} x", b"\xff")),
        *((".gemini/settings.json", each) for each in (b'{"hooks": []}', b'{"a": 1, "a": 2}', b'{"a":' * 5000)),
        *((CONFIG, each) for each in (b"model = ", b'sandbox_workspace_write = "yes"')),
    ],
    ids=lambda value: str(value[:24]),
)
def test_a_file_that_cannot_be_parsed_is_left_alone_and_named(team, name, content):
    path = write(team, name, content)
    ran = team.run(None, "setup", "claude", "codex", "gemini")
    assert ran.code == 1
    assert ran.err.count("error: ") == 1
    assert str(path) in ran.err
    assert path.read_bytes() == content
    assert (team.home / ".claude" / "settings.json").exists()


def test_a_dry_run_changes_nothing(team):
    assert "would create" in set_up(team, "--dry-run").out
    assert not team.store.exists()
    assert not team.snapshot(team.home)


@unix_only
def test_it_finds_the_installed_clis_or_says_that_there_are_none(team):
    path = {"PATH": str(team.root / "bin")}
    team.run(None, "setup", env=path).refused("none of claude")
    team.run(None, "setup", "emacs").refused("emacs", "gemini")
    program(team, "codex")
    elsewhere = {"CODEX_HOME": str(team.root / "codex home")}
    ran = team.ok(None, "setup", env=path | elsewhere)
    assert "trust them" in ran.out
    assert "Claude" not in ran.out
    assert "not on PATH" in ran.err
    assert (team.root / "codex home" / "hooks.json").exists()


@unix_only
def test_project_settings_hold_no_path_of_ours_and_follow_no_link_out(team):
    program(team, "agentmail")
    path = {"PATH": f"{team.root / 'bin'}:{os.environ['PATH']}"}
    set_up(team, "--project", env=path, cwd=team.repo / "sub")
    assert parsed(team.repo / ".mcp.json")["mcpServers"]["agentmail"] == {
        "command": "agentmail",
        "args": ["mcp", "--if-store"],
    }
    assert (team.repo / ".gemini/skills/agentmail/SKILL.md").exists()
    assert not settings(team)
    team.ok(None, "setup", "--remove", "--project", env=path)
    assert sorted(each.name for each in team.repo.iterdir()) == [".agentmail", ".git", "sub"]
    (team.repo / ".claude").symlink_to(team.home)
    assert "leads out of the repository" in team.run(None, "setup", "claude", "--project").err
    assert not settings(team)


def test_the_skill_is_short_and_its_examples_are_the_commands_own(team):
    set_up(team)
    skill = (team.home / ".claude/skills/agentmail/SKILL.md").read_text()
    assert skill.startswith("---\nname: agentmail\n")
    assert len(skill) < 5000
    assert "`--urgent`" in skill
    examples = re.findall(r"(?m)^    (.*agentmail (\w+).*)$", skill)
    assert {command for _, command in examples} >= {"send", "receive", "reply", "ask"}
    assert all(line in team.ok(None, command, "--help").out for line, command in examples)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(st.text(max_size=2), VALUES, max_size=3), VALUES, st.sampled_from([None, 0, 2, "\t"]))
def test_json_is_edited_as_the_standard_parser_reads_it(original, added, indent):
    document = documents.Json(text := json.dumps(original, indent=indent))
    document.put(("added",), added)
    assert json.loads(document.text) == original | {"added": added}
    document.delete(("added",))
    assert document.text == text
    for key in list(original):
        document.delete((key,))
        del original[key]
        assert json.loads(document.text) == original


def test_print_gives_the_server_and_the_skill_and_changes_nothing(team):
    before = team.snapshot(team.root)
    shown, fields = team.ok(None, "setup", "--print").out, team.ok(None, "setup", "--print", "--json").objects[0]
    assert team.snapshot(team.root) == before
    assert json.JSONDecoder().raw_decode(shown, shown.index("{"))[0] == {"mcpServers": fields["mcpServers"]}
    assert shown.endswith(fields["skill"])
    team.ok(None, "setup", "claude")
    printed = fields["mcpServers"]["agentmail"]
    written = json.loads((team.home / ".claude.json").read_bytes())["mcpServers"]["agentmail"]
    assert written == printed | {"args": [*printed["args"], "--if-store"]}
    assert (team.home / ".claude/skills/agentmail/SKILL.md").read_text("utf-8") == fields["skill"]


def test_print_is_offered_for_an_unknown_cli_and_takes_no_name(team):
    team.run(None, "setup", "goose").refused("setup --print")
    team.run(None, "setup", "claude", "--print").refused("no name")
