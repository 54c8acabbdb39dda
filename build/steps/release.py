"""Make a release in dist/release: pack [--glibc VERSION], finish, publish, unpack or installed.

pack       this system's binary under its release name, with its licence notices
finish     add the install scripts, SHA256SUMS, and from those a Homebrew formula and a WinGet manifest
publish    upload it all to GitHub, for the tag being built
unpack     put this system's released file back at dist/agentmail, for `verify`
installed  check that the agentmail on PATH is this system's released file
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import freezing
import package_recipes
from workshop import BINARY, ROOT, WORK, call, python, scratch_cache

FOLDER = ROOT / "dist" / "release"
CONTENTS = WORK / "freeze" / "agentmail" / "contents.json"


def asset() -> Path:
    system = {"linux": "linux", "darwin": "macos", "win32": "windows"}[sys.platform]
    return FOLDER / f"agentmail-{system}-{freezing.machine()}{BINARY.suffix}"


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def glibc_needed() -> str:
    """The newest glibc that any part of the unpacked binary asks for."""
    with scratch_cache() as cache:
        call(BINARY, "--version", env=cache)
        unpacked = [path for path in Path(cache["AGENTMAIL_CACHE"]).rglob("*") if path.is_file()]
        listed = subprocess.run(["objdump", "--private-headers", BINARY, *unpacked], capture_output=True, text=True)
    headers = listed.stdout
    return str(max(re.findall(r" GLIBC_([\d.]+)$", headers, re.MULTILINE), key=_numbers))


def pack(glibc: str | None = None) -> None:
    if not CONTENTS.exists() or not BINARY.exists():
        sys.exit("error: run `python build/tasks.py binary` first")
    if sys.platform == "linux":
        print(f"it needs glibc {(needed := glibc_needed())}")
        if glibc and _numbers(needed) > _numbers(glibc):
            sys.exit(f"error: that is newer than {glibc}; build on an older system")
    FOLDER.mkdir(exist_ok=True)
    shutil.copy(BINARY, asset())
    call(python(), ROOT / "build" / "notices.py", CONTENTS, FOLDER / f"{asset().stem}-licences.txt")


def finish(folder: Path = FOLDER) -> None:
    known = {
        name: os.environ.get(f"GITHUB_{name}", "") for name in ("SERVER_URL", "REPOSITORY", "REF_TYPE", "REF_NAME")
    }
    url = "{SERVER_URL}/{REPOSITORY}/releases/download/{REF_NAME}".format(**known) if known["REF_TYPE"] == "tag" else ""
    folder.mkdir(parents=True, exist_ok=True)
    for script in (ROOT / "build" / "install").iterdir():
        (folder / script.name).write_bytes(script.read_bytes().replace(b"released=''", f"released='{url}'".encode()))
    files = sorted(
        path for path in folder.iterdir() if path.name != "SHA256SUMS" and path.suffix not in (".rb", ".yaml")
    )
    sums = "".join(f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in files)
    (folder / "SHA256SUMS").write_bytes(sums.encode())
    home = "{SERVER_URL}/{REPOSITORY}".format(**known) if known["REPOSITORY"] else "https://example.org/agentmail"
    package_recipes.write(folder, freezing.version(), home, url or f"{home}/releases/download/v{freezing.version()}")


def of_stand_ins(folder: Path) -> Path:
    """Make a release whose files hold only their names, to try what is made from them."""
    folder.mkdir(exist_ok=True)
    for system, ending in (("linux", ""), ("macos", ""), ("windows", ".exe")):
        for name in (f"agentmail-{system}-{machine}{ending}" for machine in ("x86_64", "arm64")):
            (folder / name).write_text(name)
    finish(folder)
    return folder


def publish() -> None:
    if (tag := os.environ.get("GITHUB_REF_NAME", "")) != f"v{freezing.version()}":
        sys.exit(f"error: the tag is {tag!r}, but agentmail/version.py says {freezing.version()}")
    call("gh", "release", "create", tag, "--verify-tag", "--generate-notes", *sorted(FOLDER.iterdir()))


def unpack() -> None:
    Path(shutil.copy(asset(), BINARY)).chmod(0o755)


def installed() -> None:
    if not (found := shutil.which("agentmail")) or Path(found).read_bytes() != asset().read_bytes():
        sys.exit(f"error: the agentmail on PATH ({found}) is not {asset()}")
    call(found, "--version")


def run(arguments: list[str]) -> None:
    steps = {step.__name__: step for step in (pack, finish, publish, unpack, installed)}
    if arguments[:2] == ["pack", "--glibc"] and len(arguments) == 3:
        pack(arguments[2])
    elif len(arguments) == 1 and arguments[0] in steps:
        steps[arguments[0]]()
    else:
        sys.exit(__doc__)
