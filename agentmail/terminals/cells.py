"""A captured screen as characters with their looks."""

import re
from typing import NamedTuple

_ESCAPE = re.compile(r"\x1b\[([0-9;:]*)m|\x1b\].*?(?:\x07|\x1b\\)")


class Look(NamedTuple):
    dim: bool = False
    reverse: bool = False
    grey: bool = False
    shaded: bool = False
    """Whether it has a background colour of its own."""


class Row(NamedTuple):
    text: str
    """Without its trailing blanks."""
    looks: tuple[Look, ...]

    def is_suggestion(self, start: int) -> bool:
        """Whether all from `start` on is dim, but for a first cell that shows the cursor."""
        cells = [look for letter, look in zip(self.text[start:], self.looks[start:], strict=False) if letter.strip()]
        if len(cells) > 1 and self.looks[start].reverse and self.text[start].strip():
            del cells[0]
        return all(look.dim for look in cells)


def above(rows: list[Row], top: int, count: int) -> list[str]:
    """Return the text of the last `count` rows above row `top` that are not blank."""
    return [row.text for row in rows[:top] if row.text][-count:]


def _is_grey(colour: list[int]) -> bool:
    if colour[:1] == [5]:
        return colour[-1] == 8 or 238 <= colour[-1] <= 250
    return len(set(colour[1:])) == 1 and 64 <= colour[-1] <= 192


def _after(look: Look, parameters: str) -> Look:
    codes = iter(parameters.split(";"))
    for parameter in codes:
        code, *colour = (int(part or 0) for part in parameter.replace("::", ":").split(":"))
        if code in (38, 48, 58) and not colour:
            colour = [int(next(codes, "") or 0)]
            colour += [int(next(codes, "") or 0) for _ in range(1 if colour == [5] else 3)]
        if code == 0:
            look = Look()
        elif code in (2, 22):
            look = look._replace(dim=code == 2)
        elif code in (7, 27):
            look = look._replace(reverse=code == 7)
        elif 40 <= code <= 49 or 100 <= code <= 107:
            look = look._replace(shaded=code != 49)
        elif 30 <= code <= 39 or 90 <= code <= 97:
            look = look._replace(grey=code == 90 or (code == 38 and _is_grey(colour)))
    return look


def parse(rows: list[str], at_least: int) -> list[Row]:
    """A look carries from one row to the next."""
    look, parsed = Look(), []
    for row in rows:
        text, looks = "", list[Look]()
        for place, piece in enumerate(_ESCAPE.split(row)):
            if place % 2 == 0:
                text += piece
                looks += [look] * len(piece)
            elif piece is not None:
                look = _after(look, piece)
        parsed.append(Row(text.replace("\xa0", " ").rstrip(), tuple(looks)))
    return parsed + [Row("", ())] * (at_least - len(parsed))
