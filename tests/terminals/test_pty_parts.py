"""The screen model and the keys of `agentmail run`, with no process."""

import json
import os
import sys

import pytest

from agentmail.terminals import cells
from agentmail.terminals.base import Occupied
from tests.support.team import FIXTURES, eventually

if sys.platform == "win32":
    pytest.skip("needs Unix", allow_module_level=True)

from agentmail.terminals.pty import keys
from agentmail.terminals.pty.screen_model import ScreenModel

REPORTS = "[I [O [?62;4c [>1;2c [12;1R [8;24;80t [?2026;2$y [?5u [?997;1n [97;1:3u [1;1:3A [<35;2;3M [<65;2;3M [MC!!"
STRINGS = ["]11;rgb:0/0/0\a", "]10;?\x1b\\", "P>|kitty\x1b\\", "_Gi=1;OK\x1b\\"]
TYPED = ["a", "\r", "\x1b", "\x1b[A", "\x1b[122;5u", "\x1b[97;1:2u", "\x1b[<0;2;3M", "\x1b[200~\x1b[201~", "\x1b[Ix"]


def test_what_a_terminal_reports_is_not_typing():
    reports = [f"\x1b{each}".encode() for each in (*REPORTS.split(), *STRINGS)]
    assert [each for each in (*reports, b"".join(reports)) if keys.is_typing(each)] == []
    assert [each for each in TYPED if not keys.is_typing(each.encode())] == []


def test_keys_come_back_when_a_mailman_never_ends_its_hold(monkeypatch):
    monkeypatch.setattr(keys, "LONGEST_HOLD", 0.05)
    program, pty = os.pipe()
    held = keys.Keys(pty)
    held.hold(looked_at=1)
    held.pass_on(b"mine")
    assert eventually(lambda: os.read(program, 100)) == b"mine"
    with pytest.raises(Occupied):
        held.insert(b"\r", needs_hold=True)
    os.close(program)
    os.close(pty)


def letters(rows):
    """Each row's text, and how all but its blanks look. The model keeps no variation selector."""
    parsed = cells.parse([row.replace("\ufe0e", "").replace("\ufe0f", "") for row in rows], 0)
    return [(row.text, [look for letter, look in zip(*row, strict=False) if letter != " "]) for row in parsed]


def test_the_model_shows_every_recorded_screen_as_tmux_did():
    paths = sorted((FIXTURES / "screens").glob("*/*.json"))
    assert paths
    for path in paths:
        rows = json.loads(path.read_text("utf-8"))["rows"]
        model = ScreenModel()
        model.resize(200, len(rows))
        model.feed("\r\n".join(rows).encode())
        assert letters(model.screen().rows) == letters(rows), path


def test_the_model_follows_modes_and_takes_no_size_for_the_usual_one():
    model = ScreenModel()
    model.resize(0, 0)
    model.feed(b"\x1b[?1049h\x1b[?25l\x1b[?2004h\x1b]2;busy\a\x1b[3;5H")
    shown = model.screen()
    assert (shown.width, len(shown.rows), shown.cursor_x, shown.cursor_y) == (80, 24, 4, 2)
    assert (shown.full_screen, shown.cursor_visible, shown.title) == (True, False, "busy")
    assert model.brackets_pastes
