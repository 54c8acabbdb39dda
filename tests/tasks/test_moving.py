"""Giving a task to another agent."""

import json

import pytest

from agentmail.clis.events import Limits
from tests.support.hooked import Hooked


@pytest.mark.parametrize("who", ["lead", "bob", "@user"])
def test_the_id_and_the_thread_stay_and_the_old_holder_is_stopped(team, task, standing, who):
    team.drain("bob")
    team.ok("bob", "reply", task, "the grammar is ambiguous")
    team.drain("lead")
    assert team.ok(who, "assign", task, "carol").out == f"Task #{task} is now with carol\n"
    assert (standing(task)["to"], standing(task)["state"]) == ("carol", "unread")
    shown = team.ok("carol", "receive").out
    assert all(each in shown for each in (f"ID: {task}", "From: lead", "Moved-From: bob", "the grammar is ambiguous"))
    assert ["Stop work" in each for each in team.drain("bob")] == [True] * (who != "bob")
    assert ["to carol" in each for each in team.drain("lead")] == [True] * (who != "lead")
    team.run("bob", "done", task).refused("moved to carol")
    team.ok("lead", "reply", task, "take the first reading")
    assert team.drain("carol") == ["take the first reading"]
    assert [each["id"] for each in team.ok(None, "log", "--json").objects].count(task) == 1
    team.ok("carol", "done", task)
    assert team.ok("lead", "receive", "--json").objects[0]["thread"] == task


def test_an_unread_task_just_changes_mailbox(team, task):
    team.ok("lead", "assign", task, "carol")
    team.ok("lead", "assign", task, "carol")
    assert (team.drain("bob"), team.ok("carol", "receive", "--all").out.count("port the parser")) == ([], 1)


def test_a_task_can_go_back_to_its_first_holder(team, task):
    for holder, following in (("bob", "carol"), ("carol", "bob")):
        team.drain(holder)
        team.ok("lead", "assign", task, following)
    assert team.drain("bob")[-1] == "port the parser"
    team.ok("bob", "done", task)


def test_all_of_an_agents_tasks_move_with_one_order_to_stop(team, task):
    second = team.send("lead", "bob", "--task", "lex")
    held = team.send("lead", "bob", "--task", "review", "--after", task)
    others = team.send("dave", "bob", "--task", "not the lead's")
    team.drain("bob")
    moved = team.ok("lead", "assign", "--from", "bob", "carol", "--json")
    assert [each["id"] for each in moved.objects] == [task, second, held]
    assert "bob keeps 1 task" in moved.err
    (order,) = team.drain("bob")
    assert [each in order for each in (task, second, held, others)] == [True, True, False, False]
    assert team.drain("carol") == ["port the parser", "lex"]
    team.ok("carol", "done", task)
    assert team.drain("carol") == ["review"]


@pytest.mark.parametrize(
    ("who", "words", "error"),
    [
        ("dave", ["{task}", "carol"], "only they or the person can move it"),
        ("lead", ["{task}", "nobody"], "recipient not found"),
        ("lead", ["{task}", "@all"], "one holder"),
        ("lead", ["{task}", "lead"], "can close it"),
        ("bob", ["{task}", "lead"], "can close it"),
        ("lead", ["NoSuchId", "carol"], "not an open task"),
        ("lead", ["carol"], "assign ID NAME"),
        ("lead", ["--from", "bob", "{task}", "carol"], "assign ID NAME"),
        ("lead", ["--from", "dave", "carol"], "no open task"),
    ],
)
def test_a_move_that_is_refused_changes_nothing(team, task, standing, who, words, error):
    team.run(who, "assign", *(each.format(task=task) for each in words)).refused(error)
    assert (standing(task)["to"], team.drain("bob")) == ("bob", ["port the parser"])


def test_a_task_that_was_read_in_time_does_not_expire_on_its_way(team, store):
    team.join("carol")
    task = team.send("lead", "bob", "--task", "port", "--expires", "1h")
    team.drain("bob")
    team.ok("lead", "assign", task, "carol")
    assert "expires_at" not in team.ok("carol", "receive", "--json").objects[0]


@pytest.mark.usefixtures("no_mailman_starts")
class TestWithHooks:
    @pytest.fixture
    def bob(self, team, monkeypatch, task):
        bob = Hooked(team, None, monkeypatch, "claude")
        assert task in bob.context("prompt")
        return bob

    def test_the_old_holder_hears_at_its_next_tool_call_even_of_a_task_that_it_was_only_handed(self, team, task, bob):
        assert "not read yet" not in team.ok(None, "pending").out
        team.ok("lead", "assign", task, "carol")
        assert "Stop work" in bob.context("tool")

    def test_one_that_goes_on_by_itself_after_its_limit_hears_first_and_is_not_woken(self, team, task, bob):
        bob.hook("tool")
        bob.hook("failed_stop")
        team.ok("lead", "assign", task, "carol")
        assert "it is quiet" in team.run(None, "doctor").out
        assert "Stop work" in bob.context("prompt", prompt="Your claude.ai usage limit has reset. Continue.")

    def test_the_new_holder_has_the_place_and_the_last_words_within_its_limit(self, team, task, bob, monkeypatch):
        team.git("init", "-q")
        for number in range(300):
            (team.repo / f"a rather long name {number}.py").touch()
        team.send("lead", "bob", "hello")
        bob.hook("tool")
        for _ in range(3):
            bob.hook("stop", last_assistant_message="Half of it is ported. " + "é" * 5000)
        lines = (json.dumps({"reply_to": task, "payload": f"note {n} " + "日" * 2000}) for n in range(20))
        team.ok("bob", "send", "--batch", stdin="\n".join(lines).encode())
        team.ok("lead", "assign", task, "carol")
        told = Hooked(team, None, monkeypatch, "claude", name="carol").context("prompt")
        expected = (
            "port the parser",
            f"Work: {team.repo}",
            "a rather long name 0.py",
            "Half of it",
            "note 19",
            "--thread",
        )
        assert [each for each in expected if each not in told] == []
        assert len(told.encode()) <= Limits().room
        assert "only the start" not in told

    @pytest.mark.parametrize(("year", "words"), [(2126, "The lexer is next."), (2026, "")])
    def test_last_words_come_from_the_transcript_unless_older_than_the_task(self, team, task, monkeypatch, year, words):
        said = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "The lexer is next."}]
        records = [
            {"type": "assistant", "timestamp": f"{year}-01-02T03:04:05Z", "message": {"content": said}},
            {"type": "assistant", "isApiErrorMessage": True, "message": {"content": [{"text": "You've hit it"}]}},
        ]
        team.drain("bob")
        (transcript := team.root / "transcript").write_text("\n".join(map(json.dumps, records)))
        Hooked(team, None, monkeypatch, "claude", transcript_path=str(transcript))
        team.ok("lead", "assign", task, "carol")
        assert team.ok("carol", "receive", "--json").objects[0]["last_words"] == words
