"""What a pattern matches, and which patterns overlap."""

import itertools
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from agentmail.guard import globs, patterns

ELEMENTS = ["a", "b", "*", "?", "[ab]", "[!a]"]
SEGMENT = st.lists(st.sampled_from(ELEMENTS), min_size=1, max_size=3).map("".join).filter(lambda each: "**" not in each)
GLOB = st.tuples(st.lists(st.sampled_from(["a", "b", "*", "**"]), max_size=2), st.sampled_from(["a", "b", "*"])).map(
    lambda parts: "/".join([*parts[0], parts[1]])
)
# Each is long enough to hold the shortest path that two such patterns share.
NAMES = ["".join(each) for length in range(1, 6) for each in itertools.product("abc", repeat=length)]
PATHS = ["/".join(each) for depth in range(1, 6) for each in itertools.product("ab", repeat=depth)]


@cache
def matched(glob):
    return {each for each in NAMES + PATHS if globs.matches(glob, each)}


@given(st.tuples(SEGMENT, SEGMENT) | st.tuples(GLOB, GLOB))
def test_two_globs_overlap_exactly_when_some_path_matches_both(pair):
    assert globs.overlap(*pair) == bool(matched(pair[0]) & matched(pair[1]))


@given(GLOB)
def test_a_glob_matches_as_gitignore_does_but_for_what_lies_below_a_match(glob):
    ours, spec = matched(glob), GitIgnoreSpec.from_lines([f"/{glob}"])
    with_all_below = {path for path in PATHS if any(f"{path}/".startswith(f"{each}/") for each in ours)}
    assert with_all_below == set(spec.match_files(PATHS))


def test_many_stars_take_no_long_search():
    assert not globs.matches("**/" * 40 + "*a" * 100 + "b", "a/" * 40 + "a" * 250)
    assert not globs.overlap("*a" * 100 + "b", "*a" * 100 + "c")


@pytest.mark.parametrize(
    ("written", "yes", "no"),
    [
        ("*.py", "sub/a.py", "sub/deep/a.py"),
        ("*", "sub/a", "sub/deep/a"),
        ("*/", "sub/deep/er/a", "sub/a"),
        ("**", "sub/deep/a", "a"),
        (".", "sub/deep/a", "a"),
        ("../**/*.md", "a.md", "a.md/b"),
        ("planned", "sub/planned/a", "sub/planned2"),
        ("new.py", "sub/new.py", "sub/new.py/a"),
        ("[id]/page.tsx", "sub/[id]/page.tsx", "sub/i/page.tsx"),
        ("[^a]x", "sub/bx", "sub/ax"),
        ("a**b[", "sub/axb[", "sub/a/b["),
    ],
)
def test_a_pattern_starts_at_the_current_folder(team, store, written, yes, no):
    (team.repo / "sub" / "[id]").mkdir()
    found = patterns.parse(store, written, str(team.repo / "sub")).globs
    assert [any(globs.matches(each, path) for each in found) for path in (yes, no)] == [True, False]
