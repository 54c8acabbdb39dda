"""Tests of the frozen file. They are collected only with --binary."""

import re
import subprocess
import sys

import pytest


@pytest.fixture
def cache(team, program, monkeypatch):
    """An empty cache, which the binary will use."""
    monkeypatch.setenv("AGENTMAIL_CACHE", str(team.root / "cache"))
    return team.root / "cache"


@pytest.fixture
def other_build(team, binary):
    """Makes a copy of the binary that takes itself for another build."""

    def make(number):
        content = binary.read_bytes()
        [name] = set(re.findall(rb"\d+\.\d+\.[\w.+]+-[0-9a-f]{16}\0", content))
        path = team.root / f"build-{number}" / binary.name
        path.parent.mkdir()
        path.write_bytes(content.replace(name, name[:-17] + b"%016x\0" % number))
        path.chmod(0o755)
        if sys.platform == "darwin":
            subprocess.run(["codesign", "--force", "--sign", "-", path], check=True)
        return path

    return make
