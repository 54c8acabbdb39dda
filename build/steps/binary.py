"""Freeze dist/agentmail: one file that unpacks once."""

import freezing
from workshop import BINARY, ROOT, call, scratch_cache

SOURCES = ("agentmail/**/*", "build/**/*", "agentmail.spec", "pyproject.toml")


def run(arguments: list[str]) -> None:
    made = freezing.freeze(freezing.this_system())
    with scratch_cache() as cache:
        call(made, "--version", env=cache)


def refresh() -> None:
    """Freeze it, unless it is newer than all that it is made from."""
    sources = (path for pattern in SOURCES for path in ROOT.glob(pattern) if "__pycache__" not in path.parts)
    if not BINARY.exists() or BINARY.stat().st_mtime < max(path.stat().st_mtime for path in sources):
        run([])
