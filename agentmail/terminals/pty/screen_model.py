"""What a terminal would show, by Ghostty's own emulator. It answers no query, since the real terminal does."""

from typing import Any

import pyghostty
from pyghostty import ffi, lib
from pyghostty.core import init_sized, read_buf

from agentmail.terminals.base import Screen

_BRACKETED_PASTE = 2004


class ScreenModel:
    def __init__(self) -> None:
        self._terminal = pyghostty.Terminal(scrollback=0)

    def feed(self, output: bytes) -> None:
        self._terminal.feed(output)

    def resize(self, columns: int, rows: int) -> None:
        """A terminal that tells no size is taken for 80 by 24, as programs take it."""
        self._terminal.resize(columns or 80, rows or 24)

    @property
    def brackets_pastes(self) -> bool:
        return bool(self._terminal.mode(_BRACKETED_PASTE))

    @property
    def is_between_sequences(self) -> bool:
        return bool(self._terminal.get("vt_ground", "bool"))

    def screen(self) -> Screen:
        terminal = self._terminal
        columns, rows = terminal.size
        title = terminal.get("title", "GhosttyString")
        return Screen(
            rows=[self._row(y, columns) for y in range(rows)],
            cursor_x=terminal.get("cursor_x"),
            cursor_y=terminal.get("cursor_y"),
            cursor_visible=terminal.get("cursor_visible", "bool"),
            width=columns,
            in_mode=False,
            full_screen=terminal.get("active_screen", "GhosttyTerminalScreen") != lib.GHOSTTY_TERMINAL_SCREEN_PRIMARY,
            command="",
            title=ffi.buffer(title.ptr, title.len)[:].decode(errors="replace") if title.len else "",
        )

    def _row(self, y: int, columns: int) -> str:
        """Return a row with its SGR sequences. pyghostty wraps only the formatter for plain text."""
        selection = init_sized("GhosttySelection")
        start, end = self._terminal.ref(0, y), self._terminal.ref(columns - 1, y)
        selection.start, selection.end = start[0], end[0]
        options = init_sized("GhosttyFormatterTerminalOptions")
        options.emit = lib.GHOSTTY_FORMATTER_FORMAT_VT
        options.selection = selection
        formatter: Any = ffi.new("GhosttyFormatter*")
        if failure := lib.ghostty_formatter_terminal_new(ffi.NULL, formatter, self._terminal._t[0], options[0]):
            raise pyghostty.GhosttyError(f"no formatter: {failure}")
        try:
            return str(read_buf(lambda *buffer: lib.ghostty_formatter_format_buf(formatter[0], *buffer)))
        finally:
            lib.ghostty_formatter_free(formatter[0])
