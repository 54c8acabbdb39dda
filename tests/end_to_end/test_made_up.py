"""A new CLI is one file, and so is a new terminal."""

import ast
import json
import re
from pathlib import Path

import pytest

import agentmail
from agentmail import clis
from agentmail.wake import WAKE_LINE
from tests import made_up
from tests.made_up.parrot import PROMPT
from tests.support.team import unix_only

SOURCE = Path(agentmail.__file__).parent


@pytest.fixture
def pane(team, monkeypatch):
    made_up.add(monkeypatch.setitem)
    (team.root / "slates").mkdir()
    path = team.root / "slates" / "left"
    path.write_text(PROMPT)
    return path


@unix_only
def test_mail_wakes_a_made_up_cli_in_a_made_up_terminal(team, pane, mailman):
    def hook(what, **fields):
        event = json.dumps({"perch": "one", "what": what} | fields).encode()
        return json.loads(
            team.ok(None, "hook", "parrot", stdin=event, env={"SLATE": str(pane), "PARROT_PERCH": "one"}).out or "{}"
        )

    team.ok(None, "setup", "parrot")
    assert " hook parrot" in (team.home / ".parrot" / "hooks.json").read_text()
    mailman.open()
    assert "You are **parrot**" in hook("hatch")["learn"]
    pane.write_text(f"{PROMPT}a draft")
    team.send("alice", "parrot", "a cracker")
    mailman.pass_time(2)
    assert pane.read_text() == f"{PROMPT}a draft"
    pane.write_text(PROMPT)
    mailman.pass_time(2)
    assert pane.read_text() == f"{PROMPT}{WAKE_LINE}\n{PROMPT}"
    assert "> a cracker" in hook("hear", words=WAKE_LINE)["learn"]


def test_a_terminal_that_keeps_no_names_gets_its_bindings_from_the_store(team, pane):
    inside = {"SLATE": str(pane)}
    team.run(None, "name", env=inside).refused("has no name", code=2)
    team.ok(None, "name", "polly", env=inside)
    assert team.ok(None, "name", env=inside).out == "polly\n"


def words_in_code(path):
    """Its names and strings, less the docstrings, which hold the help."""
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if id(node) not in docstrings:
            yield from (value for _, value in ast.iter_fields(node) if isinstance(value, str))


@pytest.mark.parametrize(
    ("home", "names"),
    [("clis", "|".join(rf"(?<![a-z]){name}(?![a-z])" for name in clis.MODULES)), ("terminals", "(?<!--)tmux")],
)
def test_no_code_outside_its_own_folder_names_a_cli_or_a_terminal(home, names):
    def named_in(paths):
        return {(path.name, word) for path in paths for word in words_in_code(path) if re.search(names, word, re.I)}

    inside = set((SOURCE / home).rglob("*.py"))
    assert named_in(inside)
    assert named_in(set(SOURCE.rglob("*.py")) - inside) == set()
