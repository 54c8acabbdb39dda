"""Real processes, killed before each file operation in turn."""

import pytest

from agentmail.store import archive

DIE_AT = """
import os, sys
from agentmail.cli.main import run
import agentmail.cli.commands.send, agentmail.cli.commands.receive, portalocker
left = int(sys.argv[1])
def counted(real):
    def call(*arguments):
        global left
        if (left := left - 1) < 0:
            os._exit(9)
        return real(*arguments)
    return call
for name in ("write", "fsync", "link", "unlink", "replace", "mkdir", "ftruncate"):
    setattr(os, name, counted(getattr(os, name)))
sys.exit(run(sys.argv[2:]))
"""


@pytest.mark.parametrize("command", [["send", "bob", "new"], ["receive", "--json"]], ids=lambda words: words[0])
def test_a_death_before_any_file_operation_leaves_mail_unread_or_read_and_never_gone(team, command):
    team.join("bob")
    for step in range(100):
        team.send("alice", "bob", old := f"old {step}")
        ran = team.finish(team.python("bob" if command[0] == "receive" else "alice", DIE_AT, step, *command))
        left = team.drain("bob")
        if command[0] == "send":
            assert left == [old, "new"] or (left == [old] and "sent" not in ran.out)
        else:
            assert left == [old] or (left == [] and [mail["payload"] for mail in ran.objects] == [old])
            assert len(list(archive.newest_first(team.open_store()))) == step + 1
        if ran.code == 0:
            break
    assert ran.code == 0
    assert step > 3
