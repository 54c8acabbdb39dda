"""Clashes between worktrees, until the work is merged."""

import os
import time

import pytest

from agentmail.guard import definitions, overview
from agentmail.guard.marks import A_WEEK
from tests.guard.agents import Agent
from tests.support.editors import Use, changed

SHOP = "def total(items):\n    return sum(items)\n"
PAGE = "from shop import total\n\nprint(total([1]))\n"


def collisions(team, name, clock=None):
    return overview.look(team.open_store(clock)).get(name, overview.no_work()).collisions


def test_worktrees_are_told_once_of_a_conflict_and_never_of_less(team, alice, carol):
    alice.write("cart.py")
    other_ends = "\r\n" if os.linesep == "\n" else "\n"
    content = changed(30, "carol").replace("\n", other_ends).encode()
    assert (
        carol.use("Write", {"file_path": "cart.py"}, lambda: (carol.folder / "cart.py").write_bytes(content)) == Use()
    )
    assert carol.write("cart.py", changed(3, "alice")) == Use()
    assert "git could not merge" in carol.write("cart.py").said
    assert "carol (at work) has also changed cart.py" in alice.news()
    assert [carol.write("cart.py"), alice.write("cart.py")] == [Use(), Use()]
    assert overview.look(team.open_store())["alice"].collisions == [{"file": "cart.py", "with": "carol"}]
    carol.write("cart.py", changed(30, "carol"))
    assert overview.look(team.open_store())["alice"].collisions == []


def test_a_new_file_and_a_deleted_one_can_conflict(team, alice, carol):
    alice.write("new.py")
    assert "new.py" in carol.write("new.py").said
    alice.write("tax.py")
    assert "tax.py" in carol.use("Edit", {"file_path": "tax.py"}, (carol.folder / "tax.py").unlink).said


def test_a_conflict_outlasts_commits_and_ends_with_a_squash_merge(team, alice, carol):
    carol.write("cart.py")
    carol.git("commit", "-am", "Hers")
    assert "carol (at work) has also changed cart.py" in alice.write("cart.py").said
    assert alice.git("commit", "-am", "Mine") == ""
    assert collisions(team, "carol") == [{"file": "cart.py", "with": "alice"}]
    alice.git("reset", "--hard", "HEAD~")
    alice.git("merge", "--squash", "carol")
    alice.git("commit", "-m", "Squashed")
    assert alice.write("cart.py") == Use()
    assert collisions(team, "carol") == []


def test_a_commit_that_both_sides_have_makes_nobody_a_party_to_a_later_conflict(team, alice, carol):
    alice.write("cart.py")
    alice.git("commit", "-am", "Mine")
    carol.git("merge", "main-worktree/HEAD")
    (team.repo / "cart.py").write_text(changed(3, "the person"))
    team.git("commit", "-qam", "The person's")
    carol.write("cart.py")
    assert (alice.news(), collisions(team, "alice")) == ("", [])


def test_changes_that_a_shell_has_made_conflict_too_but_not_the_persons_own(team, alice, carol):
    def by_shell(agent, path):
        return agent.bash("make", lambda: (agent.folder / path).write_text(changed(3, agent.name))).said

    alice.write("sub/api.py")
    (team.repo / "tax.py").write_text(changed(3, "the person"))
    assert [alice.news(), by_shell(carol, "tax.py"), by_shell(carol, "cart.py"), by_shell(alice, "cart.py")] == [""] * 4
    assert "has also changed cart.py," in alice.git("commit", "-m", "Mine", "cart.py")


def test_what_a_worktree_has_from_the_main_branch_is_not_its_agents_change(team, carol):
    (team.repo / "cart.py").write_text(changed(3, "the person"))
    team.git("commit", "-qam", "Newer")
    team.git("worktree", "add", "-q", team.root / "dora")
    dora = Agent(team, "dora", team.root / "dora")
    assert carol.write("cart.py").said + dora.news() == ""


def test_a_moved_file_conflicts_only_where_its_lines_do(team, alice, carol):
    carol.git("mv", "cart.py", "basket.py")
    assert alice.write("cart.py") == Use()
    assert "cart.py" in carol.write("basket.py").said


def test_work_counts_until_its_worktree_has_gone_or_its_agent_has_for_a_week(team, clock, alice, carol):
    carol.write("cart.py")
    carol.git("commit", "-am", "Hers")
    carol.end()
    assert "carol (which has ended)" in alice.write("cart.py").said
    clock.advance(time.time() - clock.time() + A_WEEK - 60)
    assert collisions(team, "alice", clock)
    clock.advance(120)
    assert not collisions(team, "alice", clock)
    team.git("worktree", "remove", carol.folder)
    assert not collisions(team, "alice")


@pytest.fixture
def shop(team, project):
    (team.repo / "shop.py").write_text(SHOP)
    team.git("add", ".")
    team.git("commit", "-qm", "Shop")


@pytest.mark.parametrize("use_comes_first", [True, False])
def test_a_changed_signature_is_told_once_to_who_uses_it(team, shop, alice, carol, use_comes_first):
    steps = [lambda: alice.write("page.py", PAGE), lambda: carol.write("shop.py", SHOP.replace("(items):", "(a, b):"))]
    said = "".join(step().said for step in (steps if use_comes_first else steps[::-1])) + alice.news()
    assert said.count("It was «def total(items):» and is now «def total(a, b):»") == 1
    assert "in page.py" in said
    assert carol.git("commit", "-am", "Hers") + alice.write("other.py", PAGE).said + carol.news() == ""


def test_a_signature_that_was_taken_over_says_nothing(team, shop, alice, carol):
    carol.write("shop.py", SHOP.replace("(items):", "(a, b):"))
    carol.git("commit", "-am", "Hers")
    alice.git("merge", "--squash", "carol")
    assert alice.write("page.py", PAGE) == Use()
    assert Agent(team, "dora").write("notes.md", "total") == Use()


@pytest.mark.parametrize(
    ("path", "old", "new", "name"),
    [
        ("a.py", "async def f(a):", "async def f(a) -> int:", "f"),
        ("a.py", "def f(\n    a: int,\n):", "def f(\n    a: int,\n    b: int,\n):", "f"),
        ("a.py", "class A:\n  def __init__(self):", "class A:\n  def __init__(self, a):", "A"),
        ("a.py", "class A(B):", "", "A"),
        ("a.py", "def f(a): return 1", "def f(a): return 2", None),
        ("a.py", "def f(a, b='x'):", 'def f(\n    a,  # why\n    b="x",\n):', None),
        ("a.py", "def f(a):\ndef g():", "def g():\ndef f(a):\ndef h():", None),
        ("a.js", "export default async function f(a) {", "export default async function f(a, b) {", "f"),
        ("a.js", "export function f(a) {", "function f(a) {", "f"),
        ("a.js", "const f = ({ a }) => a", "const f = ({ a, b }) => a", "f"),
        ("a.js", "const f = a => a + 1", "const f = (a) => a + 2", None),
        ("a.js", "const n = (a + 1) * 2", "const n = (a + 2) * 2", None),
        ("a.js", "if (a) {\nit('x', function () {\nrun(a);", "if (b) {\nit('y', function () {\nrun(b);", None),
        ("a.ts", "  async load(id: string): Promise<A> {", "  async load(id: number): Promise<A> {", "load"),
        ("a.ts", "export type Id = string;", "export type Id = number;", "Id"),
        ("a.tsx", "export interface P {", "export interface P<T> {", "P"),
        ("a.go", "func (c *Cart) Sum(a int) int {", "func (c *Cart) Sum(a int) (int, error) {", "Sum"),
        ("a.go", "type Id int", "type Id string", "Id"),
        ("a.go", "func F() int { return 1 }", "func F() int { return 2 }", None),
        ("a.rs", "pub(crate) async fn f<'a>(a: &'a str) {", "pub(crate) async fn f<'a>(a: &'a [u8]) {", "f"),
        ("a.rs", "pub struct Id(u32);", "pub struct Id(u64);", "Id"),
        ("a.rs", "fn f() -> u8 { 1 }", "fn f() -> u8 { 2 }", None),
    ],
)
def test_what_counts_as_a_changed_definition(path, old, new, name):
    summary = definitions.summarise(path, old.encode(), new.encode())
    assert [each.name for each in summary.redefined] == ([name] if name else [])


def test_only_the_code_of_new_lines_uses_a_name():
    new = b"old()\n# a comment\nnew('a text', f'{value}')  # remark\n"
    assert definitions.summarise("a.py", b"old()\n", new).uses.split() == ["f", "new", "value"]
