import pytest

from agentmail.mailman.screen import WAKE_LINE, Verdict, read
from agentmail.terminals.pane import Screen


def screen(picture, **fields):
    """`|` marks the cursor."""
    rows = picture.split("\n")
    y = next(number for number, row in enumerate(rows) if "|" in row)
    plain = Screen([row.replace("|", "") for row in rows], rows[y].index("|"), y, True, 100, False, False, "python", "")
    return plain._replace(**fields)


@pytest.mark.parametrize("picture", ["|", "done\n|", "> |", ">>> |", "aider> |", "❯\u00a0|", "› |"])
def test_a_blank_row_or_a_bare_prompt_is_typed_at(picture):
    assert read(screen(picture)).verdict is Verdict.TYPE


@pytest.mark.parametrize(
    "picture",
    [
        *("> half typed|", "> |half typed", "> a <b>|", "> one > |", "Password: |", "> one\n  |", "working...|"),
        *("Continue? |", "Overwrite it?\n> |", "Delete [y/N]\n|", "> |\nesc to interrupt"),
        *(f"> mine {WAKE_LINE}|", f"> {WAKE_LINE} mine|"),
    ],
)
def test_anything_else_is_held_with_a_reason(picture):
    reading = read(screen(picture))
    assert reading.verdict is Verdict.HOLD and reading.reason


def test_our_line_is_submitted_only_while_it_is_in_the_input():
    assert read(screen(f"> {WAKE_LINE}|")).verdict is Verdict.SUBMIT
    assert not read(screen(f"> {WAKE_LINE}\n> |")).has_line


@pytest.mark.parametrize("command", ["bash", "-zsh", "fish", "vim", "less", "ssh", "sudo", "PWSH.EXE"])
def test_programs_for_people_get_a_notice(command):
    assert read(screen("❯ |", command=command)).verdict is Verdict.NOTICE
