"""Wakes without keys come first, typing is the fallback, and one message never causes both."""

import json
import os
import time
from itertools import pairwise

import pytest

from agentmail import clis
from agentmail.clis import claude
from agentmail.errors import AgentmailError
from agentmail.identity import sessions
from agentmail.session.waiter import Waiter
from agentmail.store import entries
from agentmail.store.settings import Settings
from agentmail.team import wakes
from agentmail.wake import WAKE_LINE
from tests.support.clis import Cli, program
from tests.support.hooked import Hooked
from tests.support.team import eventually, linux_only, unix_only

pytestmark = unix_only


def waited_on(store):
    eventually(
        lambda: wakes.facts(store, entries.load(store).get("bob"), Settings()).has_waiter, "a waiter is in place"
    )


def idle(team, mailman, name):
    team.agent("bob")
    mailman.open()
    cli = Cli(team, name, "bob")
    if name == "codex":
        cli.begin(["true"])()
        cli = Cli(team, name, "bob", "app-server", "--listen", "unix://")
    cli.hook("start")
    return cli


def catch_up(mailman):
    """Hooks stamp their work with the real time."""
    mailman.clock.advance(max(0, time.time() - mailman.clock.time()))


def queued(team):
    return (
        [json.loads(line) for line in path.read_text().splitlines()] if (path := team.home / "queued").exists() else []
    )


def test_claudes_waiter_wakes_it_and_the_mailman_types_only_if_no_prompt_follows(team, mailman, store):
    cli = idle(team, mailman, "claude")
    waiter = cli.wait()
    waited_on(store)
    assert cli.wait()() == (0, "", "")  # there is only ever one
    team.send("alice", "bob", "secret")
    assert waiter() == (2, "", WAKE_LINE + "\n")
    assert team.unread("bob")
    catch_up(mailman)
    mailman.pass_time(10)
    assert team.wakes("bob") == 0
    mailman.pass_time(15)
    assert team.wakes("bob") == 1


def test_a_sender_is_not_told_to_start_a_mailman_for_an_agent_that_has_a_waiter(team, mailman, store):
    waiter = idle(team, mailman, "claude").wait()
    waited_on(store)
    mailman.close()
    team.join("carol")
    with store.lock("recipients"):  # so that the waiter cannot ring, and leave, before the sender has looked
        assert "no mailman runs to wake carol (" in team.ok("alice", "send", "bob,carol", "hi").err
    assert waiter().code == 2


def test_a_waiter_that_is_stopped_is_passed_over_after_20_seconds(team, mailman, store):
    idle(team, mailman, "claude")
    with sessions.waiter_lock(store, team.entry("bob")["session"]["token"]):
        team.send("alice", "bob", "hi")
        catch_up(mailman)
        mailman.pass_time(18)
        assert team.wakes("bob") == 0
        mailman.pass_time(5)
        assert team.wakes("bob") == 1


def test_with_no_waiter_the_mailman_types(team, mailman):
    idle(team, mailman, "claude")
    team.send("alice", "bob", "hi")
    catch_up(mailman)
    mailman.pass_time(5)
    assert team.wakes("bob") == 1


def test_a_waiter_passes_over_looped_mail_and_ends_with_its_cli(team, mailman, store):
    cli = idle(team, mailman, "claude")
    team.drop("bob", "thanks again", hops=101)
    waiter = cli.wait()
    waited_on(store)
    cli.hook("end", reason="prompt_input_exit")
    assert waiter() == (0, "", "")
    assert "notified_at" not in team.entry("bob")


@pytest.mark.parametrize("env", [{"CLAUDE_CODE_ENTRYPOINT": "sdk-ts"}, {"AGENTMAIL_WAKE": "type"}])
def test_no_waiter_stays_where_it_would_block_or_is_not_wanted(team, no_mailman_starts, env):
    cli = Cli(team, "claude", "bob", env=env)
    cli.hook("start")
    assert cli.wait()() == (0, "", "")


@pytest.mark.parametrize(
    ("last", "pane", "after"), [("[Request interrupted by user]", "%1", 5), ("go", "", 60), ("go", "%1", None)]
)
def test_an_esc_shows_in_claudes_transcript_or_with_no_pane_as_silence(tmp_path, last, pane, after):
    turn = {"type": "user", "message": {"content": [{"type": "text", "text": last}]}}
    (path := tmp_path / "transcript").write_text(json.dumps(turn, separators=(",", ":")) + '\n{"type":"other"}\n')
    written = os.stat(path).st_mtime
    ending = claude.ADAPTER.transcript.ending
    waits = (1, 5, 59, 60, 9999)
    seen = [wait for wait in waits if ending(str(path), written + wait, has_pane=bool(pane)) == ""]
    assert next(iter(seen), None) == after


@linux_only
def test_codex_is_woken_through_its_queue_and_typed_to_after_an_esc(team, mailman, store):
    cli = idle(team, mailman, "codex")
    cli.hook("stop")
    waited_on(store)
    team.send("alice", "bob", "one")
    assert eventually(lambda: queued(team)) == [[f"--thread={cli.session}", f"--message={WAKE_LINE}"]]
    assert "> one" in cli.context("prompt", prompt=WAKE_LINE)
    cli.hook("interrupt")
    team.send("alice", "bob", "two")
    catch_up(mailman)
    mailman.pass_time(7)
    assert team.wakes("bob") == len(queued(team)) == 1


@linux_only
def test_if_the_queue_fails_the_log_says_so_and_the_mailman_types(team, mailman, store):
    (team.home / "queue-fails").touch()
    idle(team, mailman, "codex").hook("stop")
    waited_on(store)
    team.send("alice", "bob", "hi")
    eventually(lambda: team.entry("bob")["session"].get("paused"))
    mailman.pass_time(2)
    assert team.wakes("bob") == 1
    assert "no such thread" in (team.store / "mailman.log").read_text()


def test_a_codex_whose_screen_is_not_known_is_woken_through_its_queue(team, mailman, monkeypatch):
    team.agent("bob", program="codex")
    mailman.open()
    cli = Cli(team, "codex", "bob", "--no-daemon")
    monkeypatch.setenv("PATH", f"{team.root / 'bin'}:{os.environ['PATH']}")
    cli.hook("start")
    team.send("alice", "bob", "hi")
    catch_up(mailman)
    mailman.pass_time(5)
    assert queued(team) == [[f"--thread={cli.session}", f"--message={WAKE_LINE}"]]
    assert team.journal("bob", "keys") == []


def test_nothing_is_typed_where_a_cli_has_ended_until_another_speaks_up(team, mailman):
    idle(team, mailman, "gemini").quit()
    team.send("alice", "bob", "hi")
    mailman.pass_time(10)
    assert team.journal("bob", "keys") == []
    assert mailman.said("its CLI has ended") == 1
    team.ok("bob", "name")
    mailman.pass_time(2)
    assert team.wakes("bob") == 1


def test_an_agent_at_work_counts_as_ready_after_a_plainly_idle_minute(team, mailman):
    team.agent("bob")
    team.ok("bob", "status", "work")
    team.send("alice", "bob", "hi")
    mailman.open()
    mailman.pass_time(50)
    team.toggle_dialog("bob")
    mailman.pass_time(5)
    team.toggle_dialog("bob")
    mailman.pass_time(60)
    assert team.wakes("bob") == 0
    mailman.pass_time(7)
    assert team.wakes("bob") == 1
    assert mailman.said("counts as ready") == 1


def test_a_blank_row_is_not_plainly_idle(team, mailman):
    team.windows("bob")
    team.ok("bob", "status", "work")
    team.send("alice", "bob", "hi")
    mailman.open()
    mailman.pass_time(90)
    assert WAKE_LINE not in team.screen("bob")
    assert mailman.said("its status is work") == 1


def test_a_typed_wake_that_no_hook_follows_goes_again_at_growing_intervals(team, mailman):
    idle(team, mailman, "gemini")
    team.send("alice", "bob", "hi")
    catch_up(mailman)
    counts = []
    for seconds in (15, 10, 50, 10):
        mailman.pass_time(seconds)
        counts.append(team.wakes("bob"))
    assert counts == [1, 2, 2, 3]


def test_codex_with_no_daemon_is_typed_to_at_once(team, mailman):
    team.agent("bob")
    mailman.open()
    Cli(team, "codex", "bob", "--no-daemon").hook("stop")
    team.send("alice", "bob", "hi")
    mailman.pass_time(1)
    assert team.wakes("bob") == 1


def test_codex_with_no_daemon_is_woken_again_soon_after_an_api_error_and_senders_are_told(team, mailman, tmp_path):
    team.agent("bob")
    mailman.open()
    cli = Cli(team, "codex", "bob", "--no-daemon")
    (transcript := tmp_path / "rollout").write_text('{"type":"task_started"}\n{"type":"task_complete"}\n')
    team.send("alice", "bob", "hi")
    for _ in range(2):
        assert "> hi" in cli.context("prompt", prompt=WAKE_LINE, transcript_path=str(transcript))
    assert "did not reach its model" in team.ok("alice", "send", "bob", "more").err
    catch_up(mailman)
    woken = team.wakes("bob")
    mailman.pass_time(12)
    assert mailman.said("has ended its turn with no hook") == 1
    assert team.wakes("bob") == woken + 1


@pytest.mark.parametrize(("error", "named"), [("unknown", "400"), ("rate_limit", "rate_limit")])
def test_an_api_error_that_claude_has_no_word_for_is_named_by_its_status(error, named):
    fields = {"session_id": "1", "hook_event_name": "StopFailure", "last_assistant_message": "API Error: 400 No."}
    assert claude.ADAPTER.parse(fields | {"error": error}).failed == named


def test_claude_at_a_dialog_outside_tmux_does_not_count_as_interrupted(tmp_path):
    turn = {"type": "assistant", "message": {"content": [{"type": "tool_use"}]}}
    (path := tmp_path / "transcript").write_text(json.dumps(turn, separators=(",", ":")))
    assert claude.ADAPTER.transcript.ending(str(path), time.time() + 9999, has_pane=False) is None


def test_expired_mail_is_settled_for_an_agent_that_never_reads(team, mailman):
    idle(team, mailman, "claude")
    for number in range(20):
        team.drop("bob", "stale", 1_700_000_000_000 + number, expires_at="2020-01-01T00:00:00Z")
    mailman.pass_time(2)
    assert team.unread("bob") == []


def test_a_sender_is_told_of_an_agent_that_cannot_be_woken_outside_tmux(team, no_mailman_starts):
    Cli(team, "gemini", "bob").hook("start")
    assert "bob cannot be woken: it runs outside tmux" in team.ok("alice", "send", "bob", "hi").err


def test_with_no_pane_a_failed_wake_is_tried_again_at_growing_intervals(team, clock, monkeypatch, no_mailman_starts):
    bob = Hooked(team, clock, monkeypatch, "pi", arguments=())
    team.send("alice", "bob", "hi")
    tries = []

    def wake(*_):
        tries.append(round(clock.monotonic()))
        if len(tries) == 3:
            bob.process.kill()
            bob.process.wait()
        raise AgentmailError("it is still starting")

    monkeypatch.setattr(clock, "wait", lambda _, seconds: clock.advance(seconds))
    Waiter(bob.store, clis.named("pi"), team.entry("bob")["session"]["token"], wake).serve("")
    assert [later - earlier for earlier, later in pairwise(tries)] == [5, 15]


@pytest.mark.parametrize(("cli", "seconds"), [("codex", 1), ("pi", 0)])
def test_no_wake_goes_between_the_start_hook_of_codex_and_the_prompt_that_comes_with_it(
    team, clock, monkeypatch, no_mailman_starts, cli, seconds
):
    bob = Hooked(team, clock, monkeypatch, cli, arguments=())
    bob.hook("start", source="clear")
    team.send("alice", "bob", "hi")
    began = clock.monotonic()
    waiter = Waiter(bob.store, clis.named(cli), team.entry("bob")["session"]["token"], lambda *_: None)
    assert waiter.serve("", once=True)
    assert round(clock.monotonic() - began) == seconds


def test_an_esc_delays_the_next_wake(team, clock, monkeypatch, no_mailman_starts):
    bob = Hooked(team, clock, monkeypatch, "codex")
    team.send("alice", "bob", "hi")
    assert "> hi" in bob.context("prompt", prompt=WAKE_LINE)
    bob.hook("interrupt")
    assert team.entry("bob")["turn"]["retry_at"] == clock.time() + 5


@linux_only
def test_codex_outside_any_pane_is_still_woken_when_its_companion_has_died(team, mailman, monkeypatch):
    mailman.open()
    bob = Hooked(team, None, monkeypatch, "codex", arguments=["app-server"])
    program(team, "codex")
    monkeypatch.setenv("PATH", f"{team.root / 'bin'}:{os.environ['PATH']}")
    bob.hook("stop")
    team.send("alice", "bob", "hi")
    catch_up(mailman)
    mailman.pass_time(6)
    assert queued(team) == [["--thread=one", f"--message={WAKE_LINE}"]]
