"""Whatever they are given, our parsers give a value or one of our errors."""

import io
import json
import math

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentmail import durations, text
from agentmail.cli import arguments, batch
from agentmail.errors import AgentmailError
from agentmail.mail import display
from agentmail.mail.roster import Target
from agentmail.mail.sending import Draft
from agentmail.store import entries, go_import, message
from agentmail.terminals.base import Screen
from agentmail.wake import screen

one_store = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
TIMES = ["2026-01-02T03:04:05Z", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59-23:00", "2026-01-02"]
letters = st.text(st.characters() | st.sampled_from("\x1b\x9b\r\n\0\ud800"), max_size=8)
scalars = (
    st.none() | st.booleans() | st.integers() | st.floats() | letters | st.sampled_from([*TIMES, "AAAAAAAA", "ready"])
)
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(letters, inner, max_size=2), max_leaves=4
)


def objects(always, sometimes):
    """JSON with the right keys and any values."""
    shape = st.fixed_dictionaries(
        dict.fromkeys(always.split(), values), optional=dict.fromkeys(sometimes.split(), values)
    )
    return shape.map(lambda fields: json.dumps(fields).encode())


@st.composite
def damaged(draw, source):
    data = draw(source)
    start = draw(st.integers(0, len(data)))
    cut = data[:start] + draw(st.binary(max_size=3)) + data[start + draw(st.integers(0, 5)) :]
    return draw(st.sampled_from([data, data, cut, data[:start], b"\xff\xfe" + data]))


def files_of(source):
    return st.lists(damaged(source), max_size=4).map(b"\n".join)


envelopes = objects("payload", "id from to timestamp reply_to thread urgent expires_at hops replaces awaits_reply")
entry_lines = objects("", "recipient status updated_at notified_at last_read_at armed pane session")
bobs_entry = objects("status", "updated_at notified_at last_read_at pane session").map(
    lambda data: b'{"recipient":"bob",' + data[1:]
)
go_lines = objects("message", "id from to read_flag created_at")


def runs_cleanly(team, who, *argv, stdin=b""):
    ran = team.run(who, *argv, stdin=stdin)
    assert ran.code == 0, ran
    assert "\x1b" not in ran.out + ran.err, ran
    return ran


@given(damaged(envelopes))
def test_an_envelope_parses_to_something_that_can_be_stored_and_shown_again(data):
    try:
        envelope = message.parse(data, "bob", "1-1.json")
    except AgentmailError:
        return
    assert message.parse(message.dump(envelope), "bob", "1-1.json") == json.loads(text.json_line(envelope))
    assert "\x1b" not in display.quoted(envelope)


@given(st.text(min_size=1).filter(str.strip), st.booleans())
def test_a_sound_envelope_is_never_refused(payload, urgent):
    envelope = message.compose("alice", "bob", payload, 1e9) | ({"urgent": True} if urgent else {})
    assert message.parse(message.dump(envelope), "bob", f"1-1-1-{envelope['id']}.json") == envelope


@one_store
@given(envelopes)
def test_every_command_takes_any_envelope(team, store, data):
    team.drop("bob", "x").write_bytes(data)
    for argv in (["log", "-n", 2], ["top"], ["resume"], ["receive", "--all"], ["log", "-n", 1]):
        runs_cleanly(team, "bob", *argv)
    for logged in runs_cleanly(team, "bob", "log", "--json").objects:
        runs_cleanly(team, "bob", "show", logged["id"])
    runs_cleanly(team, "bob", "cleanup", "--delivered-hours", 0)


@given(files_of(entry_lines))
def test_a_good_entry_survives_any_lines_around_it(data):
    known = entries.parse(b"\n" + data + b'\n{"recipient": "keeper", "status": "work"}\n' + data).entries
    assert known["keeper"].status == "work"


@one_store
@given(files_of(entry_lines | bobs_entry))
def test_every_command_takes_any_entries(team, store, data):
    (team.store / entries.FILE).write_bytes(data)
    for argv in (["recipients"], ["top"], ["cleanup", "--dry-run"], ["receive"], ["status", "ready"]):
        runs_cleanly(team, "bob", *argv)


@given(files_of(go_lines))
def test_a_good_go_line_survives_any_lines_before_it(data):
    records = list(go_import._records(io.BytesIO(b"\n" + data + b'\n{"id":"AAAAAAAA","message":"keep"}\n')))
    assert records[-1] == {"id": "AAAAAAAA", "message": "keep"}


@one_store
@given(files_of(go_lines))
def test_any_go_file_is_imported_or_reported_and_kept(team, store, data):
    (old := team.store / "mailboxes" / "bob.jsonl").write_bytes(data)
    runs_cleanly(team, "bob", "receive", "--all")
    assert old.read_bytes() == b""
    assert team.unread("bob") == []
    assert not data or data in [copy.read_bytes() for copy in (team.store / "imported" / "bob").iterdir()]


@given(damaged(objects("to payload", "urgent expires key replaces reply_to create")))
def test_a_batch_line_is_a_draft_or_refused(data):
    try:
        draft = batch.parse(data.decode("utf-8", "surrogateescape"), Draft([], None))
    except AgentmailError:
        return
    assert draft.to or draft.reply_to


@given(st.text("abc", min_size=1), st.text() | st.integers(-(2**53), 2**53), st.booleans(), st.integers(1, 10**6))
def test_a_sound_batch_line_is_never_refused(to, payload, urgent, expires):
    line = json.dumps({"to": to, "payload": payload, "urgent": urgent, "expires": expires})
    assert batch.parse(line, Draft([], None)) == Draft([Target(to)], payload, urgent=urgent, expires=expires)


@given(st.text("0123456789.smhde-+ ٣", max_size=12))
def test_a_duration_is_finite_or_refused(written):
    try:
        seconds = durations.seconds(written, "x")
    except AgentmailError:
        return
    assert 0 <= seconds < math.inf


@given(st.integers(0, 30_000), st.sampled_from([("", 1), ("s", 1), (" M", 60), ("h", 3600), ("d", 86400)]))
def test_a_sound_duration_is_never_refused(number, unit):
    assert durations.seconds(f"{number}{unit[0]}", "x") == number * unit[1]


@given(st.lists(st.sampled_from(["-m", "-r", "--", "-", "--json", "a b", "-x y", ""]) | letters, max_size=5))
def test_arguments_are_rearranged_and_never_lost(words):
    kept = arguments.normalise(["send", "bob", *words])
    assert kept[-1] in ("-m", "-r") or {word for word in words if word != "--"} <= set(kept)


pieces = [
    *"❯›> ─│?\u00a0",
    "────────",
    "\x1b[2m",
    "\x1b[7m",
    "\x1b[0m",
    "\x1b[38;5;",
    "esc to interrupt",
    screen.WAKE_LINE,
]
rows = st.lists(st.sampled_from(pieces) | letters, max_size=5).map("".join)


@settings(max_examples=400)
@given(
    st.lists(rows, max_size=6),
    st.integers(0, 90),
    st.integers(0, 7),
    st.booleans(),
    st.sampled_from(["claude", "node", "codex", "gemini", "python", "bash"]),
    st.sampled_from(["", "✳ Claude Code", "◇  Ready", "⠋ x"]),
)
def test_any_screen_gets_a_verdict_and_one_in_copy_mode_gets_no_key(rows, x, y, in_mode, command, title):
    reading = screen.read(Screen(rows, x, y, True, 80, in_mode, False, command, title))
    assert reading.verdict is not screen.Verdict.HOLD or reading.reason
    assert not in_mode or reading.verdict in (screen.Verdict.HOLD, screen.Verdict.NOTICE)


EVENTS = [
    "SessionStart",
    "UserPromptSubmit",
    "BeforeAgent",
    "PostToolUse",
    "Stop",
    "AfterAgent",
    "Interrupt",
    "SessionEnd",
]
hook_events = st.fixed_dictionaries(
    {"session_id": st.just("one") | values, "hook_event_name": st.sampled_from(EVENTS) | values},
    optional=dict.fromkeys(["cwd", "prompt", "source", "reason", "transcript_path"], values),
).map(lambda fields: json.dumps(fields).encode())


@settings(one_store, max_examples=120)
@given(st.sampled_from(["claude", "gemini"]), damaged(hook_events))
def test_no_hook_input_blocks_an_agent_or_loses_its_mail(team, store, cli, data):
    sent = team.send("alice", "bob", "hi")
    with store.lock("mailman"):  # so that none is started
        ran = team.run("bob", "hook", cli, stdin=data)
    assert ran.code in (0, 1), ran
    assert "a fault in agentmail" not in ran.err, ran
    assert len(ran.objects) <= 1, ran
    assert any(sent in path.name for path in team.unread("bob"))  # one event cannot both hand mail over and confirm it
    for path in team.unread("bob"):
        path.unlink()
