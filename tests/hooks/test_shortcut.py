"""A hook that has nothing to do ends before the program is imported, and no other does."""

import sys

import pytest

from agentmail.guard import notices
from agentmail.system import processes
from tests.support.clis import Cli
from tests.support.team import unix_only

pytestmark = unix_only
REPORTING = """
import sys
from agentmail.__main__ import main
try:
    main()
finally:
    print("agentmail.cli.main" in sys.modules, file=sys.stderr)
"""


def runs_whole(cli, label="tool", env=None, **fields):
    ran = cli.begin([sys.executable, "-c", REPORTING, "hook", cli.name], cli.event(label, **fields), env)()
    assert ran.code == 0
    return ran.err.split()[-1] == "True"


@pytest.fixture
def bob(team, no_mailman_starts):
    cli = Cli(team, "claude", "bob")
    cli.hook("start")
    cli.hook("prompt")
    return cli


def test_each_thing_that_gives_a_tool_hook_work_is_seen(team, store, bob):
    token = team.entry("bob")["session"]["token"]
    causes = {
        "mail": (lambda: team.send("alice", "bob", "hi"), lambda: team.drain("bob")),
        "a pause": (lambda: team.ok(None, "pause"), lambda: (team.ok(None, "resume"), team.drain("bob"))),
        "an abort": (lambda: team.ok("alice", "abort", "no"), lambda: team.ok(None, "abort", "--clear")),
        "a notice": (lambda: notices.leave(store, token, "look"), lambda: None),
        "a dialog": (lambda: bob.hook("dialog"), lambda: None),
    }
    for cause, (begin, end) in causes.items():
        team.ok("carol", "status", "work")
        assert not runs_whole(bob), f"before {cause}"
        begin()
        assert runs_whole(bob), cause
        end()
        bob.hook("prompt")
    assert runs_whole(bob, tool_name="Edit", tool_input={"file_path": "a.py"})
    assert runs_whole(bob, "before_tool", tool_name="Bash", tool_input={"command": "git stash"})
    assert runs_whole(bob, "stop", last_assistant_message='"hook_event_name": "PostToolUse"')


def test_a_damaged_note_is_passed_over_and_goes_with_its_session(team, bob):
    (note,) = team.home.rglob("*.clear")
    note.write_bytes(note.read_bytes()[:40])
    assert runs_whole(bob)
    assert not runs_whole(bob)
    bob.hook("end")
    assert not note.exists()


def test_with_no_store_it_ends_unless_one_can_be_reached_another_way(team, bob):
    team.git("init", "-q", other := team.root / "other")
    team.git("-C", other, "commit", "-q", "--allow-empty", "-m", "Begin")
    team.git("-C", other, "worktree", "add", "-q", linked := team.root / "linked")
    stranger = Cli(team, "claude", cwd=linked)
    assert not runs_whole(stranger, "prompt")
    assert runs_whole(stranger, "start") == (not processes.HAS_PROC)
    assert runs_whole(bob, "start", session_id="cleared")
    assert runs_whole(stranger, env={"AGENTMAIL_DIR": str(team.store)})
    assert runs_whole(stranger, env={"CLAUDE_PROJECT_DIR": str(team.repo)}, session_id="second")
    (other / ".agentmail").mkdir()
    assert runs_whole(stranger, session_id="third")
