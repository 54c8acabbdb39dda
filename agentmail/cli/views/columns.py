"""Plain tables."""

from agentmail import text


def aligned(rows: list[list[str]]) -> list[str]:
    """Return a line for each row, with every column as wide as its widest cell."""
    cells = [[text.one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells]
