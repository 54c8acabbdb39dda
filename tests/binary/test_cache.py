"""Unpacking once, and all that can go wrong with the copy."""

import os
import shutil
import signal
import sys

import pytest

from tests.support.running import Running
from tests.support.team import eventually, linux_only, namespace, unix_only, unprivileged


def works(team, **options):
    ran = team.call("alice", "send", "--create", "bob", stdin=b"hi", **options)
    assert ran.code == 0, ran
    return team.drain("bob") == ["hi"]


def builds(cache):
    return sorted(path for path in cache.iterdir() if path.name != "lock")


def state(cache):
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in (cache, *cache.rglob("*"))}


def test_it_unpacks_once_into_the_users_cache_and_later_runs_write_nothing(team, program, monkeypatch):
    monkeypatch.delenv("AGENTMAIL_CACHE")
    where = {"linux": ".cache/agentmail", "darwin": "Library/Caches/agentmail"}
    cache = team.home / where.get(sys.platform, "AppData/Local/agentmail/cache")
    assert works(team)
    assert len(builds(cache)) == 1
    before = state(cache)
    assert works(team)
    assert state(cache) == before


def test_eight_racing_first_runs_all_succeed(team, cache):
    racers = [team.start(f"agent-{number}", "send", "--create", "bob", number) for number in range(8)]
    assert [team.finish(racer).code for racer in racers] == [0] * 8
    assert sorted(team.drain("bob")) == list("01234567")
    assert len(builds(cache)) == 1


@pytest.mark.parametrize("moment", ["unpacking-*/agentmail*", "unpacking-*/_MEI*", "[0-9]*/modules"])
def test_a_kill_in_mid_unpack_harms_no_later_run(team, cache, moment):
    first = team.start(None, "--version", start_new_session=True)
    eventually(lambda: any(cache.glob(moment)) or first.poll() is not None)
    assert first.poll() is None
    first.kill() if sys.platform == "win32" else os.killpg(first.pid, signal.SIGKILL)
    first.wait()
    assert works(team)
    assert len(list(cache.glob("[0-9]*"))) == 1


@unix_only
def test_killing_the_launcher_alone_harms_no_later_run(team, cache):
    first = team.start(None, "--version")
    eventually(lambda: any(cache.glob("unpacking-*/_MEI*")))
    first.kill()
    assert works(team)


def test_a_damaged_cache_is_mended(team, cache):
    assert works(team)
    [build] = builds(cache)
    library = max((path for path in build.rglob("*ython*") if path.is_file()), key=lambda path: path.stat().st_size)
    whole = team.snapshot(build)
    for damage in (
        lambda: library.write_bytes(bytes(library.stat().st_size)),
        lambda: (os.truncate(build / "modules", 100), shutil.rmtree(build / "bin"), (build / "bin").touch()),
        lambda: os.truncate(build / "manifest", (build / "manifest").read_bytes().index(b"\n") + 1),
    ):
        damage()
        assert works(team)
        assert team.snapshot(build) == whole


def test_an_upgrade_spares_a_running_mailman_and_old_builds_do_not_pile_up(team, cache, other_build):
    team.command = [other_build(0)]
    assert team.call(None, "mailman", "--daemon").code == 0
    team.command[0].write_bytes(b"replaced in place")
    (cache / "notes").mkdir()
    for number in (1, 2, 3):
        assert works(team, command=[newest := other_build(number)])
    assert [path.name[-1] for path in builds(cache)] == ["0", "2", "3", "s"]
    team.drop("carol", "hi")
    eventually(lambda: "wake carol" in (team.store / "mailman.log").read_text())
    assert team.call(None, "mailman", "--stop", command=[newest]).code == 0


@unix_only
def test_a_running_mailman_mends_a_cache_that_was_deleted(team, cache):
    mailman = Running(team)
    shutil.rmtree(cache)
    team.drop("carol", "its id is a hash, for which the mailman loads a library")
    mailman.until("wake carol")


def test_a_cache_is_mended_under_a_running_mailman(team, cache):
    mailman = Running(team)
    next(cache.glob("*/bin/agentmail*")).unlink()
    assert works(team)
    team.drop("carol", "hi")
    mailman.until("wake carol")


def test_with_nowhere_to_unpack_it_says_so_in_one_line(team, cache):
    cache.touch()
    team.call(None, "--version").refused("nowhere to unpack", str(cache), "AGENTMAIL_CACHE")


@unix_only
def test_a_read_only_cache_is_used(team, cache):
    assert works(team)
    folders = [cache, *(path for path in cache.rglob("*") if path.is_dir())]
    for mode in (0o500, 0o700):
        for path in (*folders, cache / "lock"):
            path.chmod(mode)
        assert works(team, before=unprivileged())


@unix_only
@pytest.mark.parametrize("exposed", ["the cache", "the build", "the parent"])
def test_it_runs_nothing_from_a_folder_that_others_can_write(team, cache, exposed):
    assert works(team)
    {"the cache": cache, "the build": builds(cache)[0], "the parent": cache.parent}[exposed].chmod(0o777)
    team.call(None, "--version").refused("not this user's alone")


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="only root can give a folder away")
def test_it_runs_nothing_from_another_users_cache(team, cache):
    assert works(team)
    os.chown(cache, 12345, 12345)
    team.call(None, "--version").refused("not this user's alone")


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs root, whose group is private on Linux")
def test_a_group_may_write_above_the_cache_only_if_it_is_the_users_private_group(team, cache):
    cache.parent.chmod(0o770)
    assert works(team)
    os.chown(cache.parent, -1, 12345)
    team.call(None, "--version").refused("not this user's alone")


def mounted(script):
    """The start of a command that runs after these mounts, which are its own."""
    return [*namespace("-Urm"), "sh", "-ec", f'{script}; exec "$@"', "sh"]


@linux_only
def test_it_works_with_a_noexec_temporary_folder(team, program, monkeypatch):
    monkeypatch.delenv("AGENTMAIL_CACHE")
    (temporary := team.root / "tmp").mkdir()
    assert works(team, env={"TMPDIR": str(temporary)}, before=mounted('mount -t tmpfs -o noexec none "$TMPDIR"'))


@linux_only
@pytest.mark.parametrize("home", ["ro", "noexec", "size=20m"])
def test_where_home_will_not_do_as_in_a_sandbox_it_uses_the_temporary_folder(team, program, monkeypatch, home):
    monkeypatch.delenv("AGENTMAIL_CACHE")
    (temporary := team.root / "tmp").mkdir()
    sandbox = mounted(f'mount -t tmpfs -o {home},mode=700 none "$HOME"')
    assert works(team, env={"TMPDIR": str(temporary)}, before=sandbox)
    assert len(builds(temporary / "agentmail-cache-0")) == 1
    # What a sandboxed program could have changed is not what runs outside the sandbox.
    assert works(team, env={"TMPDIR": str(temporary)})
    assert builds(team.home / ".cache" / "agentmail")
