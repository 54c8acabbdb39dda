"""Mail that an agent fetches for itself is read only once its model has had all of it."""

import html
import json
import time

import pytest

from agentmail.clis.transcripts import Transcript
from agentmail.identity import caller
from agentmail.mail import display
from agentmail.mail.receiving import Reader
from agentmail.store import entries
from agentmail.system.clock import rfc3339
from agentmail.wake import receipt
from tests.support.clis import Cli
from tests.support.hooked import Hooked
from tests.support.team import unix_only
from tests.support.wire import Wire

pytestmark = [unix_only, pytest.mark.usefixtures("no_mailman_starts")]

BODY = 'the schema <b> has\nchanged à 中文, see "cart.py"\nlast line'


class Bob(Hooked):
    def __init__(self, team, clock, monkeypatch, cli):
        super().__init__(team, clock, monkeypatch, cli)
        self.path, self.clock = team.root / "transcript", clock
        self.hook("start", transcript_path=str(self.path), source="clear")
        self.event("prompt")

    def event(self, label, **fields):
        return self.context(label, transcript_path=str(self.path), **fields)

    def writes(self, record):
        self.clock.advance(1)
        with self.path.open("a") as file:
            print(json.dumps(record | {"timestamp": rfc3339(self.clock.time())}), file=file)

    def fetch(self):
        shown, own = [], caller.of_session(self.store, entries.load(self.store)["bob"])
        Reader(self.store, own, for_a_model=True).take(lambda each: shown.append(display.quoted(each)))
        return "".join(shown)


def result(text):
    return {"type": "user", "message": {"content": text}, "toolUseResult": "not for the model"}


ANSWER = {"type": "assistant", "message": {}}
CUTS = {
    "whole": lambda lines: lines,
    "head": lambda lines: lines[:-1],
    "tail": lambda lines: lines[2:],
    "middle": lambda lines: [*lines[:-2], "…", lines[-1]],
    "nothing": lambda lines: [],
}


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize("then", ["tool", "stop"])
def test_what_a_fetch_did_not_show_comes_once_more_by_hook(team, clock, monkeypatch, cut, then):
    bob = Bob(team, clock, monkeypatch, "claude")
    team.send("alice", "bob", BODY)
    bob.writes(ANSWER)
    shown = "\n".join(["output:", *CUTS[cut](bob.fetch().splitlines())])
    assert bob.event("tool") == ""
    assert team.unread("bob")
    assert bob.fetch() == ""
    bob.writes(result(shown))
    bob.writes(ANSWER)
    again = bob.event(then)
    assert ("> last line" in again) == (cut != "whole")
    bob.writes({"type": "attachment", "attachment": {"type": "hook_additional_context", "content": [again]}})
    bob.writes(ANSWER)
    assert bob.event("stop") == ""
    assert not team.unread("bob")


def test_the_output_of_a_command_that_codex_left_in_the_background_is_no_evidence(team, clock, monkeypatch):
    bob = Bob(team, clock, monkeypatch, "codex")
    team.send("alice", "bob", BODY)
    bob.writes({"type": "event_msg", "payload": {"type": "item_completed", "output": bob.fetch()}})
    bob.writes({"type": "response_item", "payload": {"role": "assistant"}})
    assert "> last line" in bob.event("stop")


@pytest.mark.parametrize("is_shown", [True, False])
def test_with_no_transcript_the_tools_result_is_the_evidence(team, clock, monkeypatch, is_shown):
    bob = Bob(team, clock, monkeypatch, "claude")
    team.send("alice", "bob", BODY)
    shown = bob.fetch()
    again = bob.event("tool", tool_response={"stdout": shown if is_shown else ""})
    assert ("> last line" in again) != is_shown
    assert team.unread("bob")
    assert bob.event("stop") == ""
    assert not team.unread("bob")


def test_mail_that_a_transcript_never_shows_does_not_come_for_ever(team, clock, monkeypatch):
    bob = Bob(team, clock, monkeypatch, "claude")
    team.send("alice", "bob", BODY)
    answers = []
    for _ in range(receipt.MOST_DOUBTS + 2):
        bob.writes(ANSWER)
        answers.append(bob.hook("stop", transcript_path=str(bob.path)))
    assert ["last line" in str(each) for each in answers] == [True] * (receipt.MOST_DOUBTS + 1) + [False]
    assert "counts as read anyway" in answers[-1]["systemMessage"]
    assert not team.unread("bob")


@pytest.mark.parametrize(
    ("words", "env", "stays"),
    [
        (["receive"], {}, True),
        (["receive", "--all", "--wait"], {}, True),
        (["receive", "--json"], {}, False),
        (["receive"], {"AGENTMAIL_NAME": "script"}, False),
    ],
)
def test_json_and_a_name_of_its_own_keep_the_rule_of_the_pipe(team, words, env, stays):
    agent, name = Cli(team, "claude", "bob"), env.get("AGENTMAIL_NAME", "bob")
    agent.hook("prompt")
    team.send("alice", name, "the schema")
    assert "the schema" in agent.run(*words, env=env).out
    assert bool(team.unread(name)) == stays
    assert "the schema" not in agent.run("receive", "--peek", env=env).out


def test_a_fetch_whose_output_fails_leaves_the_mail_for_the_next(team):
    agent = Cli(team, "claude", "bob")
    agent.hook("prompt")
    team.send("alice", "bob", "the schema")
    assert agent.begin(["sh", "-c", '"$@" >&-', "sh", *team.command, "receive"])().code == 1
    assert "the schema" in agent.run("receive").out


def test_fetched_mail_follows_a_new_name_and_is_still_owed(team):
    agent = Cli(team, "claude", "bob")
    agent.hook("prompt")
    team.send("alice", "bob", "the schema")
    agent.run("receive")
    agent.run("name", "robert")
    assert "No unread" in agent.run("receive").out
    assert "> the schema" in agent.context("stop")


def test_the_mcp_tool_hands_over_in_the_same_way(team, clock, monkeypatch):
    monkeypatch.setattr(Transcript, "lags_by", 0)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "one")
    bob = Hooked(team, None, monkeypatch, "claude")
    bob.hook("prompt")
    team.send("alice", "bob", "the schema")
    client = Wire(team, "bob", env={"CLAUDECODE": "1"})
    assert client.call("receive")["message"] == "the schema"
    team.finish(client.server)  # it lets go of the message a moment after it has answered
    assert "> the schema" in bob.context("stop")


def test_codex_at_its_usage_limit_shows_as_failed_and_its_mail_can_be_recalled(team, clock, monkeypatch):
    team.join("lead")
    bob = Bob(team, clock, monkeypatch, "codex")
    sent = team.send("lead", "bob", "plum-1")
    assert "plum-1" in bob.event("stop")
    records = [
        {"type": "task_started"},
        {"type": "token_count", "rate_limits": {"primary": {"used_percent": 100, "resets_at": 1800000000}}},
        {"type": "task_complete", "error": {"codex_error_info": "usage_limit_exceeded"}},
    ]
    lines = (json.dumps({"type": "event_msg", "payload": each}, separators=(",", ":")) for each in records)
    bob.path.write_text("\n".join(lines))
    clock.advance(max(0, time.time() - clock.time()))
    bob.accompany(clock, seconds=12)
    assert (bob.row()["state"], bob.row()["detail"]) == ("failed", "its usage limit (until 2027-01-15 08:00 UTC)")
    assert "bob is at its usage limit, and is woken when that is reset" in team.ok("lead", "send", "bob", "plum-2").err
    team.ok("lead", "recall", sent)


LONG = "\n".join(f"line {number} of the report" for number in range(100))
ODD = 'it\'s "C:\\new\\x41" &lt; <b>\t👩\u200d💻\xa0ends with \\\nnext'


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        ("👎", ""),
        ("?!", ""),
        ("the check:\n❌", "the check:"),
        ("it is 15 %", "it is 15"),
        ("done}", "done"),
        (LONG, LONG.replace("line 38 of the report\n", "")),
    ],
)
def test_any_part_that_a_filter_takes_out_is_missed(body, shown):
    proof = receipt.proof("aBcD1234", body)
    assert receipt.shows(str({"content": f"ID: aBcD1234\n\n{body}"}), proof)
    assert not receipt.shows(str({"content": f"ID: aBcD1234\n\n{shown}"}), proof)


@pytest.mark.parametrize(
    "written",
    [
        str,
        lambda text: str({"content": text}),
        lambda text: str({"content": json.dumps(text, ensure_ascii=False).replace("<", "\\u003c")}),
        html.escape,
        lambda text: text.replace("ends", "en\r\nds").expandtabs(),
    ],
)
def test_a_proof_outlasts_escaping_and_wrapping(written):
    body = ODD if written is not html.escape else "a <b> &lt; c & d"
    assert receipt.shows(written(f"aBcD1234\n{body}"), receipt.proof("aBcD1234", body))


@pytest.mark.parametrize("is_sent_again", [False, True])
def test_an_answer_to_a_wake_that_qwen_sends_again_is_none_to_a_stop_hooks_mail(
    team, clock, monkeypatch, is_sent_again
):
    bob = Bob(team, clock, monkeypatch, "qwen")
    team.send("alice", "bob", BODY)
    bob.writes(ANSWER)
    assert "> last line" in bob.event("stop")
    if is_sent_again:
        bob.writes(result("earlier mail") | {"subtype": "notification", "systemPayload": "(agentmail)"})
    bob.writes(ANSWER)
    assert ("> last line" in bob.event("stop")) == is_sent_again
