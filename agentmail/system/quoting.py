"""A command as one line for a shell of Windows. A line that needs no quotes suits each of them, and Git Bash too."""

import re

_PLAIN = re.compile(r"[A-Za-z0-9_:./-]+")


def _with_slashes(words: list[str]) -> list[str]:
    return [word.replace("\\", "/") for word in words]


def for_cmd(words: list[str]) -> str:
    return " ".join(word if _PLAIN.fullmatch(word) else f'"{word}"' for word in _with_slashes(words))


def _in_single_quotes(word: str) -> str:
    """PowerShell expands nothing between these, and takes the curly ones for the same."""
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"


def for_powershell(words: list[str]) -> str:
    line = " ".join(word if _PLAIN.fullmatch(word) else _in_single_quotes(word) for word in _with_slashes(words))
    return f"& {line}" if line.startswith("'") else line
