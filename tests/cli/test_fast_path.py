"""The commands that run on every turn: the same parse as typer's, and nothing that they do not need."""

import inspect
import json
import os
import shutil
import sys
from unittest import mock

import pytest
import typer
from hypothesis import given, settings
from hypothesis import strategies as st

from agentmail.cli import app, arguments, fast, table
from tests.support.team import unix_only

TYPER = typer.main.get_command(app.build())
HOT = [["send", "bob", "hi"], ["receive"], ["receive", "--hook"], ["status", "ready"], ["recipients"]]
HEAVY = {"typer", "rich", "watchdog", "subprocess", "dataclasses", "tomllib", "portalocker.utils", "asyncio", "mcp"}
OBSERVE = """
import atexit, json, sys
touched = []
sys.addaudithook(lambda event, what: event in ("open", "os.listdir", "os.scandir") and touched.append(str(what[0])))
atexit.register(lambda: json.dump({"modules": list(sys.modules), "touched": touched}, open("../observed", "w")))
from agentmail.cli.main import main
main()
"""


@st.composite
def command_lines(draw):
    command = draw(st.sampled_from(sorted(table.COMMANDS)))
    flags = [spelling for flag in table.COMMANDS[command].flags.values() for spelling in flag.spellings]
    words = st.sampled_from([*flags, "--", "-", "", "bob", "- x", "--help", "-rbob", "ready", "5"])
    return arguments.normalise([command, *draw(st.lists(words, max_size=5))])


@settings(max_examples=300)
@given(command_lines())
def test_whatever_the_fast_path_takes_typer_takes_alike(argv):
    options = fast.parse(argv)
    if options is None:
        return
    function = table.function(argv[0])
    expected = inspect.signature(function).bind(**options)
    expected.apply_defaults()
    with mock.patch.object(sys.modules[function.__module__], function.__name__, return_value=0) as run:
        TYPER.main(argv, standalone_mode=False)
    assert run.call_args.kwargs == expected.arguments


@pytest.mark.parametrize("name", table.COMMANDS)
def test_the_table_lists_what_each_command_takes(name):
    command = table.COMMANDS[name]
    listed = {*command.flags, *([command.words.parameter] if command.words else [])}
    assert listed == set(inspect.signature(table.function(name)).parameters)


@pytest.mark.parametrize("command", HOT, ids=" ".join)
def test_they_import_nothing_heavy_and_read_no_old_mail(team, command, monkeypatch):
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)  # coverage has heavy imports of its own
    team.windows("alice", "bob")
    team.send("bob", "alice", "old")
    team.drain("alice")
    assert team.finish(team.python("alice", OBSERVE, *command)).code == 0
    observed = json.loads((team.root / "observed").read_text())
    unavoidable = {"subprocess"} if sys.platform == "darwin" else set()  # with no /proc it asks psutil, which has it
    assert HEAVY & set(observed["modules"]) <= unavoidable
    assert not [path for path in observed["touched"] if path.startswith(str(team.store / "archive"))]
    assert any(path.startswith(str(team.store)) for path in observed["touched"])


@unix_only
@pytest.mark.parametrize("command", HOT, ids=" ".join)
def test_they_call_tmux_once(team, command):
    team.windows("alice", "bob")
    team.join("alice", "bob")
    (counting := team.home / "tmux").write_text(f'#!/bin/sh\necho >>"$HOME/calls"\nexec {shutil.which("tmux")} "$@"\n')
    counting.chmod(0o755)
    team.ok("alice", *command, env={"PATH": f"{team.home}:{os.environ['PATH']}"})
    assert (team.home / "calls").read_text() == "\n"
