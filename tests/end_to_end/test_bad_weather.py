"""Real full and read-only disks, and outputs that cannot be written."""

import os
import shlex

import pytest

from tests.support.team import COMMAND, linux_only, namespace, unix_only


def on_small_disk(team, script):
    """Run a script with a 1 MiB disk for a store. Returns each `try` as its exit code and stderr."""
    prelude = f"""
    mkdir disk && mount -t tmpfs -o size=1m none disk && export AGENTMAIL_DIR=$PWD/disk/store
    as() {{ name=$1; shift; AGENTMAIL_NAME=$name {shlex.join(COMMAND)} "$@"; }}
    try() {{ as "$@" >/dev/null 2>../err; echo "$? $(cat ../err)" >&2; }}
    as alice send --create bob precious >/dev/null 2>&1
    """
    ran = team.finish(team.start(None, "-c", prelude + script, before=namespace("-Urm"), command=["sh"]))
    return ran.out, ran.err.splitlines()


@linux_only
def test_a_full_disk_refuses_in_one_line_and_loses_nothing(team):
    out, tries = on_small_disk(
        team,
        """
        as bob status work; cat /dev/zero >disk/filler 2>/dev/null
        try alice send bob refused; try bob status ready; try bob receive
        rm disk/filler; as bob receive --all; ls disk/store/tmp; cat disk/store/recipients.jsonl
        """,
    )
    assert len(tries) == 3
    assert all(line.startswith("1 error: ") and "free some disk space" in line for line in tries)
    assert "> precious" in out
    assert "refused" not in out
    assert ".part" not in out
    assert '"work"' in out


@linux_only
def test_a_read_only_disk_refuses_in_one_line_and_can_be_peeked_at(team):
    out, tries = on_small_disk(
        team,
        """
        mount -o remount,ro,bind disk
        try alice send bob refused; try bob receive; try bob status ready; try bob mailman
        as bob receive --peek; mount -o remount,rw,bind disk; as bob receive --all
        """,
    )
    assert len(tries) == 4
    assert all(line.startswith("1 error: ") and "Read-only" in line for line in tries)
    assert out.count("precious") == 2
    assert "refused" not in out


@unix_only
@pytest.mark.parametrize("output", ["closed", "no reader", pytest.param("full", marks=linux_only)])
def test_an_output_that_cannot_be_written_leaves_mail_unread_and_says_what_was_sent(team, output):
    def run(who, *arguments):
        reading, writing = os.pipe()
        os.close(reading)
        redirect = {"closed": ">&-", "no reader": "", "full": ">/dev/full"}[output]
        child = team.start(who, *arguments, before=["sh", "-c", f'exec "$@" {redirect}', "sh"], stdout=writing)
        os.close(writing)
        return team.finish(child)

    run("alice", "send", "--create", "bob", "keep me").refused("was sent all the same")
    run("bob", "receive").refused("stays unread")
    run("bob", "recipients").refused("cannot write")
    assert team.drain("bob") == ["keep me"]


@unix_only
def test_a_hook_with_no_stderr_leaves_mail_unread(team):
    team.send("alice", "bob", "keep me")
    assert team.finish(team.start("bob", "receive", "--hook", before=["sh", "-c", 'exec "$@" 2>&-', "sh"])).code == 1
    assert team.drain("bob") == ["keep me"]


@unix_only
def test_a_non_blocking_pipe_gets_the_whole_message(team):
    team.send("alice", "bob", stdin=b"x" * 2**20)
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    reader = team.start("bob", "receive", stdout=writing)
    os.close(writing)
    with open(reading, "rb") as pipe:
        assert pipe.read().endswith(b"\n\n" + b"x" * 2**20)
        assert reader.wait(60) == 0
