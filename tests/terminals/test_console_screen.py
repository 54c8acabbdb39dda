import pytest

from agentmail.terminals.windows.console_screen import foreground, row


def cells(text, attributes=0x07):
    data = text.encode("utf-16-le")
    return [(int.from_bytes(data[at : at + 2], "little"), attributes) for at in range(0, len(data), 2)]


def test_colours_become_sgr_and_trailing_blanks_go():
    line = [*cells("> "), *cells("T", 0x4007), *cells("ype here", 0x08), *cells("!", 0x04), *cells("   ")]
    assert row(line) == "> \x1b[0;7mT\x1b[0;90mype here\x1b[0;31m!\x1b[0m"
    assert row(line, styled=False) == "> Type here!"


def test_a_wide_character_counts_once():
    high, low = cells("😀")
    assert row([*cells("日", 0x107), *cells("日", 0x207), (high[0], 0x107), (low[0], 0x207)]) == "日😀"


@pytest.mark.parametrize(
    ("readers", "cursor_row", "programs"),
    [
        ("pwsh cmd node codex", "> ", "node codex"),
        ("cmd python pwsh", "❯", "pwsh"),
        ("cmd server", r"C:\work>", "cmd"),
        ("pwsh server", r"(.venv) PS C:\work>", "pwsh"),
        ("python", r"C:\work>", "python"),
        ("", ">", ""),
    ],
)
def test_the_programs_that_keys_could_reach(readers, cursor_row, programs):
    assert readers.split()[foreground(readers.split(), cursor_row)] == programs.split()
