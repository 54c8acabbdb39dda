"""Making the one file: compile the host, freeze the onefile with it inside, and compile the launcher around that."""

import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from workshop import ROOT, WINDOWS, WORK, call, install, need, python

LAUNCHER = ROOT / "build" / "launcher"
LARGEST = 20_000_000
_WARNINGS = ("-std=gnu11", "-O2", "-Wall", "-Wextra")


class Target(NamedTuple):
    """The Python to freeze, which may be another system's."""

    system: str
    python: list[str | Path]
    headers: Path
    library: str
    work: Path
    machine: str = "x86_64"
    env: Mapping[str, str] = {}

    @property
    def file(self) -> str:
        return "agentmail.exe" if self.system == "win32" else "agentmail"


def version() -> str:
    return str(re.findall(r'__version__ = "(.+)"', (ROOT / "agentmail" / "version.py").read_text("utf-8"))[0])


def machine() -> str:
    """That of this Python, which an emulator may make another than the computer's."""
    name = sysconfig.get_platform() if sys.platform == "win32" else platform.machine()
    return "arm64" if name.endswith(("arm64", "aarch64")) else "x86_64"


def this_system() -> Target:
    headers = Path(sysconfig.get_path("include"))
    if sys.platform == "linux":
        need(objdump="binutils", cc="gcc")
        if shutil.which("apt-get") and not Path("/usr/include/stdio.h").exists():
            install("libc6-dev")
        if not (headers / "Python.h").exists():
            install(f"python3.{sys.version_info.minor}-{'dev' if shutil.which('apt-get') else 'devel'}")
    elif sys.platform == "darwin" and subprocess.run(["xcode-select", "-p"], capture_output=True).returncode:
        sys.exit("error: run `xcode-select --install`, then run this again")
    ask = "from PyInstaller.depend.bindepend import get_python_library_path as path; print(path())"
    library = subprocess.run([python(), "-c", ask], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    return Target(sys.platform, [python()], headers, Path(library).name, WORK / "freeze", machine())


def zig() -> list[str | Path]:
    """A C compiler for Windows, from PyPI, so that a Windows machine needs only Python."""
    pip = (python(), "-m", "pip", "install", "--quiet", "--requirement", LAUNCHER / "requirements.txt")
    if WINDOWS:  # Zig's arm64 build crashes there, and its x86-64 build runs on both machines
        folder = WORK / "zig"
        call(*pip, "--upgrade", "--platform", "win_amd64", "--only-binary=:all:", "--target", folder)
        return [folder / "ziglang" / "zig.exe", "cc"]
    call(*pip)
    return [python(), "-m", "ziglang", "cc"]


def _compile(target: Target, output: Path, **facts: str) -> None:
    output.parent.mkdir(parents=True, exist_ok=True)
    defined = {"PYTHON_LIBRARY": target.library, **facts}
    lines = [f"#define {name} {json.dumps(value, ensure_ascii=False)}\n" for name, value in defined.items()]
    (output.parent / "build.h").write_text("".join(lines), "utf-8")
    compiler: list[str | Path] = [os.environ.get("CC", "cc")]
    if target.system == "win32":
        compiler = [*zig(), "-target", f"{target.machine.replace('arm64', 'aarch64')}-windows-gnu"]
        rest = ["-municode", "-s", "-ladvapi32"]
    elif target.system == "linux":
        rest = ["-s", "-ldl", "-pthread"]
    else:
        rest = ["-mmacosx-version-min=11.0"]
    own = ("windows.c",) if target.system == "win32" else ("unix.c", "door.c")
    names = (*own, "python.c", "manifest.c", "fail.c", "payload.c")
    includes = ("-I", output.parent, "-isystem", target.headers)
    sources = (LAUNCHER / name for name in names)
    call(*compiler, *_WARNINGS, *includes, "-o", output.name, *sources, *rest, cwd=output.parent)
    if target.system == "darwin":
        call("codesign", "--force", "--sign", "-", output)


def freeze(target: Target) -> Path:
    """Leave the file in dist/."""
    host, wrapped = target.work / "host" / target.file, target.work / "launcher" / target.file
    _compile(target, host, BUILD_NAME="")
    folders = ("--distpath", target.work / "onefile", "--workpath", target.work)
    variables = {**target.env, "AGENTMAIL_HOST_PROGRAM": str(host), "PYTHONHASHSEED": "1"}
    pyinstaller = (*target.python, "-m", "PyInstaller", "--noconfirm", "--log-level", "WARN")
    call(*pyinstaller, *folders, "agentmail.spec", env=variables, piped=target.system != sys.platform)
    digest = hashlib.sha256((target.work / "onefile" / target.file).read_bytes()).hexdigest()
    _compile(target, wrapped, BUILD_NAME=f"{version()}-{digest[:16]}", PAYLOAD=f"../onefile/{target.file}")
    if (size := wrapped.stat().st_size) > LARGEST:
        sys.exit(f"error: {wrapped} is {size / 1e6:.1f} MB, and the limit is {LARGEST / 1e6:.0f}")
    (ROOT / "dist").mkdir(exist_ok=True)
    made = wrapped.replace(ROOT / "dist" / target.file)
    if target.system == "darwin":
        call("codesign", "--verify", "--strict", "--verbose", made)
    print(f"{made}: {size / 1e6:.1f} MB")
    return made
