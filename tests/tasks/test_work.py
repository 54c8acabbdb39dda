"""The `work` of an answer, against real git."""

import pytest

from tests.support.team import unix_only

LINES = "".join(f"line {number}\n" for number in range(20))


def commit(team, folder, **files):
    for name, content in files.items():
        (folder / name).write_text(content)
    team.git("add", "-A", cwd=folder)
    team.git("commit", "-qm", "change", cwd=folder)


@pytest.fixture
def bobs(team):
    team.git("init", "-q")
    commit(team, team.repo, cart=LINES, tax=LINES)
    team.git("worktree", "add", "-q", team.root / "bob")
    team.join("lead", "bob")
    return team.root / "bob"


def work(team, bobs, sent_in=None, env=None):
    task = team.send("lead", "bob", "--task", "port", cwd=sent_in)
    team.ok("bob", "done", task, cwd=bobs, env=env)
    return team.ok("lead", "receive", "--json").objects[0].get("work")


def test_it_has_what_changed_since_the_branches_parted_and_what_would_conflict(team, bobs):
    commit(team, bobs, cart=LINES.replace("line 3\n", "bob\n"), tax=LINES.replace("line 1\n", "bob\n"))
    commit(team, team.repo, cart=LINES.replace("line 3\n", "lead\n"), tax=LINES + "lead\n", other="x")
    (bobs / "new é").write_text("x")
    before = team.snapshot(team.repo / ".git")
    assert work(team, bobs) == {
        "folder": str(bobs),
        "branch": "bob",
        "commit": team.git("rev-parse", "bob").strip(),
        "files": ["cart", "tax"],
        "uncommitted": ["new é"],
        "conflicts": ["cart"],
    }
    assert team.snapshot(team.repo / ".git") == before
    assert list((team.store / "tmp").iterdir()) == []


def test_both_sides_see_it_in_three_lines(team, bobs):
    commit(team, bobs, cart="bob\n")
    commit(team, team.repo, cart="lead\n")
    task = team.send("lead", "bob", "--task", "port")
    head = team.git("rev-parse", "bob")[:12]
    lines = f"Work: {bobs} on the branch bob at {head}\nFiles: committed: cart\nConflicts: cart\n"
    assert lines in team.ok("bob", "done", task, cwd=bobs).err
    assert lines in team.ok("lead", "receive").out


def test_it_is_measured_against_the_senders_own_worktree(team, bobs):
    team.git("worktree", "add", "-q", leads := team.root / "lead")
    commit(team, leads, cart="lead\n")
    commit(team, bobs, cart="bob\n")
    assert [work(team, bobs, folder)["conflicts"] for folder in (leads, team.repo)] == [["cart"], []]


@unix_only
def test_nothing_that_the_repository_names_is_run(team, bobs):
    commit(team, team.repo, **{".gitattributes": "* merge=own filter=own diff=own\n", "cart": "lead\n"})
    commit(team, bobs, **{".gitattributes": "* merge=own filter=own diff=own\n", "cart": "bob\n"})
    (bobs / "tax").write_text(LINES.upper())
    for name in ("merge.own.driver", "filter.own.clean", "diff.own.textconv", "diff.external", "core.fsmonitor"):
        team.git("config", name, f"touch {team.root / 'ran'}")
    found = work(team, bobs)
    assert (found["conflicts"], found["uncommitted"], (team.root / "ran").exists()) == (["cart"], ["tax"], False)


def test_where_git_cannot_tell_done_still_works(team, bobs):
    found = work(team, bobs, env={"PATH": ""})
    assert (found["branch"], found["files"], found["uncommitted"]) == ("bob", None, None)
    team.git("checkout", "-q", "--orphan", "alone", cwd=bobs)
    assert work(team, bobs)["commit"] is None
    commit(team, bobs, cart="unrelated\n")
    found = work(team, bobs)
    assert (found["files"], found["uncommitted"], found["conflicts"]) == (None, [], None)


def test_outside_git_there_is_none(team, bobs):
    (plain := team.root / "plain").mkdir()
    assert work(team, plain, env={"AGENTMAIL_DIR": str(team.store)}) is None
