"""What every adapter must do, tried on the events that its CLI really sends."""

import json
import os
import re
from pathlib import Path

import pytest

from agentmail import clis
from agentmail.clis.events import Moment, Reply
from agentmail.clis.plugins import PluginAdapter
from agentmail.terminals import cells
from agentmail.terminals.base import Screen
from tests import made_up
from tests.support.clis import hooks_in, recorded

NEEDED = (Moment.START, Moment.PROMPT, Moment.TOOL, Moment.STOP, Moment.END)


@pytest.fixture(params=[*clis.MODULES, "parrot"])
def adapter(request, monkeypatch):
    made_up.add(monkeypatch.setitem)
    return clis.named(request.param)


@pytest.mark.parametrize("moment", NEEDED)
def test_it_parses_the_event_of_each_moment(adapter, moment):
    event = adapter.parse(recorded(adapter.name, moment.value))
    assert event.moment is moment
    assert event.conversation
    assert not event.carries_on


def test_it_refuses_what_is_no_event_and_passes_over_an_unknown_one(adapter):
    with pytest.raises(ValueError):
        adapter.parse({})
    start = recorded(adapter.name, "start")
    renamed = {key: "Later" if value == adapter.parse(start).name else value for key, value in start.items()}
    assert adapter.parse(renamed) is None


@pytest.mark.parametrize("moment", NEEDED[:-1])
def test_its_reply_carries_the_text_whole_and_is_empty_without_any(adapter, moment):
    event = adapter.parse(recorded(adapter.name, moment.value))
    assert adapter.render(event, Reply()) == {}
    written = json.dumps(adapter.render(event, Reply("for the\nmodel", "for the person")))
    assert "for the\\nmodel" in written
    assert "for the person" in written
    assert '"allow"' not in written


def test_its_program_is_known_by_name_alone_or_under_a_runtime(adapter):
    for arguments in ([adapter.name], [f"C:\\bin\\{adapter.name}.EXE"], ["node", "--flag", f"/bin/{adapter.name}"]):
        assert clis.name_of(arguments) == adapter.name
    assert clis.name_of(["vim", adapter.name]) == ""


@pytest.mark.parametrize("row", ["", "$ ", "❯ ", ">>> ", "Password:"])
def test_it_finds_no_input_of_its_own_on_another_programs_screen(adapter, row):
    screen = Screen([row], len(row), 0, True, 80, False, False, "sh", "")
    assert adapter.find_input(cells.parse(screen.rows, 1), screen) is None


@pytest.mark.parametrize("flags", [[], ["--project"]])
def test_setup_hooks_each_of_its_events_once_and_can_be_undone(adapter, team, flags):
    folder = team.repo if flags else team.home
    made = team.ok(None, "setup", adapter.name, "--json", *flags).objects
    assert all(each["path"].startswith(str(folder)) for each in made)
    if isinstance(adapter, PluginAdapter):
        assert re.search(rf'"hook",\s+"{adapter.name}",\s+"serve"', Path(made[0]["path"]).read_text("utf-8"))
    elif adapter.has_project_hooks or not flags:
        assert set(hooks_in(made[0]["path"])) >= set(adapter.events)
    again = team.ok(None, "setup", adapter.name, "--json", *flags).objects
    assert {each["action"] for each in again} == {"unchanged"}
    team.ok(None, "setup", adapter.name, "--remove", *flags)
    assert not any(os.path.exists(each["path"]) for each in made)
