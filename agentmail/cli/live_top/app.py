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
from agentmail.cli.live_top import lines
from agentmail.cli.live_top.model import Model
from agentmail.cli.views.conversation import Spans
from agentmail.errors import AgentmailError, explain

REFRESH = 1.0
_KEYS = (
    "↑↓ pick  n next  a answer  w write  t task  r read  g go to  v screen",
    "s spawn  x stop  o restore  m move tasks  p pause  q quit",
)
_KEYS_WHILE_WRITING = "Enter sends  Esc cancels"
_PAGE = 8
_COLOURS = ("red", "green", "yellow", "blue", "magenta", "cyan")


def _fragments(rows: list[Spans]) -> StyleAndTextTuples:
    """Translate the names for styles that the other views use."""
    found: StyleAndTextTuples = []
    for row in rows:
        for piece, style in row:
            found.append((" ".join(f"ansi{word}" if word in _COLOURS else word for word in style.split()), piece))
        found.append(("", "\n"))
    return found[:-1]


class Screen:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._changed = asyncio.Event()
        self._is_writing = Condition(lambda: model.prompt is not None)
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
        return [("bold", f"{text.one_line(self._model.prompt.label)}: ")] if self._model.prompt else []

    def _footer(self) -> list[Spans]:
        columns = self._app.output.get_size().columns
        keys = _KEYS_WHILE_WRITING if self._model.prompt else ("  " if columns > 130 else "\n").join(_KEYS)
        if self._model.view.board.paused is not None:
            keys = keys.replace("p pause", "p resume")
        return [*lines.outcome(self._model, columns), *([(row, "dim")] for row in keys.split("\n"))]

    def _draw_footer(self) -> StyleAndTextTuples:
        return _fragments(self._footer())

    def _draw_page(self) -> StyleAndTextTuples:
        size = self._app.output.get_size()
        below = len(self._footer()) + (1 if self._model.prompt else 0)
        return _fragments(lines.page(self._model, max(20, size.columns), max(1, size.rows - below)))

    def _scroll(self, steps: int) -> None:
        self._model.scrolled = max(0, self._model.scrolled + steps)

    def _bindings(self) -> KeyBindings:
        model, bindings = self._model, KeyBindings()
        actions: dict[str, Callable[[], str | None]] = {
            "up k": partial(model.move, -1),
            "down j": partial(model.move, 1),
            "home": lambda: model.move(-len(model.names)),
            "end": lambda: model.move(len(model.names)),
            "pageup": partial(self._scroll, _PAGE),
            "pagedown": partial(self._scroll, -_PAGE),
            "n tab": model.move_to_next_in_need,
            "a": model.answer,
            "w": model.write,
            "t": partial(model.write, task=True),
            "m": model.assign,
            "r": model.mark_read,
            "g": model.jump,
            "v": model.toggle_screen,
            "s": model.spawn,
            "x": model.stop,
            "o": model.restore,
            "p": model.pause_or_resume,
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
        self._model.attempt(action)
        self._app.layout.focus(self._input if self._model.prompt else self._page)
        self._changed.set()

    def _submit(self) -> str:
        """If this fails, the line stays in the input."""
        outcome = self._model.prompt.submit(self._input.text) if self._model.prompt else ""
        self._close_prompt()
        return outcome

    def _close_prompt(self) -> None:
        self._model.prompt = None
        self._input.text = ""

    async def _keep_fresh(self) -> None:
        """Look on another thread, so that a hung terminal holds up no key."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), REFRESH)
            self._changed.clear()
            try:
                self._model.view = await asyncio.to_thread(self._model.look)
            except (AgentmailError, OSError) as error:
                self._model.said = f"error: {explain(error)}"
            self._app.invalidate()

    def run(self) -> None:
        def start() -> None:
            self._app.create_background_task(self._keep_fresh())

        with suppress(EOFError):  # the terminal has closed
            self._app.run(pre_run=start)
