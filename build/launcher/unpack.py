"""Runs inside the onefile, when the launcher asks: copy this build into the cache, and clear old ones out.

The launcher holds the cache's lock. Each file lands whole and the manifest lands last, so a kill at any point leaves
a folder that the next run finishes. Files that are already right are left alone, since a mailman may be using them.
"""

import marshal
import os
import re
import shutil
import struct
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import FrozenImporter
from pathlib import Path

MANIFEST = "manifest"
STAMP = 1_600_000_000  # every file's time, so that any later write shows
BUILD = re.compile(r"\d[\w.+]*-[0-9a-f]{16}")
KEPT = 1  # other builds, so that going back and forth between two does not unpack each time
_PIECE = 65536  # Linux caches one long write in pages of 2 MB, and a glance at each would make all of it resident
_PACKAGE, _NAMESPACE = 1, 3  # PyInstaller's kinds of module


def modules(source: Path) -> Iterator[tuple[str, bool, bytes]]:
    """Each module's name, whether it is a package, and its marshalled code."""
    with zipfile.ZipFile(source / "base_library.zip") as base:
        for file in base.namelist():
            name = file.removesuffix(".pyc").removesuffix("/__init__").replace("/", ".")
            yield name, file.endswith("/__init__.pyc"), base.read(file)[16:]
    yield "struct", False, marshal.dumps(compile((source / "struct.py").read_text("utf-8"), "struct.py", "exec"))
    archive = sys.modules["pyimod02_importers"].pyz_archive
    for name, (kind, *_) in archive.toc.items():
        code = marshal.dumps(compile("", name, "exec")) if kind == _NAMESPACE else archive.extract(name, raw=True)
        yield name, kind in (_PACKAGE, _NAMESPACE), code


def pack(source: Path) -> bytes:
    """The file that python.c reads. What Python itself has frozen loads faster from there."""
    found = sorted(module for module in modules(source) if FrozenImporter.find_spec(module[0]) is None)
    names = [name.encode() + b"\0" for name, _, _ in found]
    name_at = 4 + 16 * len(found)
    code_at = name_at + sum(map(len, names))
    table = [struct.pack("=I", len(found))]
    for name, (_, is_package, code) in zip(names, found, strict=True):
        table.append(struct.pack("=4I", name_at, code_at, len(code), is_package))
        name_at, code_at = name_at + len(name), code_at + len(code)
    return b"".join([*table, *names, *(code for _, _, code in found)])


def clear_the_way(path: Path, folder: Path) -> None:
    """Damage may have left a file where a folder belongs, or the reverse."""
    for parent in reversed(path.relative_to(folder).parents):
        if not (folder / parent).is_dir():
            (folder / parent).unlink(missing_ok=True)
            (folder / parent).mkdir()
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)


def place(folder: Path, name: str, content: bytes, staging: Path) -> None:
    path = folder / name
    with suppress(OSError):
        fit = sys.platform == "win32" or (path.lstat().st_mode & 0o777, path.lstat().st_uid) == (0o700, os.geteuid())
        if fit and path.is_file() and path.read_bytes() == content:
            if path.stat().st_mtime != STAMP:
                os.utime(path, (STAMP, STAMP))
            return
    staged = staging / "file"
    with staged.open("wb") as file:
        for start in range(0, len(content), _PIECE):
            file.write(content[start : start + _PIECE])
        file.flush()
        os.fsync(file.fileno())
    staged.chmod(0o700)
    os.utime(staged, (STAMP, STAMP))
    clear_the_way(path, folder)
    staged.replace(path)


def unpack(source: Path, folder: Path) -> None:
    names, staging = ["modules"], source.parent
    place(folder, "modules", pack(source), staging)
    for path in sorted(source.rglob("*")):
        if (name := path.relative_to(source).as_posix()) in ("base_library.zip", "struct.py"):
            continue
        if path.is_symlink():
            clear_the_way(folder / name, folder)
            (staging / "link").symlink_to(path.readlink())
            (staging / "link").replace(folder / name)
        elif path.is_file():
            place(folder, name, path.read_bytes(), staging)
        if path.is_file():
            names.append(name)
    lines = [f"{(folder / name).stat().st_size} {STAMP} {name}\n" for name in names]
    place(folder, MANIFEST, "".join([*lines, ".\n"]).encode(), staging)


def retire(build: Path) -> None:
    """Remove a build unless it is running. Its manifest goes first, so that nothing starts from half of it."""
    with suppress(FileNotFoundError):
        if sys.platform == "win32":
            (build / MANIFEST).unlink()  # refused while a launcher has it open
        else:
            import fcntl

            with (build / MANIFEST).open("rb") as manifest:
                fcntl.flock(manifest, fcntl.LOCK_EX | fcntl.LOCK_NB)
                (build / MANIFEST).unlink()
    shutil.rmtree(build)


def sweep(folder: Path, staging: Path) -> None:
    """AGENTMAIL_CACHE may name a folder with other uses, so only names of our own making are touched."""
    others = [path for path in folder.parent.iterdir() if path not in (folder, staging)]
    for path in others:
        if re.fullmatch(r"unpacking-(\w{6}|\d+-\d+)", path.name):
            shutil.rmtree(path, ignore_errors=True)
    builds = [path for path in others if BUILD.fullmatch(path.name)]
    builds.sort(key=lambda build: ((build / MANIFEST).exists(), build.lstat().st_mtime), reverse=True)
    for build in builds[KEPT:]:
        with suppress(OSError):
            retire(build)


def main(folder: Path) -> int:
    source = Path(vars(sys)["_MEIPASS"])
    os.umask(0o077)
    try:
        sweep(folder, source.parent)
        unpack(source, folder)
    except OSError as error:
        with suppress(OSError):
            (source.parent / "log").write_text(error.strerror or str(error), "utf-8")
        return 1
    return 0
