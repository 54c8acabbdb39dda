"""A live process keeps its name and its store, and a dead one loses them."""

import itertools
import os
import shutil
import signal
import sys

import pytest

from agentmail.clis import claude
from agentmail.identity import liveness, sessions
from agentmail.session.waiter import Waiter
from agentmail.store import entries, location, mailman_lock
from agentmail.system import lock, processes
from tests.support.clis import Cli
from tests.support.team import COMMAND, SHELL, eventually, linux_only, unix_only

pytestmark = [unix_only, pytest.mark.usefixtures("no_mailman_starts")]


def started(team, pane=None, cli="gemini", **options):
    agent = Cli(team, cli, pane, **options)
    agent.hook("start")
    return agent


def name_of(agent):
    return agent.run("name").out.strip()


def in_folder(agent, folder, *arguments, env=None):
    return agent.begin(["sh", "-c", 'cd "$0" && exec "$@"', str(folder), *COMMAND, *arguments], env=env)()


def test_cleanup_spares_a_session_and_a_blocked_reader(team, store):
    started(team, "bob")
    team.ok("worker", "status", "ready")
    team.start("worker", "receive", "--follow")
    eventually(lambda: liveness.has_reader(store, "worker"))
    team.ok("idle", "status", "ready")
    team.ok(None, "cleanup", "--stale-hours", "0")
    assert set(entries.load(store)) == {"bob", "worker"}


def test_names_come_back_unswapped_after_the_store_is_deleted(team):
    first, second = started(team), started(team)
    shutil.rmtree(team.store)
    assert "was deleted" in second.begin([*team.command, "hook", "gemini"], second.event("prompt"))().err
    assert [name_of(second), name_of(first)] == ["gemini-2", "gemini"]
    assert name_of(started(team)) == "gemini-3"


def test_a_waiter_outlasts_the_stores_deletion_and_its_projects_rename(team, store):
    agent = started(team, "bob", "claude")
    waiter = agent.wait()
    eventually(lambda: any(lock.is_held(str(each)) for each in team.store.glob("locks/waiter-*")))
    team.store.rename(team.root / "deleted")
    eventually(lambda: team.entry("bob"), "the session is put back")
    team.repo = team.repo.rename(team.root / "renamed")
    team.send("alice", "bob", "still there?")
    assert waiter().code == 2


@pytest.mark.parametrize("look", [1, 2], ids=["as it takes its lock", "later"])
def test_a_waiter_outlasts_a_deletion_in_the_middle_of_a_look(team, store, monkeypatch, look):
    started(team, "bob", "claude")
    waiter = Waiter(store, claude.ADAPTER, team.entry("bob")["session"]["token"], lambda *_: None)
    stands, looks = lock.Lock.stands, itertools.count(1)

    def stands_until_deleted(held):
        number = next(looks) if "waiter-" in os.path.basename(held.path) else 0
        if number == look:
            team.store.rename(team.root / "deleted")
        elif number == look + 1:
            team.send("alice", "bob", "still there?")
        return stands(held)

    monkeypatch.setattr(lock.Lock, "stands", stands_until_deleted)
    assert waiter.serve("claude", once=True)


def test_a_deletion_just_as_an_agent_starts_does_not_end_its_session(team, store, monkeypatch):
    started(team, "bob", "claude")
    token = team.entry("bob")["session"]["token"]
    with monkeypatch.context() as meanwhile:
        meanwhile.setattr(entries, "load", lambda *_, **__: {})
        meanwhile.setattr("agentmail.system.streams.let_go", lambda: None)
        team.ok(None, "hook", "claude", "companion", token, 0, "claude")
    assert liveness.is_live(store, entries.load(store)["bob"])


def test_a_blocked_reader_keeps_a_cli_from_its_name_and_shares_it_with_readers(team, store):
    readers = [team.start("billing", "receive", "--follow") for _ in range(2)]
    eventually(lambda: liveness.count_readers(store, "billing") == 2)
    agent = started(team, "billing")
    assert name_of(agent) == "billing-2"
    agent.run("name", "billing").refused("a reader")
    for reader in readers:
        reader.kill()
        reader.wait()
    assert agent.run("name", "billing").out == "billing\n"


@linux_only
def test_a_lock_tells_of_a_session_whose_pid_cannot_be_seen(team, store, monkeypatch):
    agent = started(team, "bob")
    entry = entries.load(store)["bob"]
    path = sessions.process_lock(store, sessions.of(store, entry).token).path
    eventually(lambda: lock.is_held(path), "its companion is in place")
    monkeypatch.setattr(processes, "space", lambda: "another container")
    store.clock.advance(7 * 86400)
    assert liveness.is_live(store, entry)
    holder = next(int(pid) for pid in os.listdir("/proc") if pid.isdigit() and holds(pid, path))
    os.kill(holder, signal.SIGKILL)  # as when a container is killed whole
    agent.quit()
    eventually(lambda: not liveness.is_live(store, entry))


def holds(pid, path):
    try:
        return any(os.readlink(each.path) == path for each in os.scandir(f"/proc/{pid}/fd"))
    except OSError:
        return False


@linux_only
def test_a_killed_cli_goes_offline_with_no_mailman(team):
    started(team, "bob").quit()
    eventually(lambda: team.entry("bob")["status"] == "offline")


def test_commands_in_a_nested_checkout_use_the_sessions_store_unless_it_has_its_own(team):
    agent = started(team, "bob")
    team.git("init", "-q", nested := team.repo / "library")
    team.send("alice", "bob", "rebase first")
    assert "rebase first" in in_folder(agent, nested, "receive").out
    assert not (nested / ".agentmail").exists()
    team.ok("carol", "receive", cwd=nested)
    assert in_folder(agent, nested, "recipients").out == "bob [you]\ncarol\n"


def test_hooks_keep_their_store_when_the_worktree_is_removed(team):
    team.git("init", "-q")
    team.git("commit", "-q", "--allow-empty", "-m", "Begin")
    team.git("worktree", "add", "-q", tree := team.root / "feature")
    agent = started(team, "bob", cwd=tree)
    team.git("worktree", "remove", "--force", tree)
    team.send("alice", "bob", "merged")
    assert "> merged" in agent.context("stop")


@pytest.mark.parametrize("pointer", ["{repo}/.jj/repo", "../../repo/.jj/repo"])
def test_jj_workspaces_share_a_store(team, pointer):
    (team.repo / ".jj" / "repo").mkdir(parents=True)
    (team.root / "second" / ".jj").mkdir(parents=True)
    (team.root / "second" / ".jj" / "repo").write_text(pointer.format(repo=team.repo))
    assert location.of_folder(str(team.root / "second")).root == str(team.store)


def test_a_command_under_another_name_or_store_records_no_pane_that_a_session_holds(team):
    team.windows("bob")
    agent = started(team, "bob")
    agent.run("status", "ready", env={"AGENTMAIL_NAME": "jobs"})
    assert "pane" not in team.entry("jobs")
    team.git("init", "-q", other := team.root / "other")
    assert in_folder(agent, other, "status", "ready", "--json").objects == [{"name": "bob", "status": "ready"}]
    assert '"pane"' not in (other / ".agentmail" / "recipients.jsonl").read_text()


def test_a_second_cli_of_one_variable_can_rename_itself(team):
    _, second = started(team, "bob"), started(team, "bob")
    assert second.run("name", "carol").out == "carol\n"
    assert name_of(second) == "carol"


def test_a_reply_follows_its_asker_through_renames_and_not_to_the_next_holder(team):
    team.join("lead")
    asker = started(team)
    early = asker.run("send", "lead", "which port?", "--json").objects[0]["id"]
    asker.run("name", "reviewer")
    asker.run("name", "tester")
    late = started(team).run("send", "lead", "which host?", "--json").objects[0]["id"]
    replies = [team.ok("lead", "reply", each, "ok", "--json").objects[0]["to"] for each in (early, late)]
    assert replies == ["tester", "gemini"]


def test_a_reply_follows_a_pane_that_takes_another_name(team):
    team.windows("alice", "bob")
    question = team.send("alice", "bob", "which port?")
    team.ok("alice", "name", "lead")
    team.ok("bob", "reply", question, "8080")
    assert team.drain("alice") == ["8080"]


@pytest.mark.parametrize("command", [["name"], ["name", "thief"]])
def test_a_pane_gives_no_name_to_a_process_on_another_terminal(team, command):
    team.windows("bob")
    controller, terminal = os.openpty()
    opens_it = ["sh", "-c", f'exec 9<>{os.ttyname(terminal)}; exec "$@"', "sh"]
    if sys.platform != "linux":
        pytest.skip("only on Linux does opening a terminal make it the controlling one")
    ran = team.call("bob", *command, before=opens_it, start_new_session=True)
    os.close(controller)
    os.close(terminal)
    ran.refused("only started from", code=2)


def test_a_dead_pane_holds_no_name(team):
    team.windows("alice", "bob")
    team.tmux("set-option", "-g", "remain-on-exit", "on")
    team.join("bob")
    os.kill(int(team.on_pane("bob", "display", "-p", "#{pane_pid}")), signal.SIGKILL)
    eventually(lambda: team.on_pane("bob", "display", "-p", "#{pane_dead}") == "1")
    team.window("bob", SHELL, label="again")
    assert team.ok("again", "name").out == "bob\n"


def test_a_missing_socket_is_no_ended_server(team):
    team.windows("bob")
    team.ok("bob", "status", "work")
    os.rename(socket := team.root / "main.socket", hidden := team.root / "hidden")
    team.ok(None, "cleanup")
    os.rename(hidden, socket)
    assert team.entry("bob")["status"] == "work"


def test_space_around_a_name_does_not_count_and_mail_stored_under_it_is_found(team):
    team.drop("bob%20", "stored by format 1")
    assert team.ok("alice", "send", "--create", "-r", " Bob\t", "padded", "--json").objects[0]["to"] == "Bob"
    assert team.drain("bob") == ["stored by format 1", "padded"]


def test_two_hooks_for_one_start_brief_once(team):
    agent = Cli(team, "claude", "bob")
    briefed = [bool(agent.context("start", source=source)) for source in ("startup", "startup", "compact")]
    assert briefed == [True, False, True]


@linux_only
def test_a_conversation_that_its_terminal_has_left_takes_no_mail_and_ends_nothing(team):
    team.windows("bob")
    Cli(team, "codex", "bob").begin(["true"])()
    daemon = Cli(team, "codex", "bob", "app-server", "--listen", "unix://")
    daemon.hook("start", session_id="old")
    daemon.hook("end", session_id="old")
    assert team.entry("bob")["status"] == "ready"
    daemon.hook("start", session_id="older")
    daemon.hook("start", session_id="new")
    team.send("alice", "bob", "for the visible one")
    assert daemon.hook("stop", session_id="older") == {}
    daemon.hook("end", session_id="older")
    assert "> for the visible one" in daemon.context("stop", session_id="new")


def test_a_start_time_stays_put_when_the_clock_is_corrected(monkeypatch):
    import psutil

    monkeypatch.setattr(processes, "HAS_PROC", False)
    before = processes.describe(os.getpid())
    booted = psutil.boot_time()
    monkeypatch.setattr(psutil._psplatform, "boot_time", lambda: booted + 30)
    assert processes.describe(os.getpid()) == before


def test_a_send_just_after_the_store_is_deleted_finds_a_running_agent(team):
    agent = started(team, "bob")
    team.store.rename(team.root / "gone")  # in one step, since a mailman may be starting in it
    team.ok("alice", "send", "bob", "hi")
    assert "> hi" in agent.context("stop")
    eventually(lambda: mailman_lock.is_taken(team.open_store()))  # or it would start after the test, and stay


def test_an_agent_cannot_take_another_name_in_another_repository(team):
    team.windows("bob")
    team.git("init", "-q", other := team.root / "other")
    in_folder(started(team, "bob"), other, "name", "bar").refused("rename it there")


@linux_only
def test_an_agent_in_a_linked_worktree_keeps_its_store_when_the_repository_is_renamed(team):
    team.git("init", "-q")
    team.git("commit", "-q", "--allow-empty", "-m", "Begin")
    team.git("worktree", "add", "-q", tree := team.root / "feature")
    agent = started(team, "bob", cwd=tree)
    agent.run("name")
    team.repo = team.repo.rename(team.root / "renamed")
    team.send("alice", "bob", "moved")
    eventually(lambda: "renamed" in "".join(each.read_text() for each in team.home.glob(".local/state/*/sessions/*")))
    assert "moved" in agent.run("receive").out
    assert not (tree / ".agentmail").exists()
