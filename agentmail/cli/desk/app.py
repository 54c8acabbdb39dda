"""The screen and the keys of the live `top`."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from prompt_toolkit.application import Application
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.layout import ConditionalContainer, FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.layout.dimension import Dimension
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.widgets import TextArea

from agentmail import text
from agentmail.cli.desk import lines
from agentmail.cli.desk.model import Desk
from agentmail.cli.views.conversation import Spans
from agentmail.errors import AgentmailError, explain

REFRESH = 1.0
_KEYS = "↑↓ pick  n next  a answer  w write  t task  r read  g go to  p pause  q quit"
_KEYS_WHILE_WRITING = "Enter sends  Esc cancels"
_PAGE = 8
_COLOURS = ("red", "green", "yellow", "blue", "magenta", "cyan")


def _fragments(rows: list[Spans]) -> StyleAndTextTuples:
    """Translate rich's names for styles, which the other views use."""
    found: StyleAndTextTuples = []
    for row in rows:
        for piece, style in row:
            found.append((" ".join(f"ansi{word}" if word in _COLOURS else word for word in style.split()), piece))
        found.append(("", "\n"))
    return found[:-1]


class Screen:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._changed = asyncio.Event()
        self._is_writing = Condition(lambda: desk.prompt is not None)
        self._input = TextArea(prompt=self._label, height=Dimension(1, 5), dont_extend_height=True)
        self._page = Window(FormattedTextControl(self._draw_page, focusable=True, show_cursor=False))
        footer = Window(FormattedTextControl(self._draw_footer), dont_extend_height=True)
        layout = HSplit([self._page, ConditionalContainer(self._input, self._is_writing), footer])
        self._app: Application[None] = Application(
            Layout(layout, self._page),
            key_bindings=self._bindings(),
            full_screen=True,
            color_depth=ColorDepth.MONOCHROME if os.environ.get("NO_COLOR") else ColorDepth.ANSI_COLORS_ONLY,
        )
        self._app.ttimeoutlen = 0.05  # how long an Esc may be the start of an arrow key

    def _label(self) -> StyleAndTextTuples:
        return [("bold", f"{text.one_line(self._desk.prompt.label)}: ")] if self._desk.prompt else []

    def _footer(self) -> list[Spans]:
        keys = _KEYS_WHILE_WRITING if self._desk.prompt else _KEYS
        if self._desk.snapshot.board.paused is not None:
            keys = keys.replace("p pause", "p resume")
        return [*lines.outcome(self._desk, self._app.output.get_size().columns), [(keys, "dim")]]

    def _draw_footer(self) -> StyleAndTextTuples:
        return _fragments(self._footer())

    def _draw_page(self) -> StyleAndTextTuples:
        size = self._app.output.get_size()
        below = len(self._footer()) + (1 if self._desk.prompt else 0)
        return _fragments(lines.page(self._desk, max(20, size.columns), max(1, size.rows - below)))

    def _scroll(self, steps: int) -> None:
        self._desk.scrolled = max(0, self._desk.scrolled + steps)

    def _bindings(self) -> KeyBindings:
        desk, bindings = self._desk, KeyBindings()
        actions: dict[str, Callable[[], str | None]] = {
            "up k": partial(desk.move, -1),
            "down j": partial(desk.move, 1),
            "home": lambda: desk.move(-len(desk.names)),
            "end": lambda: desk.move(len(desk.names)),
            "pageup": partial(self._scroll, _PAGE),
            "pagedown": partial(self._scroll, -_PAGE),
            "n tab": desk.move_to_next_in_need,
            "a": desk.answer,
            "w": desk.write,
            "t": partial(desk.write, task=True),
            "r": desk.mark_read,
            "g": desk.jump,
            "p": desk.pause_or_resume,
        }
        for keys, action in actions.items():
            for key in keys.split():
                bindings.add(key, filter=~self._is_writing)(partial(self._act, action))
        for key in ("q", "Q", "c-c"):
            bindings.add(key, filter=~self._is_writing)(lambda event: event.app.exit())
        for key in ("escape", "c-c"):
            bindings.add(key, filter=self._is_writing, eager=True)(partial(self._act, self._close_prompt))
        bindings.add("enter", filter=self._is_writing)(partial(self._act, self._submit))
        return bindings

    def _act(self, action: Callable[[], str | None], _event: object) -> None:
        self._desk.attempt(action)
        self._app.layout.focus(self._input if self._desk.prompt else self._page)
        self._changed.set()

    def _submit(self) -> str:
        """If this fails, the line stays in the input."""
        outcome = self._desk.prompt.submit(self._input.text) if self._desk.prompt else ""
        self._close_prompt()
        return outcome

    def _close_prompt(self) -> None:
        self._desk.prompt = None
        self._input.text = ""

    async def _keep_fresh(self) -> None:
        """Look on another thread, so that a hung terminal holds up no key."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), REFRESH)
            self._changed.clear()
            try:
                self._desk.snapshot = await asyncio.to_thread(self._desk.look)
            except (AgentmailError, OSError) as error:
                self._desk.said = f"error: {explain(error)}"
            self._app.invalidate()

    def run(self) -> None:
        def start() -> None:
            self._app.create_background_task(self._keep_fresh())

        with suppress(EOFError):  # the terminal has closed
            self._app.run(pre_run=start)
