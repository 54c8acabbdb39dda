"""Run the conformance suite, the launcher's and installers' tests, and the demo, against dist/agentmail."""

import os
import shutil
import sys

import freezing
from workshop import (
    BINARY,
    RECORDS,
    WINDOWS,
    allow_user_namespaces,
    call,
    from_conda_forge,
    need,
    python,
    scratch_cache,
)

from steps import binary


def run(arguments: list[str]) -> None:
    if not BINARY.exists():
        binary.run([])
    if not WINDOWS:
        need(tmux="tmux", curl="curl")
    allow_user_namespaces()
    path = os.environ["PATH"]
    if sys.platform == "linux" and not shutil.which("pwsh"):  # for install.ps1
        path += f"{os.pathsep}{from_conda_forge('powershell', 'powershell')}"
    suites = ("tests/conformance", "tests/binary", *(("tests/console",) if WINDOWS else ()))
    record = RECORDS / f"{sys.platform}-{freezing.machine()}.json"
    chosen = arguments or ["-n", "2", f"--record={record}", *suites]
    call(python(), "-m", "pytest", "-q", f"--binary={BINARY}", *chosen, env={"PATH": path})
    if not arguments:
        with scratch_cache() as cache:
            call(BINARY, "demo", env=cache)
