"""The binary as a process: what it is given, what it passes on, and what it needs."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from tests.support.team import eventually, linux_only, namespace, unix_only

pytestmark = pytest.mark.usefixtures("program")


def test_exit_codes_and_both_streams_reach_the_caller(team):
    team.call(None, "nonsense").refused("nonsense")
    team.call(None, "receive").refused(code=2)
    team.call("bob", "receive", "--wait", "--timeout", "0.1").refused("timed out", code=3)
    assert "Usage: agentmail" in team.call(None, "--help").out


def test_python_settings_in_the_environment_and_the_folder_change_nothing(team):
    (team.repo / "json.py").write_text("raise SystemExit(9)")
    env = {"PYTHONPATH": str(team.repo), "PYTHONHOME": str(team.repo), "PYTHONINSPECT": "1"}
    assert team.call("bob", "receive", env=env) == (0, "No unread messages\n", "")


def test_the_commands_of_every_turn_load_nothing_heavy(team):
    team.join("bob")
    event = {"session_id": "one", "cwd": str(team.repo), "hook_event_name": "PostToolUse"}
    assert team.call("alice", "hook", "claude", stdin=json.dumps(event).encode()).code == 0
    for words in (["status", "ready"], ["send", "bob", "hi"], ["receive"], ["receive", "--hook"], ["hook", "claude"]):
        ran = team.call("alice", *words, stdin=json.dumps(event).encode(), env={"_AGENTMAIL_IMPORT_TIME": "1"})
        loaded = set(re.findall(r"\| +(\S+)\s*$", ran.err, re.MULTILINE))
        assert "agentmail.cli.main" in loaded
        assert (
            not loaded & {"typer", "subprocess", "pathlib", "dataclasses", "importlib.metadata"} or "psutil" in loaded
        )
        assert not loaded & {"psutil", "threading"} or sys.platform != "linux"  # elsewhere it needs psutil


@unix_only
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", -15)])
def test_a_signal_reaches_the_program(team, name, code):
    team.send("alice", "bob", "hi")
    reader = team.start("bob", "receive", "--follow", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    reader.stdout.readline()
    reader.send_signal(getattr(signal, name))
    assert team.finish(reader)[::2] == (code, "")


@unix_only
def test_a_first_run_with_its_streams_closed_loses_no_mail(team, cache):
    team.send("alice", "bob", "hi")
    assert team.call("bob", "receive", before=["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"]).code == 1
    assert team.drain("bob") == ["hi"]


@linux_only
@pytest.mark.parametrize("libraries", [{}, {"LD_LIBRARY_PATH": "/opt/a:/opt/b"}])
def test_programs_that_it_starts_get_the_environment_that_it_got(team, monkeypatch, libraries):
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    (spy := team.home / "tmux").write_text(f"#!/bin/sh\ncat /proc/$$/environ >{team.root}/environ\n")
    spy.chmod(0o755)
    env = {"PATH": f"{team.home}:{os.environ['PATH']}", "TMUX": "none,1,0", "TMUX_PANE": "%0", **libraries}
    team.call(None, "receive", env=env)
    inherited = dict(pair.split("=", 1) for pair in (team.root / "environ").read_text().split("\0")[:-1])
    assert inherited == team.environment(None, env)


@linux_only
def test_it_runs_in_a_bare_root_with_no_python(team, binary):
    bare = team.root / "bare"
    libc, *loader = re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", binary], text=True))[-2:]
    glibc_and_zlib = ("libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1", "libutil.so.1", "libz.so.1")
    for library in (libc, *loader, *(f"{os.path.dirname(libc)}/{name}" for name in glibc_and_zlib)):
        (copy := bare / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, copy)
    (bare / "tmp").mkdir()
    shutil.copy(binary, bare / "agentmail")
    inside = [*namespace("-Ur"), f"--root={bare}", "/agentmail"]
    env = {"AGENTMAIL_CACHE": "", "HOME": "", "AGENTMAIL_DIR": "/tmp/store"}
    mailman = team.start(None, "mailman", command=inside, env=env)
    assert team.call("alice", "send", "--create", "bob", "hi", command=inside, env=env).code == 0
    assert team.call("bob", "receive", "--json", command=inside, env=env).objects[0]["payload"] == "hi"
    eventually(lambda: b"File watching enabled" in mailman.stdout.readline() or mailman.poll() is not None)
    assert mailman.poll() is None
