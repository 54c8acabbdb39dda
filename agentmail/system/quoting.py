"""A command as one line for the shell that an agent CLI runs its hooks in."""

import shlex
import sys


def shell_line(words: list[str]) -> str:
    if sys.platform != "win32":
        return shlex.join(words)
    # On Windows that shell is PowerShell, which needs `&` before a quoted program.
    quoted = [word if shlex.quote(word) == word else f'"{word}"' for word in (w.replace("\\", "/") for w in words)]
    return ("& " if quoted[0].startswith('"') else "") + " ".join(quoted)
