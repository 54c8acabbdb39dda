"""Finding the installed CLIs that are too old for what `setup` writes."""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

from agentmail.clis.base import Adapter
from agentmail.system import process

PATIENCE = 10
_VERSION = re.compile(rb"(?<![\d.])\d+\.\d+\.\d+")


def installed(adapter: Adapter) -> str:
    """Return what `CLI --version` says, or nothing if that cannot be read."""
    program = shutil.which(adapter.name)
    if not (program and os.path.isabs(program)):  # a relative one would be the repository's
        return ""
    try:
        done = process.run([program, "--version"], PATIENCE)
    except OSError:
        return ""
    found = _VERSION.search(done.out)
    version = found[0].decode() if found and not done.code else ""
    return "" if version == "0.0.0" else version  # that is a build from source


def is_too_old(adapter: Adapter, version: str) -> bool:
    """A version that is not known counts as current."""
    return bool(version) and list(map(int, version.split("."))) < list(map(int, adapter.oldest.split(".")))


def too_old(adapters: list[Adapter]) -> dict[Adapter, str]:
    """Return those that are too old, each with a sentence that says so."""
    with ThreadPoolExecutor(len(adapters) or 1) as pool:
        versions = list(pool.map(installed, adapters))
    return {
        adapter: f"{adapter.title} {version} is too old, since agentmail needs {adapter.oldest} or later"
        for adapter, version in zip(adapters, versions, strict=True)
        if is_too_old(adapter, version)
    }
