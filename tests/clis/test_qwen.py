"""What is particular to Qwen Code: its idle notice, and a wake that carries the mail through a socket."""

import json
import socket
import threading
import time

import pytest

from agentmail import clis
from agentmail.clis.events import Moment, Reply
from agentmail.clis.qwen import ADAPTER
from agentmail.identity import evidence
from agentmail.session.waiter import Waiter
from agentmail.system import processes
from agentmail.system.clock import rfc3339
from agentmail.system.processes import Process
from tests.support.clis import recorded
from tests.support.hooked import Hooked
from tests.support.team import eventually, unix_only

pytestmark = [unix_only, pytest.mark.usefixtures("no_mailman_starts")]

PROMPT = {"type": "user"}
WAKE = {"type": "user", "subtype": "notification", "systemPayload": {"displayText": "Message (agentmail): hi"}}
ANSWER = {"type": "assistant", "message": {"parts": [{"text": "Done."}]}}
CALL = {"type": "assistant", "message": {"parts": [{"functionCall": {"name": "edit"}}]}}
ERROR = {"type": "system", "systemPayload": {"uiEvent": {"event.name": "qwen-code.api_error"}}}
COMMAND = {"type": "system", "subtype": "slash_command"}


def after(team, *records, age=0.0):
    """The fields of an event that comes now, after these records."""
    path, now = team.root / "transcript", time.time()
    with path.open("a") as file:
        file.write(
            "half a li\n" + "".join(json.dumps(each | {"timestamp": rfc3339(now - age)}) + "\n" for each in records)
        )
    return {"transcript_path": str(path), "timestamp": rfc3339(now)}


@pytest.fixture
def bob(team, monkeypatch):
    team.join("lead")
    monkeypatch.setenv("QWEN_CODE_MESSAGING_SOCKET", str(team.root / "inbox"))
    monkeypatch.setenv("QWEN_CODE_MESSAGING_TOKEN", "secret")
    return Hooked(team, None, monkeypatch, "qwen", arguments=[])


@pytest.fixture
def waiter(team, bob):
    waiter = Waiter(bob.store, ADAPTER, team.entry("bob")["session"]["token"], ADAPTER.waker.wake)
    thread = threading.Thread(target=waiter.serve, args=[""])
    yield thread
    (team.store / "config.toml").write_text('wake = "off"')
    team.send("lead", "bob", "the end")
    thread.join()


@pytest.mark.parametrize(
    ("records", "is_an_esc"),
    [
        ([PROMPT], True),
        ([PROMPT, CALL], True),
        ([PROMPT, CALL, {"type": "tool_result"}], True),
        ([PROMPT, ANSWER], True),
        ([PROMPT, ERROR], False),
        ([PROMPT, COMMAND], False),
        ([WAKE], False),
        ([], False),
    ],
)
def test_only_an_idle_notice_that_may_come_of_an_esc_is_an_interrupt(team, records, is_an_esc):
    assert bool(ADAPTER.parse(recorded("qwen", "idle", **after(team, *records)))) == is_an_esc


def test_a_failed_wake_is_left_to_its_own_retry_and_any_other_failure_is_one(team):
    assert ADAPTER.parse(recorded("qwen", "failed_stop", **after(team, WAKE, ERROR))) is None
    assert ADAPTER.parse(recorded("qwen", "failed_stop", **after(team, PROMPT, ERROR))).failed == "invalid_request"


def test_a_tools_result_is_no_prompt_and_a_turn_is_continued_only_once():
    assert ADAPTER.parse(recorded("qwen", "tool_result_prompt")) is None
    assert not ADAPTER.parse(recorded("qwen", "continued_stop")).is_heard


def test_the_model_is_told_that_brackets_were_escaped():
    assert "&lt;" in str(ADAPTER.render(ADAPTER.parse(recorded("qwen", "prompt")), Reply("a < b")))
    assert ADAPTER.render(ADAPTER.parse(recorded("qwen", "stop")), Reply("a < b"))["reason"] == "a < b"


def test_the_wake_carries_the_mail_which_is_read_once_the_model_has_answered(team, bob, waiter):
    bob.hook("prompt")
    bob.hook("stop")
    with socket.socket(socket.AF_UNIX) as inbox:
        inbox.bind(str(team.root / "inbox"))
        inbox.listen()
        team.send("lead", "bob", "plum-1")
        waiter.start()
        with inbox.accept()[0] as connection, connection.makefile() as lines:
            greeting, frame = map(json.loads, lines)
    assert greeting["token"] == "secret"
    assert frame["toSessionId"] == "one"
    assert "plum-1" in frame["message"]["content"]
    bob.hook("idle", **after(team, PROMPT))  # the last turn's, whose answer is not on the disk yet
    assert team.entry("bob")["status"] == "work"
    bob.hook("tool", **after(team, CALL, age=60))
    assert team.unread("bob")
    bob.hook("tool", **after(team, WAKE | {"message": frame["message"]}, CALL, age=-1))
    assert not team.unread("bob")


def test_mail_that_the_socket_did_not_take_is_left_for_a_typed_wake(team, bob, waiter):
    team.send("lead", "bob", "plum-1")
    waiter.start()
    eventually(lambda: team.entry("bob")["session"].get("paused"))
    assert team.entry("bob")["status"] == "ready"
    assert team.drain("bob") == ["plum-1"]


@pytest.mark.parametrize(("records", "age", "unread"), [([ANSWER], -1, 0), ([ANSWER], 60, 1), ([WAKE, ANSWER], -1, 1)])
def test_a_stop_after_a_continuation_that_was_never_answered_reads_no_mail(
    team, bob, monkeypatch, records, age, unread
):
    monkeypatch.setattr(ADAPTER.transcript, "lags_by", 0)
    team.send("lead", "bob", "plum-1")
    assert "plum-1" in bob.context("stop", **after(team, ANSWER, age=60))
    bob.hook("continued_stop", **after(team, *records, age=age))
    assert len(team.unread("bob")) == unread


def test_an_esc_ends_a_turn_that_a_person_began_just_after_the_last(team, bob):
    bob.hook("stop")
    bob.hook("prompt")
    assert ADAPTER.parse(recorded("qwen", "idle", **after(team, PROMPT))).moment is Moment.INTERRUPT
    bob.hook("idle", **after(team, PROMPT))
    assert team.entry("bob")["status"] == "ready"


def test_it_needs_keys_if_the_user_keeps_messages_out(team, bob):
    assert ADAPTER.waker.works(["qwen"], True)
    (team.home / ".qwen").mkdir()
    (team.home / ".qwen" / "settings.json").write_text('{"agents": {\n// "crossSessionInbound": "hold"\n}}')
    assert ADAPTER.waker.works(["qwen"], True)
    (team.home / ".qwen" / "settings.json").write_text('{"a": "http://b", "agents": {"crossSessionInbound": "hold"}}')
    assert not ADAPTER.waker.works(["qwen"], True)


def test_its_three_processes_are_one_cli(monkeypatch):
    program = ["node", "--expose-gc", "/lib/@qwen-code/qwen-code/cli.js"]
    monkeypatch.setattr(processes, "arguments", lambda pid: ["node", "/bin/qwen"] if pid == 10 else program)
    line = [Process(pid=pid, parent=pid - 1, started=0, name="node") for pid in (12, 11, 10)]
    assert clis.name_of(program) == "qwen"
    assert [each.process.pid for each in evidence.clis_among(line)] == [12]


def test_an_error_is_found_on_its_screen_until_something_follows():
    error, box = "  ✕ [API Error: 429 Slow down.] (Press Ctrl+Y to retry)", ["───", "> ", "───"]
    assert ADAPTER.find_failure([error, *box]) == "an API error (429)"
    assert ADAPTER.find_failure([error, "  ◆ Done.", *box]) == ""
