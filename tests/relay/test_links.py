"""Mail between two repositories of one machine."""

import os
import shutil
import signal
from itertools import count
from pathlib import Path

import pytest

from agentmail.mail import asking
from agentmail.relay import crossing
from agentmail.remote import links
from agentmail.store import location, user_config
from tests.support.team import eventually, unix_only


def repository(team, *parts):
    folder = team.root.joinpath(*parts)
    shutil.copytree(team.repo / ".git", folder / ".git", ignore=shutil.ignore_patterns(location.SHELTERS))
    return folder


@pytest.fixture
def backend(team):
    """A repository with the agent api, linked with the team's own, which has web."""
    folder = repository(team, "Backend")
    team.ok("api", "name", cwd=folder)
    team.ok("web", "name")
    team.ok(None, "link", "../Backend")
    return folder


def cross(team, name="backend"):
    store = team.open_store()
    while crossing.cross(store, links.of(store)[name]):
        pass


def send(team, *words, who="web", to="api@backend", **options):
    return team.ok(who, "send", to, *words, "--json", **options).objects[0]["id"]


def state(team, message_id):
    shown = team.ok("web", "show", message_id, "--json").objects[0]
    return shown["state"], shown.get("where")


def test_a_task_crosses_and_its_receipt_and_answer_come_back(team, backend):
    before = team.snapshot(backend)
    task = send(team, "add the endpoint", "--task")
    assert state(team, task) == ("unread", "outbox")
    assert team.snapshot(backend) == before  # so a sandbox need write only its own store
    cross(team)
    assert state(team, task) == ("unread", "delivered")
    (got,) = team.ok("api", "receive", "--json", cwd=backend).objects
    assert (got["from"], got["to"], got["task"]) == ("web@repo", "api", True)
    team.ok("api", "done", task, "added", cwd=backend)
    cross(team)
    assert state(team, task) == ("read", None)
    (answer,) = team.ok("web", "receive", "--json").objects
    assert (answer["from"], answer["reply_to"], answer["hops"]) == ("api@backend", task, 1)
    assert team.ok("web", "pending", "--json").objects == []


def test_its_agents_are_listed_with_their_states_and_all_stays_at_home(team, backend):
    team.join("docs")
    team.ok("api", "status", "work", "--doing", "the cart", cwd=backend)
    listed = team.ok("web", "recipients", "--json").objects[-1]
    assert (listed["name"], listed["state"], listed["doing"]) == ("api@backend", "busy", "the cart")
    assert [each["to"] for each in team.ok("web", "send", "@all", "hello", "--json").objects] == ["docs"]
    assert team.ok(None, "pause", "--json").objects[0]["unstoppable"] == []
    assert team.ok("web", "send", "docs@repo", "hello", "--json").objects[0]["to"] == "docs"
    team.run("web", "send", "apy@backend", "hello").refused("did you mean api@backend")
    (backend / ".agentmailignore").write_text("api\n")
    team.run("web", "send", "api@backend", "hello").refused(".agentmailignore")


def test_one_mailman_carries_an_ask_and_a_recall_over_a_link_that_is_newer_than_it(team):
    team.join("web")
    team.ok(None, "mailman", "--daemon")
    team.ok("api", "name", cwd=(backend := repository(team, "backend")))
    assert team.ok(None, "link", backend).err == ""
    sent = team.ok("web", "send", "api@backend", "too soon", "--json")
    assert "in backend, no mailman" in sent.err
    eventually(lambda: state(team, sent.objects[0]["id"]) == ("unread", "delivered"))
    assert team.ok("web", "recall", sent.objects[0]["id"], "--json").objects[0]["state"] == "recalled"

    asker = team.start("web", "ask", "api@backend", "which port?")
    (question,) = team.ok("api", "receive", "--wait", "--timeout", 30, "--json", cwd=backend).objects
    team.run("api", "ask", "web@repo", "and you?", cwd=backend).refused("no answer could come")
    team.ok("api", "reply", question["id"], "8080", cwd=backend)
    team.ok(None, "mailman", "--stop")
    assert team.finish(asker).out.rstrip().endswith("8080")


def test_an_ask_ends_when_its_peer_goes_but_not_before_its_last_words_have_come(team, backend):
    peer = asking.far_peer(team.open_store(), {"to": "api@backend", "to_host": "backend"})
    assert peer.has_left() is None
    send(team, "goodbye", who="api", to="web@repo", cwd=backend)
    team.ok("api", "status", "offline", cwd=backend)
    assert peer.has_left() is None
    cross(team)
    assert peer.has_left() == "is offline"
    shutil.rmtree(backend)
    assert "moved or gone" in peer.has_left()


@pytest.mark.parametrize("from_there", [False, True])
def test_mail_for_a_store_that_has_moved_waits_until_it_is_linked_again(team, backend, mailman, from_there):
    moved = team.root / "elsewhere" / "backend"
    os.renames(backend, moved)
    sent = team.ok("web", "send", "api@backend", "hello")
    assert "the store of backend has moved or gone" in sent.err
    mailman.open()
    assert ["no mail crosses the link to backend" in each for each in team.warnings] == [True]
    assert not backend.exists()
    assert "1 message(s) wait for backend" in team.run(None, "doctor").out
    assert team.ok(None, "links", "--json").objects[0]["waiting"] == 1
    team.ok(None, "link", team.repo, cwd=moved) if from_there else team.ok(None, "link", moved)
    mailman.pass_time(3)
    assert team.drain("api", cwd=moved) == ["hello"]
    assert len(team.ok(None, "links").out.splitlines()) == 2


def test_unlinking_delivers_first_and_ends_both_ways(team, backend):
    send(team, "last")
    assert team.ok(None, "unlink", team.repo, cwd=backend) == (0, "Unlinked repo\n", "")
    assert team.drain("api", cwd=backend) == ["last"]
    assert "No links" in team.ok(None, "links").out
    team.run("web", "send", "api@backend", "more").refused("agentmail link PATH")
    team.run(None, "unlink", "backend").refused("no link")


def test_mail_that_an_unlink_strands_is_told_of_and_can_be_recalled(team, backend):
    shutil.rmtree(backend)
    stranded = send(team, "hello")
    assert "1 message(s) for backend stay in the outbox" in team.ok(None, "unlink", "BACKEND").err
    assert "no link backend any more" in team.run(None, "doctor").out
    team.ok("web", "recall", stranded)
    assert state(team, stranded) == ("recalled", None)


def test_names_never_clash(team, backend):
    twin, namesake = repository(team, "old", "backend"), repository(team, "old", "repo")
    team.run(None, "link", twin).refused("--as")
    assert team.ok(None, "link", twin, "--as", "Old", "--json").objects[0]["name"] == "old"
    assert team.ok(None, "link", backend, "--json", cwd=namesake).objects[0]["own_name"] == "repo-2"
    team.ok(None, "link", backend / ".agentmail", "--as", "api")
    assert [each["name"] for each in team.ok(None, "links", "--json").objects] == ["api", "old"]
    team.run(None, "link", "sub").refused("this very store")
    team.run(None, "link", "nowhere").refused("not a folder")
    team.run(None, "link", twin, "--as", "a b").refused("cannot name a link")
    team.run(None, "link", repository(team, "日本")).refused("--as")


def test_the_file_is_read_as_people_save_it_and_a_damaged_one_stops_no_mail_at_home(team, backend):
    file = Path(user_config.links_file())
    file.write_text(file.read_text("utf-8"), "utf-8-sig", newline="\r\n")
    assert "api@backend" in team.ok("web", "recipients").out
    file.write_text('[[link]]\nbackend = "relative"\n')
    assert "each [[link]] must have" in team.ok("web", "recipients").err
    team.run(None, "link", backend).refused("links.toml")
    team.send("web", "docs", "hello")


def killed_at(step, action):
    """Do it in a child that is killed before that change to a file. Tell whether there were so many."""
    if (child := os.fork()) == 0:
        steps = count()

        def mortal(operation):
            def operate(*arguments, **options):
                if next(steps) == step:
                    os.kill(os.getpid(), signal.SIGKILL)
                return operation(*arguments, **options)

            return operate

        try:
            for name in ("write", "link", "unlink", "replace", "rename", "mkdir", "utime"):
                setattr(os, name, mortal(getattr(os, name)))
            action()
        finally:
            os.kill(os.getpid(), signal.SIGTERM)
    return os.WTERMSIG(os.waitpid(child, 0)[1]) == signal.SIGKILL


def kill_at_each_step(team, backend, monkeypatch):
    """Each round has a receipt and mail going each way. Whatever has arrived is read before the next try."""
    monkeypatch.setattr(os, "fsync", lambda _: None)  # a kill loses nothing that is unsynced, and this is far quicker
    for step in count():
        for store in (team.store, backend / ".agentmail"):
            shutil.rmtree(store / "relay", ignore_errors=True)
        earlier = send(team, "earlier")
        cross(team)
        assert team.drain("api", cwd=backend) == ["earlier"]
        sent = [send(team, "one"), send(team, "two")]
        send(team, "back", who="api", to="web@repo", cwd=backend)
        was_killed = killed_at(step, lambda: cross(team))
        there, here = team.drain("api", cwd=backend), team.drain("web")
        cross(team)
        assert there + team.drain("api", cwd=backend) == ["one", "two"], step
        assert here + team.drain("web") == ["back"], step
        cross(team)
        assert [state(team, each) for each in (earlier, *sent)] == [("read", None)] * 3, step
        if not was_killed:
            return step
    raise AssertionError


@unix_only
def test_a_kill_at_each_step_loses_no_mail_and_doubles_none(team, backend, monkeypatch):
    assert kill_at_each_step(team, backend, monkeypatch) > 30


@unix_only
def test_that_check_notices_a_carrier_that_forgets_what_it_has_delivered(team, backend, monkeypatch):
    monkeypatch.setattr("agentmail.relay.seen.Seen.__contains__", lambda *_: False)
    with pytest.raises(AssertionError, match="one"):
        kill_at_each_step(team, backend, monkeypatch)


@unix_only
def test_mail_from_a_link_follows_a_rename_and_is_not_said_to_be_read(team, backend):
    team.window("worker", cwd=backend)
    team.ok("worker", "name", cwd=backend)
    task = send(team, "add the endpoint", "--task", to="worker@backend")
    cross(team)
    team.ok("worker", "name", "parser", cwd=backend)
    team.ok("web", "reply", task, "and its test")
    cross(team)
    assert state(team, task) == ("unread", "delivered")
    assert team.drain("worker", cwd=backend) == ["add the endpoint", "and its test"]
    cross(team)
    assert state(team, task) == ("read", None)


def test_a_task_that_has_crossed_can_be_closed_on_both_sides_after_an_unlink(team, backend):
    task = send(team, "add the endpoint", "--task")
    team.ok(None, "unlink", "backend")
    assert "there is no link repo any more" in team.ok("api", "done", task, "added", cwd=backend).err
    team.ok("web", "done", task)
    assert [team.ok(None, "pending", "--json", cwd=each).objects for each in (team.repo, backend)] == [[], []]
    team.ok(None, "link", backend)
    cross(team)
    assert team.drain("web") == ["added"]


def test_a_task_here_comes_after_one_there_which_may_fail_and_be_replaced(team, backend):
    team.join("docs")
    first = send(team, "--task", "the endpoint")
    send(team, "--task", "the page", "--after", first, to="docs")
    cross(team)
    team.ok("api", "done", first, "--failed", cwd=backend)
    cross(team)
    assert team.ok("web", "show", first, "--json").objects[0]["outcome"] == "failed"
    second = send(team, "--task", "the endpoint again", "--replaces", first)
    cross(team)
    team.ok("api", "done", second, "it is /cart", cwd=backend)
    cross(team)
    team.ok(None, "pending")
    assert f"Work: {backend}" in (shown := team.ok("docs", "receive").out)
    assert "it is /cart" in shown


def test_a_task_that_was_read_there_is_closed_on_both_sides_by_its_replacement(team, backend):
    team.join("docs")
    task = send(team, "--task", "the endpoint")
    cross(team)
    team.drain("api", cwd=backend)
    cross(team)
    send(team, "--task", "the endpoint", "--replaces", task, to="docs")
    cross(team)
    assert ["Stop work" in each for each in team.drain("api", cwd=backend)] == [True]
    for folder in (team.repo, backend):
        assert team.ok(None, "show", task, "--json", cwd=folder).objects[0]["outcome"] == "replaced"


def test_a_task_is_neither_held_nor_moved_across_a_link(team, backend):
    team.join("docs")
    here, there = send(team, "--task", "x", to="docs"), send(team, "--task", "y")
    team.run("web", "send", "api@backend", "--task", "z", "--after", here).refused("across a link")
    team.run("web", "assign", here, "api@backend").refused("across a link", "--replaces")
    team.run("web", "assign", there, "docs").refused("across a link", "--replaces")
