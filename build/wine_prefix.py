"""Windows CPython under Wine, set up from nothing in .work/wine."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import freezing
import wine_git
from workshop import PINS, ROOT, WORK, call, install, install_from_conda_forge, offline_as_root, python

HOME = WORK / "wine"
PYTHON = HOME / "python"
SYSTEM = HOME / "prefix" / "drive_c" / "windows" / "system32"
VERSION = "3.12"
_DEBIANS_LOADER = Path("/usr/lib/wine/wine64")
_WITHOUT_WHEELS = ("nkeys",)  # pure Python, so a wheel built here serves
_WINDOWS_MARKERS = ('sys_platform == "win32"', 'sys_platform != "darwin"')
_LINTERS = ("ast-serialize", "grimp", "import-linter", "librt", "mypy", "ruff")


def windows_path(path: object) -> str:
    return "Z:" + str(path).replace("/", "\\")


ENVIRONMENT = {
    "WINEPREFIX": str(HOME / "prefix"),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml,wbemprox=;winemenubuilder.exe=d;ucrtbase=n,b",
    "WINEPATH": ";".join(map(windows_path, (PYTHON, PYTHON / "Library" / "bin", HOME / "git"))),
    "LC_ALL": "C.UTF-8",
    "DISPLAY": "",
}
TARGET = freezing.Target(
    system="win32",
    python=["wine", PYTHON / "python.exe"],
    headers=PYTHON / "include",
    library=f"python{VERSION.replace('.', '')}.dll",
    work=HOME / "freeze",
    env=ENVIRONMENT,
)


def _pins() -> list[str]:
    """pip reads markers as this system's, whatever platform it installs for."""
    lines = [line.partition(";") for line in PINS.read_text("utf-8").splitlines() if line[:1].isalpha()]
    on_windows = [pin for pin, _, marker in lines if not marker or any(each in marker for each in _WINDOWS_MARKERS)]
    return [pin for pin in on_windows if not pin.startswith(_LINTERS)]


def _recipe() -> str:
    """Return a digest of all that the prefix is made from."""
    sources = Path(__file__).read_text("utf-8") + (ROOT / "build" / "wine_git" / "git.c").read_text("utf-8")
    return hashlib.sha256(f"{ROOT} {sys.executable} {_pins()} {sources}".encode()).hexdigest()


def _install_wine() -> None:
    """Debian ships the preloader apart. Without it, one start in thousands fails: its heap lies where Wine must map."""
    is_debian = bool(shutil.which("apt-get"))
    if not shutil.which("wine"):
        install(*(("wine", "wine64") if is_debian else ("wine",)))
    if is_debian and _DEBIANS_LOADER.exists() and not Path(f"{_DEBIANS_LOADER}-preloader").exists():
        install("wine64-preloader")


def _install_python() -> None:
    install_from_conda_forge(PYTHON, f"python={VERSION}", "ucrt", platform="win-64")
    packages = PYTHON / "Lib" / "site-packages"
    for_windows = ("--platform", "win_amd64", "--python-version", VERSION, "--only-binary=:all:", "--target", packages)
    pip, pins = (python(), "-m", "pip", "--quiet", "--quiet"), _pins()
    call(*pip, "wheel", "--no-deps", "--wheel-dir", HOME, *(pin for pin in pins if pin.startswith(_WITHOUT_WHEELS)))
    call(*pip, "install", "--upgrade", "--no-deps", "--no-compile", "--find-links", HOME, *for_windows, *pins)
    (packages / "agentmail.pth").write_text(windows_path(ROOT) + "\n", "utf-8")


def _add_bcryptprimitives() -> None:
    """Rust's random numbers, and so pydantic-core, need a library that Wine 8 lacks. It has the function elsewhere."""
    if not (library := SYSTEM / "bcryptprimitives.dll").exists():
        (source := HOME / "prng.c").write_text(
            "unsigned char SystemFunction036(void *, unsigned long);\n"
            "__declspec(dllexport) int ProcessPrng(void *to, unsigned long long size)"
            " { return SystemFunction036(to, size); }\n"
        )
        call(*freezing.zig(), "-target", "x86_64-windows-gnu", "-shared", "-O2", "-o", library, source, "-ladvapi32")


def _use_microsofts_c_runtime() -> None:
    """Wine's own `_locking` sets no errno, so a lock that is held would look like one that is broken."""
    (SYSTEM / "ucrtbase.dll").unlink(missing_ok=True)
    shutil.copyfile(PYTHON / "ucrtbase.dll", SYSTEM / "ucrtbase.dll")


def _quietly(*command: str) -> None:
    """Started so, the server and Wine's own services hold none of our pipes."""
    nothing = subprocess.DEVNULL
    subprocess.run(command, env={**os.environ, **ENVIRONMENT}, stdin=nothing, stdout=nothing, stderr=nothing)


@contextmanager
def _temporary_folder() -> Iterator[None]:
    """Put it on drive Z, where a path that Linux's git writes is right for Windows too, and outside any repository."""
    with tempfile.TemporaryDirectory(prefix="wine-", ignore_cleanup_errors=True) as folder:
        for name in ("TEMP", "TMP"):
            _quietly("wine", "reg", "add", r"HKCU\Environment", "/f", "/v", name, "/d", windows_path(folder))
        yield


@contextmanager
def running() -> Iterator[freezing.Target]:
    """Wine with our Python in it. At the end, all that runs in this prefix is stopped."""
    if sys.platform != "linux" or freezing.machine() != "x86_64":
        sys.exit("error: the Wine tasks need Linux on x86-64")
    _install_wine()
    (HOME / "prefix").mkdir(parents=True, exist_ok=True)
    stamp, wanted = HOME / "installed", _recipe()
    _quietly(*offline_as_root(), "wineserver", "--persistent")  # it makes every socket of the prefix
    try:
        _quietly("wine", "wineboot", "--init")
        if not stamp.exists() or stamp.read_text() != wanted:
            call("wine", "winecfg", "-v", "win10", env=ENVIRONMENT)
            _install_python()
            _add_bcryptprimitives()
            _use_microsofts_c_runtime()
            wine_git.make(HOME / "git")
            stamp.write_text(wanted)
        with _temporary_folder():
            yield TARGET
    finally:
        _quietly("wineserver", "--kill")
