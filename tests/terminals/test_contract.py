"""What every terminal's backend must do. The Windows console joins where there is one."""

import sys
from contextlib import suppress

import pytest

from agentmail import terminals
from agentmail.identity import panes
from agentmail.store import entries
from agentmail.terminals import cells
from agentmail.terminals.base import Gone, Server, Unreachable
from tests import made_up
from tests.support.bare_terminal import run_stand_in
from tests.support.pane_agent import PaneAgent
from tests.support.team import eventually


class SlatePane:
    def __init__(self, team, monkeypatch):
        made_up.add(monkeypatch.setitem)
        (team.root / "slates").mkdir()
        self._file = team.root / "slates" / "left"
        self._file.write_text("agent> ")
        self.address = terminals.detect({"SLATE": str(self._file)})

    def submitted(self):
        return [row.removeprefix("agent> ") for row in self._file.read_text().split("\n")[:-1] if "agent>" in row]

    def close(self):
        self._file.unlink()


class SystemPane:
    """A tmux pane, or on Windows a console."""

    def __init__(self, team, store):
        self._agent = PaneAgent(team, "bob").ready_as("bob")
        self.address = panes.recorded(store, entries.load(store)["bob"])
        self._team = team

    def submitted(self):
        return self._agent.lines

    def close(self):
        if sys.platform == "win32":
            self._agent.process.kill()
        else:
            self._team.on_pane("agent-bob", "kill-pane")


class RunPane:
    def __init__(self, team, request):
        request.getfixturevalue("no_mailman_starts")
        terminal = run_stand_in(team, "bob")
        request.addfinalizer(terminal.close)
        self.address, self.close = terminal.address_of("bob"), terminal.close
        self._team = team

    def submitted(self):
        return self._team.journal("bob", "line")


@pytest.fixture(params=["console", "slate"] if sys.platform == "win32" else ["tmux", "pty", "slate"])
def pane(request, team, store, monkeypatch):
    if request.param == "pty":
        opened = RunPane(team, request)
    else:
        opened = SlatePane(team, monkeypatch) if request.param == "slate" else SystemPane(team, store)
    assert opened.address.server.kind == request.param
    return opened


@pytest.fixture
def terminal(pane):
    return terminals.connect(pane.address.server)


def cursor_row(terminal, pane):
    screen = terminal.look(pane.address)
    return cells.parse(screen.rows, screen.cursor_y + 1)[screen.cursor_y].text


def test_it_lists_the_pane(terminal, pane):
    assert [each.address for each in terminal.panes()] == [pane.address]


def test_an_empty_environment_names_no_pane(terminal):
    assert terminal.detect({}) is None


def test_a_paste_shows_at_the_cursor_and_only_enter_submits_it(terminal, pane):
    eventually(lambda: cursor_row(terminal, pane) == "agent>")
    terminal.paste(pane.address, 'say "a;b" #{c}')
    eventually(lambda: cursor_row(terminal, pane) == 'agent> say "a;b" #{c}')
    assert pane.submitted() == []
    terminal.press_enter(pane.address)
    assert eventually(pane.submitted) == ['say "a;b" #{c}']


def test_a_notice_gives_the_program_no_input(terminal, pane):
    eventually(lambda: cursor_row(terminal, pane) == "agent>")
    terminal.notice(pane.address, terminal.look(pane.address), "a notice")
    terminal.look(pane.address)
    terminal.paste(pane.address, "typed")
    eventually(lambda: cursor_row(terminal, pane).endswith("typed"))
    terminal.press_enter(pane.address)
    assert eventually(pane.submitted) == ["typed"]


def test_a_label_is_kept_whole_or_not_at_all(terminal, pane):
    before = terminal.panes()[0]
    terminal.label(pane.address, "Zoë #{pid};")
    after = terminal.panes()[0]
    assert (after.name, after.bound) in [("Zoë #{pid};", True), (before.name, False)]


def test_a_closed_pane_is_no_longer_listed_or_shown(terminal, pane, store):
    def is_known_to_be_closed():
        with suppress(Unreachable):  # a server that is ending breaks off its answer
            return panes.Panes(store).at(pane.address) is None

    pane.close()
    eventually(is_known_to_be_closed)
    with pytest.raises(Unreachable):
        terminal.look(pane.address)


def test_a_server_that_never_was_is_gone(terminal, team):
    with pytest.raises(Gone):
        terminals.connect(Server(terminal.kind, str(team.root / "nothing"))).panes()
