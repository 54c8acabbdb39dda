"""Check a release's Homebrew formula and WinGet manifest with the best tool at hand: [FOLDER].

Those are `brew audit` and `winget validate`. Without either, Ruby checks the formula's syntax, and
tests/build_steps/test_packages.py holds the manifest's fields. With no folder, a release of stand-ins is checked.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

from workshop import call, from_conda_forge

from steps import release

_TAP = "agentmail/check"


def _with_homebrew(formula: Path) -> None:
    call("brew", "tap-new", "--no-git", _TAP)
    try:
        tap = subprocess.run(["brew", "--repository", _TAP], capture_output=True, text=True, check=True).stdout.strip()
        shutil.copy(formula, Path(tap, "Formula"))
        call("brew", "audit", "--formula", f"{_TAP}/agentmail")
    finally:
        call("brew", "untap", _TAP)


def run(arguments: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(arguments[0]).resolve() if arguments else release.of_stand_ins(Path(scratch, "release"))
        if shutil.which("winget"):
            shutil.copytree(folder, alone := Path(scratch, "winget"), ignore=lambda _, names: _not_yaml(names))
            call("winget", "validate", "--manifest", alone)
        elif shutil.which("brew"):
            _with_homebrew(folder / "agentmail.rb")
        else:
            call(from_conda_forge("ruby", "ruby") / "ruby", "-wc", folder / "agentmail.rb")


def _not_yaml(names: list[str]) -> list[str]:
    return [name for name in names if not name.endswith(".yaml")]
