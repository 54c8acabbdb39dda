"""A call of a tool that edits files or runs a shell, in the same terms for every CLI."""

import os
import re
import sys
from typing import Any, NamedTuple


class ToolCall(NamedTuple):
    id: str
    folder: str
    files: tuple[str, ...] = ()
    """The absolute paths that it edits."""
    command: str = ""
    """Its line of shell."""
    took: float = 0
    """How many seconds it has run for, if the CLI says."""


class Tools(NamedTuple):
    """The names of a CLI's tools, and of their arguments."""

    edits: tuple[str, ...] = ()
    paths: tuple[str, ...] = ("file_path", "notebook_path")
    patch: str = ""
    """The argument of an edit that holds a patch."""
    shell: str = "Bash"
    shells_folder: str = ""
    question: str | None = None
    """The tool with which its model asks the person a question."""

    @property
    def shells(self) -> tuple[str, ...]:
        """On Windows a CLI may have a tool for PowerShell beside its usual one, or in its place."""
        return (self.shell, "PowerShell", "powershell") if sys.platform == "win32" else (self.shell,)

    def call(self, name: str, call_id: str, folder: str, given: dict[str, Any]) -> ToolCall | None:
        texts = {key: value for key, value in given.items() if isinstance(value, str)}
        if name in self.shells:
            moved = texts.get(self.shells_folder)
            return shell(call_id, os.path.join(folder, moved) if moved else folder, texts.get("command", ""))
        if name not in self.edits:
            return None
        return edit(
            call_id, folder, [*(texts.get(each, "") for each in self.paths), *patched(texts.get(self.patch, ""))]
        )


def edit(call_id: str, folder: str, paths: list[str]) -> ToolCall | None:
    files = tuple(os.path.join(folder, os.path.expanduser(each)) for each in paths if each and "\0" not in each)
    return ToolCall(call_id, folder, files) if files else None


def shell(call_id: str, folder: str, command: str) -> ToolCall | None:
    return ToolCall(call_id, folder, command=command) if command else None


def plain_mail_pattern() -> str:
    """Return what a line that runs one mail command, and nothing else, must match whole. JavaScript reads it too.

    It holds for sh, fish and PowerShell alike. The last two have no here-documents, and run nothing of such a line.
    """
    from agentmail.clis.config import MAIL_COMMANDS

    word = r"""(?:[\w@%+=:,./-]|'[^'\\‘-‟]*'|"[^"$`\\‘-‟]*")+"""
    unexpanded_text = r" +<<'(\w+)'\n(?:(?!\1)[^\n]*\n)*\1"
    return rf"agentmail +(?:{'|'.join(MAIL_COMMANDS)})(?: +{word})*(?: +2>&1)?(?:{unexpanded_text})?"


def is_plain_mail(command: str) -> bool:
    return bool(re.fullmatch(plain_mail_pattern(), command.strip()))


def patched(patch: str) -> list[str]:
    """Return the paths in a patch of the kind that OpenAI's models write."""
    heads = ("*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:")
    lines = map(str.strip, patch.split("\n"))
    return [line.partition(":")[2].strip() for line in lines if line.startswith(heads)]
