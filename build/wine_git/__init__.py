"""A stand-in for Git for Windows, so that the tests which need git can run under Wine."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import freezing
from workshop import call

_SOURCE = Path(__file__).parent


def make(folder: Path) -> None:
    """Leave a git.exe in the folder. It serves repositories on drive Z."""
    folder.mkdir(exist_ok=True)
    words = [sys.executable, "-IS", str(_SOURCE / "linux_side.py"), shutil.which("git") or "git"]
    script = folder / "linux_side.sh"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n', "utf-8")
    script.chmod(0o755)
    where = f"-DFOLDER={json.dumps(f'Z:{folder}', ensure_ascii=False)}"
    options = ("-target", "x86_64-windows-gnu", "-O2", "-s", where)
    call(*freezing.zig(), *options, "-o", "git.exe", _SOURCE / "git.c", cwd=folder)
