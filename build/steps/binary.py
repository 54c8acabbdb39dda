"""Freeze dist/agentmail: one file that unpacks once."""

import freezing
from workshop import WORK, call


def run(arguments: list[str]) -> None:
    made = freezing.freeze(freezing.this_system())
    call(made, "--version", env={"AGENTMAIL_CACHE": str(WORK / "cache")})
