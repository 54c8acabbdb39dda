"""Install outside the checkout, by pip from a wheel and by uv and pipx from the git URL of HEAD, and run each demo."""

import tempfile
from pathlib import Path

from workshop import PINS, ROOT, WINDOWS, call, make_venv, need, python, script

INSTALLERS = ("uv==0.14.0", "pipx==1.21.8")


def run(arguments: list[str]) -> None:
    need(git="git")
    with tempfile.TemporaryDirectory() as scratch:
        folder, source = Path(scratch), f"git+{ROOT.as_uri()}"
        call(python(), "-m", "hatchling", "build", "--target", "wheel", "--directory", folder)
        own = make_venv(folder / "venv")
        call(own, "-m", "pip", "install", "--quiet", "--constraint", PINS, next(folder.glob("*.whl")), *INSTALLERS)
        call(script("agentmail", folder / "venv"), "demo", cwd=folder)
        by_uv = {"UV_TOOL_DIR": folder / "uv", "UV_TOOL_BIN_DIR": folder / "by-uv", "UV_CACHE_DIR": folder / "cache"}
        by_pipx = {"PIPX_HOME": folder / "pipx", "PIPX_BIN_DIR": folder / "by-pipx", "PIPX_MAN_DIR": folder / "man"}
        variables = {name: str(path) for name, path in (by_uv | by_pipx).items()} | {"UV_SYSTEM_CERTS": "1"}
        for tool, *words in (("uv", "tool", "install", "--python", str(own)), ("pipx", "install")):
            call(script(tool, folder / "venv"), *words, "--quiet", source, env=variables, cwd=folder)
            call(folder / f"by-{tool}" / ("agentmail.exe" if WINDOWS else "agentmail"), "demo", cwd=folder)
        if not WINDOWS:  # the demo does not need this one, which only our build hook asks for
            call(script("python", folder / "uv" / "agentmail"), "-c", "import pyghostty")
