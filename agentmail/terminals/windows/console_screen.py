"""A Windows console's cells and processes, put in the terms of a tmux pane. No I/O."""

import re
import struct
from itertools import groupby

from agentmail.terminals.programs import SHELLS

_SHELL_PROMPT = re.compile(r"(\(.*\) )?(PS\b.*|[A-Za-z]:\\.*|\\\\.*)>")
_PLAIN, _SECOND_HALF, _REVERSE = 0x07, 0x200, 0x4000
_ANSI = (0, 4, 2, 6, 1, 5, 3, 7)  # the console counts blue, green, red


def _style(attributes: int) -> str:
    codes = ["0"]
    if (ink := attributes & 0xF) != _PLAIN:
        codes.append(str((90 if ink & 8 else 30) + _ANSI[ink & 7]))
    if attributes & _REVERSE:
        codes.append("7")
    return f"\x1b[{';'.join(codes)}m"


def row(cells: list[tuple[int, int]], *, styled: bool = True) -> str:
    """One row as text, with its colours as SGR sequences. A wide character fills two cells and counts once."""
    # Both halves of a surrogate pair are needed, however they are marked.
    kept = [cell for cell in cells if not cell[1] & _SECOND_HALF or 0xDC00 <= cell[0] <= 0xDFFF]
    while kept and kept[-1][0] in (0, 0x20) and not kept[-1][1] & _REVERSE:
        kept.pop()
    parts, last = [], _style(_PLAIN)
    for style, run in groupby(kept, lambda cell: _style(cell[1] if styled else _PLAIN)):
        units = [max(unit, 0x20) for unit, _ in run]
        parts += [style if style != last else "", struct.pack(f"<{len(units)}H", *units).decode("utf-16-le", "replace")]
        last = style
    return "".join(parts) + ("" if last == _style(_PLAIN) else _style(_PLAIN))


def foreground(readers: list[str], cursor_row: str) -> slice:
    """Which of the programs that have the console for stdin, oldest first, a key could reach.

    Windows has no foreground job. It is those that came after the last shell, unless there are none, or that shell
    has left them in the background and shows its own prompt.
    """
    after = max((place + 1 for place, program in enumerate(readers) if program in SHELLS), default=0)
    if after and (after == len(readers) or _SHELL_PROMPT.match(cursor_row)):
        return slice(after - 1, after)
    return slice(after, None)
