"""Run ruff, mypy, Biome on the plugins' JavaScript, and the import rule."""

import shutil

from workshop import ROOT, WORK, call, from_conda_forge, python, script

BIOME = "biome=2.4.10"


def _lint_plugins() -> None:
    """Findings give the lines of the joined scripts, which are left in .work/plugins."""
    folder = WORK / "plugins"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    call(python(), ROOT / "build" / "plugin_scripts.py", folder)
    shutil.copy(ROOT / "build" / "biome.json", folder)
    call(from_conda_forge("biome", BIOME) / "biome", "lint", "--error-on-warnings", cwd=folder)


def run(arguments: list[str]) -> None:
    call(python(), "-m", "ruff", "check", ".")
    call(python(), "-m", "ruff", "format", "--check", ".")
    for platform in ("linux", "darwin", "win32"):
        call(python(), "-m", "mypy", "--platform", platform, "--cache-dir", f".mypy_cache/{platform}")
    _lint_plugins()
    call(script("lint-imports"), "--no-cache")
