import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentmail.store import names


@pytest.mark.parametrize("name", ["bob", "agent-7", "code_review", "con2", "a" * 200])
def test_plain_names_stand_on_disk_as_they_are(name):
    assert names.key(name) == name


@pytest.mark.parametrize(
    ("name", "key"),
    [("..", "%2E%2E"), ("a/b", "a%2Fb"), ("CON", "%63on"), ("lpt1", "%6Cpt1"), ("x.jsonl", "x%2Ejsonl")],
)
def test_other_names_are_escaped(name, key):
    assert names.key(name) == key


@given(st.text(min_size=1, max_size=400).filter(str.strip))
def test_any_name_is_one_safe_folder_whatever_its_case_or_form(name):
    key = names.key(name)
    assert re.fullmatch(r"[a-z0-9_%A-F~-]{1,240}", key)
    assert names.is_key(key)
    assert (
        key == names.key(unicodedata.normalize("NFD", name)) == names.key(unicodedata.normalize("NFD", name).casefold())
    )


@given(st.text(min_size=1), st.text(min_size=1), st.sampled_from(["", "é" * 100]))
def test_different_names_differ_even_on_a_disk_that_ignores_case(one, other, prefix):
    one, other = prefix + one, prefix + other
    assert (names.key(one).lower() == names.key(other).lower()) == (names.fold(one) == names.fold(other))


def test_every_name_gets_its_own_mail_and_none_leaves_the_store(team):
    everyone = ["../../out", "a/b", "a\\b", "CON", "x.jsonl", "zoë", "日本" * 80, "100%", "-x", "a,b@c"]
    for name in everyone:
        team.send("alice", name, f"for {name}")
    assert [team.drain(name) for name in everyone] == [[f"for {name}"] for name in everyone]
    assert {path.name for path in team.root.iterdir()} == {"repo", "home"}
    assert {path.name for path in team.repo.iterdir()} == {".git", ".agentmail", "sub"}


def test_case_and_unicode_form_do_not_matter(team):
    team.join("Zoë")
    team.ok("alice", "send", "ZOE\u0308", "hi")
    assert team.drain("zoë") == ["hi"]


@pytest.mark.parametrize("name", ["", "  ", "x" * 1001])
def test_what_cannot_be_a_name_is_refused(team, name):
    team.run("alice", "send", "--create", "-r", name, "hi").refused("name")
