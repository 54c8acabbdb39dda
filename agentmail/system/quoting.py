"""A command as one line for the shell that an agent CLI runs its hooks in."""

import shlex
import sys


def shell_line(words: list[str], *, powershell: bool = False) -> str:
    if sys.platform != "win32":
        return shlex.join(words)
    # Forward slashes and double quotes mean the same to Git Bash, cmd and PowerShell.
    quoted = [word if shlex.quote(word) == word else f'"{word}"' for word in (w.replace("\\", "/") for w in words)]
    return ("& " if powershell and quoted[0].startswith('"') else "") + " ".join(quoted)
