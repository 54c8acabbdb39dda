"""Install outside the checkout, from a wheel and from the git URL of HEAD, and run the demo from each."""

import tempfile
from pathlib import Path

from workshop import PINS, ROOT, call, make_venv, need, python, script


def run(arguments: list[str]) -> None:
    need(git="git")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        call(python(), "-m", "hatchling", "build", "--target", "wheel", "--directory", folder)
        for source in (str(next(folder.glob("*.whl"))), f"git+{ROOT.as_uri()}"):
            call(
                make_venv(folder / "venv"), "-m", "pip", "install", "--quiet", "--constraint", PINS, source, cwd=folder
            )
            call(script("agentmail", folder / "venv"), "demo", cwd=folder)
