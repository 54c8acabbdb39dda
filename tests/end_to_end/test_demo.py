import os
import shutil
import sys

import pytest

from tests.support.team import require, unix_only

# The demo's own limit on a wake is a matter for an unloaded machine: `build/tasks.py demo` holds it.
UNHURRIED = "from agentmail.demo import stage; stage.WAKE_WITHIN = {}; from agentmail.cli.main import main; main()"


@pytest.fixture
def demo(team):
    (scratch := team.root / "t").mkdir()

    def run(wake_within=60, **env):
        scratch_variables = dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(scratch))
        ran = team.finish(
            team.python(None, UNHURRIED.format(wake_within), "demo", "--json", env=scratch_variables | env)
        )
        assert not list(scratch.iterdir())
        assert not team.store.exists()
        assert not list(team.home.rglob("agentmail"))
        return ran

    return run


def test_the_demo_shows_real_mail_and_wakes_and_leaves_nothing(demo):
    if sys.platform != "win32":
        require("tmux")
    ran = demo()
    events = [step["event"] for step in ran.objects]
    assert ran.code == 0
    assert [events.count(kind) for kind in ("sent", "woken", "read", "refused", "passed")] == [3, 3, 3, 1, 1]


@unix_only
def test_with_no_tmux_waiting_workers_stand_in(demo):
    path = os.pathsep.join(folder for folder in os.get_exec_path() if not shutil.which("tmux", path=folder))
    ran = demo(PATH=path)
    assert ran.code == 0
    assert ran.objects[-1]["detail"] == "3 messages read, 0 wakes"


@unix_only
def test_the_demo_fails_if_a_wake_is_late_or_tmux_is_broken(team, demo):
    require("tmux")
    late = demo(wake_within=-1)
    assert late.code == 1
    assert "the demo failed: bob was woken after" in late.err
    (broken := team.home / "tmux").write_text("#!/bin/sh\necho no terminal >&2; exit 1\n")
    broken.chmod(0o755)
    assert "the demo failed: no terminal" in demo(PATH=f"{team.home}:{os.environ['PATH']}").err
