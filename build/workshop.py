"""What the tasks share: the virtual environment, system programs, and running things."""

import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / ".work"  # build/ is source here, so nothing generated goes into it
VENV = ROOT / ".venv"
PINS = ROOT / "build" / "requirements.txt"
WINDOWS = sys.platform == "win32"
BINARY = ROOT / "dist" / ("agentmail.exe" if WINDOWS else "agentmail")
RECORDS = ROOT / "dist" / "conformance"

_RATTLER = "py-rattler==0.28.0"  # conda's installer as a library; it is large, and few tasks need it
_INSTALLERS = {
    "apt-get": ["apt-get", "install", "-y", "--no-install-recommends"],
    "dnf": ["dnf", "install", "-y"],
    "apk": ["apk", "add"],
    "pacman": ["pacman", "-S", "--noconfirm"],
    "zypper": ["zypper", "install", "-y"],
    "brew": ["brew", "install"],
}


def call(*command: str | Path, env: Mapping[str, str] | None = None, cwd: Path = ROOT, piped: bool = False) -> None:
    """`piped` is for Python under Wine, which dies at its start if a stream is a regular file."""
    print("+", *command, flush=True)
    words, variables = [str(part) for part in command], {**os.environ, **(env or {})}
    if piped:
        # `cat` is not waited for: a process whose parent was killed while making it holds the pipe until Wine stops.
        words = ["bash", "-c", '"$@" </dev/null > >(cat) 2>&1', "bash", *words]
    if code := subprocess.run(words, cwd=cwd, env=variables).returncode:
        raise subprocess.CalledProcessError(code, command)


@contextmanager
def scratch_cache() -> Iterator[dict[str, str]]:
    """Give the binary an empty cache. It would refuse one in a checkout that belongs to another user."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield {"AGENTMAIL_CACHE": folder}


def script(name: str, venv: Path = VENV) -> Path:
    return venv / "Scripts" / f"{name}.exe" if WINDOWS else venv / "bin" / name


def install(*packages: str) -> None:
    """Install system packages if that needs no password. Otherwise say how, and stop."""
    manager = next((name for name in _INSTALLERS if shutil.which(name)), None)
    if manager is None:
        sys.exit(f"error: install {' and '.join(packages)} with this system's package manager, then run this again")
    command = [*_INSTALLERS[manager], *packages]
    sudo: list[str] = [] if manager == "brew" or getattr(os, "geteuid", int)() == 0 else ["sudo", "-n"]
    if sudo and (not shutil.which("sudo") or subprocess.run([*sudo, "true"], capture_output=True).returncode):
        sys.exit(f"error: run `sudo {' '.join(command)}`, then run this again")
    if manager == "apt-get":
        call(*sudo, "apt-get", "update", "-qq")
    call(*sudo, *command, env={"DEBIAN_FRONTEND": "noninteractive"})


def need(**packages: str) -> None:
    """Have each program on PATH, from the system package named beside it."""
    path = os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])  # Debian keeps servers there, off a user's PATH
    if missing := [package for program, package in packages.items() if not shutil.which(program, path=path)]:
        install(*missing)


def install_from_conda_forge(folder: Path, *packages: str, platform: str = "native") -> None:
    """Put these packages, with all that they need, into a new folder."""
    library = WORK / _RATTLER.replace("==", "-")
    if not library.exists():
        call(python(), "-m", "pip", "install", "--quiet", "--target", library, _RATTLER)
    shutil.rmtree(folder, ignore_errors=True)
    call(python(), ROOT / "build" / "conda_forge.py", folder, platform, *packages, env={"PYTHONPATH": str(library)})


def from_conda_forge(name: str, *packages: str) -> Path:
    """The `bin` folder of a private environment that holds these packages."""
    stamp = WORK / name / "installed"
    if not stamp.exists() or stamp.read_text() != str(packages):
        install_from_conda_forge(stamp.parent, *packages)
        stamp.write_text(str(packages))
    return stamp.parent / "bin"


def allow_user_namespaces() -> None:
    """Tests mount real disks in them. GitHub's Ubuntu forbids that, and its machine is ours for the job."""
    knob = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
    if os.environ.get("RUNNER_ENVIRONMENT") == "github-hosted" and knob.exists():
        call("sudo", "sysctl", f"kernel.{knob.name}=0")


def offline() -> list[str]:
    """The start of a command that can reach nothing but loopback, where the system allows that."""
    start = ["unshare", "--net", *([] if getattr(os, "geteuid", int)() == 0 else ["--map-root-user"])]
    start += [sys.executable, str(ROOT / "build" / "with_loopback.py")]
    if shutil.which("unshare") and not subprocess.run([*start, sys.executable, "-V"], capture_output=True).returncode:
        return start
    print("note: no network namespace can be had here, so only their settings keep other people's programs on loopback")
    return []


def offline_as_root() -> list[str]:
    """Do the same only where it changes nothing else. An ordinary user would have to pass for root."""
    return offline() if sys.platform == "linux" and os.geteuid() == 0 else []


def make_venv(folder: Path) -> Path:
    if importlib.util.find_spec("ensurepip") is None:  # Debian ships it apart
        install(f"python3.{sys.version_info.minor}-venv")
    call(sys.executable, "-m", "venv", "--clear", folder)
    return script("python", folder)


def python() -> Path:
    """The environment's Python, with the pinned packages and this checkout installed."""
    stamp = VENV / "installed"
    recipe = PINS.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + f"{ROOT} {sys.version}".encode()
    wanted = hashlib.sha256(recipe).hexdigest()
    if not stamp.exists() or stamp.read_text() != wanted:
        pip = (script("python") if stamp.exists() and _runs() else make_venv(VENV), "-m", "pip", "install", "--quiet")
        call(*pip, "--requirement", PINS)
        call(*pip, "--no-deps", "--no-build-isolation", "--editable", ROOT)
        stamp.write_text(wanted)
    return script("python")


def _runs() -> bool:
    config = (VENV / "pyvenv.cfg").read_text()
    return script("python").exists() and f"version = {sys.version.split()[0]}" in config and str(VENV) in config
