"""The examples in the README and the docs run as they are written."""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest

from agentmail import Agent
from tests.support.team import COMMAND, eventually, require, unix_only

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLES = ROOT / "docs" / "examples"
ID = r"(?:(?<=#)|(?<=ID: )|(?<=To: )|(?<=reply )|(?<=done ))[0-9A-Za-z]{8}\b"


def blocks(language, pages):
    for page in pages:
        for number, block in enumerate(re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))):
            yield pytest.param(block, id=f"{page.name}-{number}")


@pytest.mark.parametrize(
    "block",
    list(blocks("console", [PAGES[0], *(ROOT / "docs" / f"{name}.md" for name in ("conversations", "team", "tasks"))])),
)
def test_a_console_example_prints_what_it_shows(team, block):
    steps = re.findall(r"(?ms)^(\w+)\$ agentmail (.*?)\n(.*?)(?=^\w+\$ |\Z)", block)
    team.join(*{who for who, _, _ in steps})
    ids, askers = {}, []
    for who, line, shown in steps:
        words = [ids.get(word, word) for word in shlex.split(line)]
        if words[0] == "ask":
            askers.append(team.start(who, *words))
            eventually(lambda: team.unread(words[1]))  # noqa: B023
            continue
        printed = team.ok(who, *words).out
        ids |= dict(zip(re.findall(ID, shown), re.findall(ID, printed), strict=True))
        expected = re.sub(ID, lambda found: ids[found[0]], shown)  # noqa: B023
        assert re.sub(r"PID: \d+", "", printed).strip() == re.sub(r"PID: \d+", "", expected).strip()
    assert steps
    assert all(team.finish(asker).code == 0 for asker in askers)


@pytest.mark.parametrize("block", list(blocks("python", PAGES)))
def test_a_python_example_runs(team, block):
    assert team.finish(team.python(None, block)) == (0, "", "")


def test_the_orchestrator_gathers_every_answer(team):
    ran = team.finish(team.start(None, command=[sys.executable, EXAMPLES / "orchestrator.py"]))
    assert (ran.code, ran.err) == (0, "")
    assert [int(line.split()[0]) for line in ran.out.splitlines()] == [1, 2, 3, 4, 5]


@unix_only
def test_the_node_worker_answers_and_ends_with_the_team(team):
    require("node")
    (launcher := team.home / "agentmail").write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    launcher.chmod(0o755)
    path = {"PATH": f"{team.home}:{os.environ['PATH']}"}
    worker, boss = team.start("shouter", command=["node", EXAMPLES / "worker.js"], env=path), Agent("boss")
    assert [boss.ask("shouter", word, create=True, timeout=60).payload for word in ("one", "two")] == ["ONE", "TWO"]
    eventually(lambda: not team.unread("shouter"))
    team.ok("boss", "abort", "done")
    assert worker.wait(60) == 4


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], anchor


def test_every_command_that_we_show_quotes_a_name_that_powershell_would_drop():
    texts = [*PAGES, *(path for path in (ROOT / "agentmail").rglob("*") if path.suffix in (".py", ".js"))]
    bare = re.compile(r"\b(send|ask) (@(user|all)|\{names\.PERSON\})")
    assert [path.name for path in texts if bare.search(path.read_text("utf-8"))] == []
