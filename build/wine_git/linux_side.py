"""Run Linux's git for git.c: linux_side.py GIT STEM WINDOWS_PROGRAM ARGUMENT..."""

import re
import subprocess
import sys
from pathlib import Path


def on_linux(word: str) -> str:
    """Wine's drive Z is Linux's root."""
    return word[2:].replace("\\", "/") if re.match(r"[Zz]:[\\/]", word) else word


git, stem, _, *arguments = map(on_linux, sys.argv[1:])
given = Path(f"{stem}.in")
done = subprocess.run([git, *arguments], input=given.read_bytes() if given.exists() else b"", capture_output=True)
given.unlink(missing_ok=True)
Path(f"{stem}.out").write_bytes(done.stdout)
Path(f"{stem}.err").write_bytes(done.stderr)
Path(f"{stem}.new").write_bytes(bytes([done.returncode % 256]))
Path(f"{stem}.new").rename(f"{stem}.code")
