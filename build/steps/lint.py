"""Run ruff, mypy and the import rule."""

from workshop import call, python, script


def run(arguments: list[str]) -> None:
    call(python(), "-m", "ruff", "check", ".")
    call(python(), "-m", "ruff", "format", "--check", ".")
    for platform in ("linux", "darwin", "win32"):
        call(python(), "-m", "mypy", "--platform", platform, "--cache-dir", f".mypy_cache/{platform}")
    call(script("lint-imports"), "--no-cache")
