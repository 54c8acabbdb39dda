"""Prove Windows under Wine: run its tests, freeze dist/agentmail.exe, and run that. Arguments go to pytest instead."""

import freezing
import wine_prefix
from workshop import call

FROM_SOURCE = ("tests/conformance", "tests/console")
ON_THE_BINARY = ("tests/binary", "tests/conformance/test_mailman.py", "tests/conformance/test_text.py")


def run(arguments: list[str]) -> None:
    with wine_prefix.running() as windows:

        def pytest(*chosen: str) -> None:
            call(*windows.python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *chosen, env=windows.env, piped=True)

        pytest(*arguments or ("-n", "2", *FROM_SOURCE))
        if not arguments:
            pytest("-n", "2", f"--binary=dist/{freezing.freeze(windows).name}", *ON_THE_BINARY)
