"""Reserving files, through each door."""

import threading
from contextlib import suppress

import pytest

from agentmail import Agent, Reserved, TimedOut
from agentmail.guard import reserving
from agentmail.guard.edits import Edit
from agentmail.guard.verdict import Actor
from agentmail.identity import registry
from agentmail.identity.caller import Caller
from agentmail.identity.panes import Panes
from agentmail.mailman.upkeep import Upkeep
from tests.mcp.test_mcp import Wire
from tests.support.editors import Use
from tests.support.team import eventually, unix_only


def held(team):
    return {each["pattern"]: each["holder"] for each in team.ok(None, "reservations", "--json").objects}


def request(team, store, name, *written):
    token = (team.entry(name) or {}).get("session", {}).get("token", "")
    return reserving.Request(store, Caller(name, token=token), written, str(team.repo), None, "")


def test_an_overlap_is_refused_whole_and_its_end_is_mailed_once(team):
    team.ok("alice", "reserve", "src/*/api.py", "**/*.md", "--reason", "renaming")
    for _ in range(2):
        team.run("bob", "reserve", "free.txt", "src/auth/*").refused("alice", "renaming", "src/*/api.py")
    assert held(team) == {"src/*/api.py": "alice", "**/*.md": "alice"}
    team.run("bob", "release", "src/*/api.py").refused("alice", "only they can release it")
    team.run("alice", "release", "other").refused("no reservation of other")
    assert team.ok("alice", "release", "../src/*/api.py", cwd=team.repo / "sub").out == "Released src/*/api.py\n"
    assert ["reservation of src/*/api.py has ended" in each for each in team.drain("bob")] == [True]
    assert "Reserved **/*.py until" in team.ok("bob", "reserve", "**/*.py").out
    assert "**/*.md  alice  until" in team.ok(None, "reservations").out


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "give a path"),
        ([" "], "empty"),
        (["../outside"], "outside the repository"),
        (["/*"], "outside the repository"),
        (["*/../../x"], "after a wildcard"),
        (["a" * 513], "the limit is 512"),
        ([str(each) for each in range(101)], "the limit is 100"),
        (["*a" * 21], "the limit is 20"),
        (["a\nb"], "not text"),
        (["!a"], "negated"),
        (["*.{js,ts}"], "braces"),
        (["[[:digit:]]"], "named classes"),
        (["a", "--for", "0"], "must last"),
        (["a", "--for", "soon"], "--for"),
        (["a", "--reason", "r" * 501], "the limit is 500"),
        (["a", "--timeout", "1"], "--wait"),
    ],
)
def test_a_bad_request_gets_one_line_and_leaves_nothing(team, words, said):
    team.run("alice", "reserve", *words).refused(said)
    assert not team.store.exists()


def test_the_limit_counts_what_an_agent_holds_already(team):
    team.ok("alice", "reserve", *range(100))
    team.ok("alice", "reserve", 5)
    team.run("alice", "reserve", "more").refused("100 reservations at most")


def test_of_racing_requests_one_wins(team, store):
    def race(name):
        with suppress(Reserved):
            winners.append(request(team, store, name, "src/**").take())

    winners, racers = [], [threading.Thread(target=race, args=[f"agent{number}"]) for number in range(8)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, racers))
    assert len(winners) == 1


@unix_only
def test_a_reservation_holds_in_every_worktree_under_any_spelling_until_its_holder_ends(team, store, alice, carol):
    request(team, store, "alice", "sub").take()
    (carol.folder / "link").symlink_to("sub")
    (carol.folder / "sub" / "out").symlink_to(team.home / "out")
    team.git("init", "-q", carol.folder / "sub" / "nested")
    team.git("config", "core.ignorecase", "true")
    for path in ("sub/api.py", "sub/api.py", "link/new.py", "x/../sub/api.py", "SUB/api.py", "sub/out", "sub/nested/a"):
        assert "alice has reserved sub" in carol.write(path).refusal, path
    assert [alice.write("sub/api.py"), carol.write("cart.py")] == [Use(), Use()]
    registry.rename(store, team.entry("alice")["session"]["token"], "lead", Panes(store))
    assert held(team) == {"sub": "lead"}
    alice.end()
    assert held(team) == {}
    Upkeep(store).run()
    assert len(team.drain("carol")) == 1


def test_it_lasts_an_hour_and_the_mailman_tells_of_its_end(team, store, clock):
    request(team, store, "script", "a.py").take()
    team.run("bob", "reserve", "a.py").refused("script")
    clock.advance(3599)
    assert len(reserving.listing(store)) == 1
    clock.advance(2)
    assert reserving.listing(store) == []
    Upkeep(store).run()
    assert len(team.unread("bob")) == 1


def test_its_holder_hears_that_it_has_run_out_but_not_of_its_own_release(team, store, clock, alice):
    request(team, store, "alice", "a.py", "b.py").take()
    team.ok("alice", "release", "b.py")
    assert alice.news() == ""
    clock.advance(3601)
    Upkeep(store).run()
    assert "Your reservation of a.py has run out" in alice.news()


def test_brackets_are_a_name_as_well_as_a_class(team, bob):
    team.ok("alice", "reserve", "app/[id]/page.tsx", "shop/[...slug]")
    for path in ("app/[id]/page.tsx", "app/i/page.tsx", "shop/[...slug]/page.tsx"):
        assert "alice has reserved" in bob.write(path).refusal, path


def test_a_wait_that_would_close_a_cycle_is_refused(team, store):
    for name in ("alice", "bob"):
        team.ok(name, "reserve", f"{name}.py")
    team.join("alice", "bob")
    waiting = team.start("alice", "reserve", "bob.py", "--wait")
    eventually(lambda: list(team.store.glob("waits/*")))
    for words in (["reserve", "alice.py", "--wait"], ["ask", "alice", "when?"]):
        team.run("bob", *words).refused("alice waits for you", "agentmail release bob.py")
    waiting.kill()
    waiting.wait()
    assert team.run("bob", "reserve", "alice.py", "--wait", "--timeout", "0").code == 3
    assert not list(team.store.glob("waits/*"))


def test_only_its_holders_edits_renew_it(team, store, clock, alice, bob):
    def edit(name):
        Edit(store, Actor(name, team.entry(name)["session"]["token"], "", True), [str(team.repo / "cart.py")]).after()

    request(team, store, "alice", "cart.py").take()
    for name, left in [("alice", 1), ("bob", 1), ("bob", 0), ("alice", 0)]:
        clock.advance(2000)
        edit(name)
        assert len(reserving.listing(store)) == left, (name, clock.elapsed)


def test_a_wait_ends_when_the_files_are_free_or_its_time_is_up(team, store, clock):
    reserving.Request(store, Caller("alice"), ["a.py"], str(team.repo), 5, "").take()
    with pytest.raises(TimedOut, match="alice has reserved"):
        request(team, store, "bob", "*.py").take(wait=True, timeout=1)
    assert request(team, store, "bob", "*.py").take(wait=True)[0]["holder"] == "bob"
    assert 5 <= clock.elapsed < 6
    assert not team.unread("bob")


def test_the_person_releases_anyones(team, store, alice):
    request(team, store, "alice", "a.py", "b.py", "c.py", "d.py").take()
    team.run(None, "release").refused("say what to release")
    team.ok(None, "release", "a.py")
    assert "The person has released your reservation of a.py" in alice.news()
    team.ok("@user", "release", "d.py")
    team.run("bob", "release", "--agent", "alice", env={"CLAUDECODE": "1"}).refused("only the person")
    assert len(team.ok("bash", "release", "--agent", "alice", "--json").objects) == 2
    assert team.ok("alice", "release").out == "Nothing was reserved\n"


def test_a_damaged_table_lets_edits_through_and_is_set_aside(team, store, alice):
    team.ok("bob", "reserve", "cart.py")
    (team.store / "guard" / "reservations.json").write_text("{")
    assert alice.write("cart.py") == Use()
    assert "is damaged" in (team.store / "mailman.log").read_text()
    team.run(None, "reservations").refused("damaged")
    Upkeep(store).run()
    assert "was damaged" in team.warnings[0]
    assert team.ok(None, "reservations").out == "No reservations\n"


def test_a_python_block_gives_back_only_what_it_took(team, monkeypatch):
    alice, bob = Agent("alice"), Agent("bob")
    monkeypatch.chdir(team.home)
    with alice.reserve("a.py"):
        with suppress(KeyError), alice.reserve("a.py", team.repo / "b.py"):
            with pytest.raises(Reserved), bob.reserve("*.py"):
                pass
            raise KeyError
        assert [each["pattern"] for each in bob.reservations()] == ["a.py"]
    assert bob.reservations() == []


def test_mcp_reserves_lists_and_releases(team):
    client = Wire(team, "alice")
    assert "only strings" in client.call("reserve", patterns=[5])
    reserved = client.call("reserve", patterns=["src/**"], reason="why", duration="5m")["reserved"]
    assert client.call("reservations")["reservations"] == reserved
    assert client.call("release")["released"] == reserved
    assert reserved[0]["reason"] == "why"
