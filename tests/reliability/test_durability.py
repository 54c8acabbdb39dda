"""From a trace of system calls: whatever a power cut could take is synced before anything relies on it."""

import os
import re
import subprocess
import sys

import pytest

from tests.reliability.scenarios import SCENARIOS
from tests.support.team import linux_only, require

pytestmark = linux_only
BATCH = b"".join(b'{"to": "%s", "payload": 1}\n' % name for name in [b"bob", b"carol"] * 50)


def trace(team, who, argv, prelude="", stdin=b""):
    require("strace")
    source, log = f"{prelude}\nfrom agentmail.cli.main import main; main()", team.root / "trace"
    before = ["strace", "-f", "-qq", "-y", "-z", "-o", log, "-e", "trace=%file,write,fsync,fdatasync,ftruncate"]
    child = team.start(who, *argv, before=before, command=[sys.executable, "-P", "-c", source], stdin=subprocess.PIPE)
    assert team.finish(child, stdin).code == 0
    for line in re.sub(r"(?m)^\d+ +", "", log.read_text()).splitlines():
        name, _, rest = line.partition("(")
        paths = [path for path in re.findall(r'[<"](/[^>"]*)', rest.partition(" = ")[0]) if ".agentmail" in path]
        yield "report" if line.startswith("write(1<") else re.sub("at2?$", "", name), paths


def violations(calls):
    """Replay the calls on a disk that keeps nothing which was not synced."""
    unsynced_files, unsynced_folders, found, commitments = set(), set(), [], 0
    for name, paths in calls:
        if name == "write" and paths:
            unsynced_files.add(paths[0])
        elif name in ("fsync", "fdatasync"):
            unsynced_files -= set(paths)
            unsynced_folders -= set(paths)
        elif name in ("link", "rename") and paths and re.search("/(mailboxes|keys|imported)/", paths[-1]):
            found += [f"{paths[1]} was moved in before it was synced"] * (paths[0] in unsynced_files)
            unsynced_folders.add(os.path.dirname(paths[1]))
        elif name in ("mkdir", "unlink") and paths and "/mailboxes" in paths[0]:
            unsynced_folders.add(os.path.dirname(paths[0]))
        elif name in ("report", "ftruncate"):  # saying that it is done, or emptying the Go program's file
            commitments += 1
            found += [f"{name} before {folder} was synced" for folder in unsynced_folders]
    assert commitments
    return found


@pytest.mark.parametrize("name", ["send", "first send", "keyed broadcast", "recall", "Go import"])
def test_the_syncs_come_before_the_report(team, name):
    assert violations(trace(team, SCENARIOS[name].who, SCENARIOS[name].prepare(team))) == []


def test_the_syncs_come_before_a_batchs_results(team):
    assert violations(trace(team, "alice", ["send", "--batch", "--create"], stdin=BATCH)) == []


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (
            "import os, stat; real = os.fsync; os.fsync = lambda d: stat.S_ISDIR(os.fstat(d).st_mode) and real(d)",
            "moved in",
        ),
        ("from agentmail.store.mailbox import Mailbox as M; M.sync = lambda _: None", "mailboxes/bob was synced"),
        (
            "from agentmail.store.mailbox import Mailbox as M; real, sync, M.sync = M.move_in, M.sync, lambda _: None\n"
            "M.move_in = lambda box, *what: (sync(box), real(box, *what))",
            "mailboxes/bob was synced",
        ),
    ],
    ids=["no sync of the file", "no sync of the folder", "the folder synced before the link"],
)
def test_this_check_notices_a_missing_or_misplaced_sync(team, mistake, words):
    (found,) = violations(trace(team, "alice", SCENARIOS["send"].prepare(team), mistake))
    assert words in found
