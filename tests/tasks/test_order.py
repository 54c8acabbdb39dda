"""Tasks that come after others."""

import pytest


@pytest.fixture
def held(team, task):
    return team.send("lead", "carol", "--task", "review the port", "--after", task)


def test_it_is_delivered_once_with_every_answer_even_across_a_cleanup(team, task, standing):
    other = team.send("lead", "dave", "--task", "write the lexer")
    sent = team.ok("lead", "send", "carol", "--task", "review", "--after", f"#{task}, {other}", "--json")
    held = sent.objects[0]["id"]
    assert f"held until #{task}, #{other} are done" in sent.err
    team.ok("bob", "done", task, "it is in parser.py")
    team.drain("lead")
    team.ok(None, "cleanup", "--delivered-hours", 0, "--stale-hours", 0)
    assert (team.drain("carol"), standing(held)["waits_for"]) == ([], [other])
    assert f"held for #{other}" in team.ok(None, "pending").out
    assert "review" in team.ok(None, "log").out
    team.ok("dave", "done", other, "it is in lexer.py")
    shown = team.ok("carol", "receive", "--all").out
    assert all(each in shown for each in (f"ID: {held}", "port the parser", "parser.py", "lexer.py"))
    assert standing(held)["waits_for"] == team.drain("carol") == []


def test_after_a_task_that_is_done_already_it_goes_at_once(team, task):
    team.ok("bob", "done", task)
    assert "held" not in team.ok("lead", "send", "carol", "--task", "review", "--after", task).err
    assert team.drain("carol") == ["review"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--task", "--after", "NoSuchId"], "no task #NoSuchId"),
        (["--task", "--after", "{task},"], "not a message's id"),
        (["--task", "--after", "{plain}"], "no task"),
        (["--after", "{task}"], "add --task"),
        (["--task", "--after", "{held}", "--replaces", "{task}"], "cannot also wait for it"),
        (["--task", "--after", ",".join(f"{number:08}" for number in range(101))], "100 others at most"),
    ],
)
def test_an_order_that_cannot_be_kept_sends_nothing(team, task, held, flags, words):
    plain = team.send("lead", "bob", "hello")
    before = team.ok(None, "log", "--json").out
    flags = [each.format(task=task, held=held, plain=plain) for each in flags]
    team.run("lead", "send", "dave", "x", *flags).refused(words)
    assert team.ok(None, "log", "--json").out == before


@pytest.mark.parametrize(
    ("who", "ending", "words"),
    [
        ("bob", ["done", "--failed"], "has failed"),
        ("lead", ["recall"], "was recalled"),
        ("lead", ["send", "bob", "forget it", "--replaces"], "was withdrawn"),
    ],
)
def test_it_stays_held_behind_one_that_is_not_done_until_that_is_replaced(
    team, task, held, standing, who, ending, words
):
    team.ok(who, *ending, task)
    assert words in standing(held)["stalled"]
    assert f"task #{held} has stalled" in team.ok(None, "top").out
    assert [each for each in team.drain("lead") if held in each and f"#{task} {words}" in each] != []
    team.ok(None, "cleanup", "--delivered-hours", 0)
    again = team.send("lead", "dave", "--task", "port it again", "--replaces", task)
    assert (standing(held)["waits_for"], standing(held)["stalled"]) == ([again], None)
    assert team.drain("lead") == team.drain("carol") == []
    team.ok("dave", "done", again, "second time lucky")
    assert "second time lucky" in team.ok("carol", "receive").out


def test_replacing_an_unread_task_tells_nobody_of_a_hold(team, task, held):
    team.send("lead", "bob", "--task", "port it to Go", "--replaces", task)
    team.ok(None, "pending")
    assert (team.drain("lead"), team.drain("bob")) == ([], ["port it to Go"])


@pytest.mark.parametrize("ending", [["recall"], ["done", "--failed"], ["send", "dave", "--task", "x", "--replaces"]])
def test_one_that_is_closed_while_held_is_never_delivered(team, task, held, ending):
    team.run("carol", "done", held).refused("not been given to you")
    team.ok("lead", *ending, held)
    team.ok("bob", "done", task)
    assert "review the port" not in team.drain("carol")
    assert list((team.store / "held").iterdir()) == []


@pytest.mark.parametrize("has_failed", [False, True])
def test_a_replacement_comes_after_the_same_tasks_and_has_their_answers(team, task, held, has_failed):
    if has_failed:
        team.ok("bob", "done", task, "it is in parser.py")
        team.ok("carol", "done", held, "--failed")
    team.send("lead", "dave", "--task", "review it again", "--replaces", held)
    if not has_failed:
        assert not team.unread("dave")
        team.ok("bob", "done", task, "it is in parser.py")
    assert "it is in parser.py" in team.ok("dave", "receive").out


def test_a_retry_with_a_key_holds_one_task(team, task):
    ids = {team.send("lead", "carol", "--task", "review", "--after", task, "--key", "k") for _ in range(2)}
    team.ok("bob", "done", task)
    ids.add(team.send("lead", "carol", "--task", "review", "--after", task, "--key", "k"))
    assert (len(ids), team.drain("carol")) == (1, ["review"])


def test_an_answer_too_long_to_repeat_is_pointed_to(team, task):
    other = team.send("lead", "dave", "--task", "lex")
    team.send("lead", "carol", "--task", "review", "--after", f"{task},{other}")
    answer = team.ok("bob", "done", task, "--json", stdin=b"").objects[0]["id"]
    long = team.ok("dave", "done", other, "--json", "--file", "-", stdin=b"x" * 2**20).objects[0]["id"]
    first, second = team.ok("carol", "receive", "--json").objects[0]["answers"]
    assert (first["id"], first["payload"]) == (answer, "Done.")
    assert f"agentmail show {long}" in second["payload"]
