"""The examples in the README and the docs run as they are written."""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest
import reference_pages

from agentmail import Agent
from agentmail.cli import reference, table
from agentmail.clis.config import MAIL_COMMANDS
from agentmail.store import user_config
from agentmail.store.settings import Settings
from tests.support.team import COMMAND, eventually, require, unix_only

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLES = ROOT / "docs" / "examples"
ID = r"(?:(?<=#)|(?<=ID: )|(?<=To: )|(?<=reply )|(?<=done ))[0-9A-Za-z]{8}\b"


def blocks(language, pages):
    for page in pages:
        for number, block in enumerate(re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))):
            yield pytest.param(block, id=f"{page.name}-{number}")


@pytest.mark.parametrize("block", list(blocks("console", PAGES)))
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


@pytest.mark.parametrize("file", reference_pages.PAGES)
def test_a_generated_page_is_what_the_code_gives(file):
    """`python build/tasks.py reference` writes it anew."""
    assert (reference_pages.FOLDER / file).read_text("utf-8") == reference_pages.PAGES[file]()


def test_the_references_leave_out_no_command_and_no_setting():
    assert sorted(name for names in reference.GROUPS.values() for name in names) == sorted({*table.COMMANDS} - {"hook"})
    assert set(reference.TEAM_SETTINGS) == set(Settings._fields)
    assert set(reference.USER_SETTINGS) == set(user_config.KEYS)


def test_the_commands_that_need_no_dialog_are_those_that_the_manual_lists():
    listed = re.search(r"need no dialog: (.*?)\.", (reference_pages.FOLDER / "agents.md").read_text("utf-8"))[1]
    assert tuple(re.findall(r"`(\w+)`", listed)) == MAIL_COMMANDS


def test_the_manual_is_short():
    written = [page for page in PAGES if page.name not in reference_pages.PAGES]
    assert sum(len(page.read_text("utf-8").split()) for page in written) < 18_000


def test_every_file_that_the_manual_names_is_there():
    named = {each for page in PAGES for each in re.findall(r"`([\w/]+/\w+\.(?:py|c|js))`", page.read_text("utf-8"))}
    places = (ROOT, ROOT / "agentmail", ROOT / "tests")
    assert [each for each in named if "NAME" not in each and not any((place / each).exists() for place in places)] == []


def test_every_command_that_we_show_quotes_a_name_that_powershell_would_drop():
    texts = [*PAGES, *(path for path in (ROOT / "agentmail").rglob("*") if path.suffix in (".py", ".js"))]
    bare = re.compile(r"\b(send|ask) (@(user|all)|\{names\.PERSON\})")
    assert [path.name for path in texts if bare.search(path.read_text("utf-8"))] == []
