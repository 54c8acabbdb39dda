"""Prove Windows under Wine: run its tests, freeze dist/agentmail.exe, and run that. Arguments go to pytest instead."""

from concurrent.futures import ThreadPoolExecutor

import freezing
import wine_prefix
from workshop import call

PYTEST = ("-m", "pytest", "-q", "-p", "no:cacheprovider", "--timeout=300")
ON_THE_BINARY = (
    "tests/binary",
    "tests/console",
    *(f"tests/conformance/test_{name}.py" for name in ("mailman", "text", "agents")),
)


def run(arguments: list[str]) -> None:
    with ThreadPoolExecutor() as beside, wine_prefix.running() as windows:

        def pytest(*chosen: str) -> None:
            call(*windows.python, *PYTEST, *chosen, env=windows.env, piped=True)

        if arguments:
            pytest(*arguments)
        else:
            frozen = beside.submit(freezing.freeze, windows)  # it takes minutes, on one core
            pytest("--record=.work/wine/conformance.json", "tests/conformance")
            pytest("-n", "2", "tests/guard")
            pytest("-n", "2", f"--binary=dist/{frozen.result().name}", *ON_THE_BINARY)
