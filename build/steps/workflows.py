"""Check the workflows with actionlint, and the install script with ShellCheck."""

import os

from workshop import ROOT, call, from_conda_forge


def run(arguments: list[str]) -> None:
    tools = from_conda_forge("linters", "actionlint", "shellcheck")
    path = {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}  # actionlint runs ShellCheck on each `run:`
    call(tools / "actionlint", *sorted((ROOT / ".github" / "workflows").glob("*.yml")), env=path)
    call(tools / "shellcheck", "build/install/install.sh")
