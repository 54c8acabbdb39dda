"""Freeze dist/agentmail."""

import sys

from workshop import BINARY, WORK, call, need, python


def run(arguments: list[str]) -> None:
    if sys.platform == "linux":
        need(objdump="binutils")
    folders = ("--distpath", BINARY.parent, "--workpath", WORK / "pyinstaller")
    call(python(), "-m", "PyInstaller", "--noconfirm", "--log-level", "WARN", *folders, "agentmail.spec")
    call(BINARY, "--version")
