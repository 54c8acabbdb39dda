"""Plain tables."""

from agentmail import text


def aligned(rows: list[list[str]]) -> list[str]:
    """Return a line for each row, with every column as wide as its widest cell."""
    cells = [[text.one_line(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(_padded, row, widths)).rstrip() for row in cells]


def _padded(cell: str, width: int) -> str:
    return cell + " " * (width - _width(cell))


def _width(cell: str) -> int:
    """Return the columns that it takes on a terminal."""
    if cell.isascii():
        return len(cell)
    from prompt_toolkit.utils import get_cwidth

    return get_cwidth(cell)
