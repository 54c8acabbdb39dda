"""Freeze dist/agentmail: one file that unpacks once."""

import freezing
from workshop import call, scratch_cache


def run(arguments: list[str]) -> None:
    made = freezing.freeze(freezing.this_system())
    with scratch_cache() as cache:
        call(made, "--version", env=cache)
