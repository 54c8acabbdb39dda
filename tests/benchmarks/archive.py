"""Going through the whole archive, beside the system's own tools on the same files."""

import os
import shutil
import subprocess

from tests.benchmarks.commands import repository
from tests.benchmarks.rig import against, in_turn, scratch_team, seconds

WORDS = "no such words"


def searching(team, command):
    """Nothing matches, so every message is read."""
    repo, do = repository(team, command, "searched", read=100_000)
    assert do("alice", "log", "-n", 3, "--grep", "HELLO")[1].count(b"hello") == 3
    grep = ["grep", "-ri", WORDS, repo / ".agentmail" / "archive"]
    cases = {
        "ours": lambda: do("alice", "log", "--grep", WORDS)[0],
        "grep": lambda: seconds(lambda: subprocess.run(grep)),
    }
    took = in_turn(cases, 5)
    return against("`log --grep` over 100,000 messages, against `grep -r`", took["ours"], took["grep"], 5)


def cleaning(team, command):
    repo, do = repository(team, command, "cleaned", read=20_000)
    folders = [repo / ".agentmail" / each for each in ("archive", "receipts")]
    for folder in folders:
        folder.rename(repo / folder.name)

    def afresh(action):
        for folder in folders:
            shutil.copytree(repo / folder.name, folder, dirs_exist_ok=True)
        os.sync()
        return action()

    cases = {
        "ours": lambda: afresh(lambda: do("alice", "cleanup", "--delivered-hours", 0, expect=b"removed: 20000")[0]),
        "rm": lambda: afresh(lambda: seconds(lambda: subprocess.run(["rm", "-r", *folders], check=True))),
    }
    took = in_turn(cases, 3)
    return against("`cleanup` of 20,000 messages, against `rm -r`", took["ours"], took["rm"], 5)


def measure(command):
    with scratch_team() as team:
        yield searching(team, command)
        yield cleaning(team, command)
