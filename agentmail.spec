# Freezes the one entry point into one file, which works as it is and unpacks itself on every run.
# `python build/tasks.py binary` wraps it in the launcher, which has it unpack once: see build/launcher/launcher.h.
import json
import os
import struct
import sys

from PyInstaller.utils.hooks import collect_dynamic_libs, collect_submodules, copy_metadata

UNUSED = [
    *("tkinter", "unittest", "pydoc", "doctest", "pdb", "readline", "curses", "sqlite3", "xmlrpc", "lib2to3"),
    *("setuptools", "pkg_resources", "mypy", "pytest", "_pytest", "hypothesis", "coverage"),
    *("redis", "aiohttp", "trio", "IPython", "numpy", "pythoncom", "win32com", "win32ui"),
    *("rich", "pygments"),  # typer and prompt_toolkit need them only for what we turn off
    "cffi._shimmed_dist_utils",  # the one importer of distutils, which on Python 3.12 PyInstaller cannot exclude
]

analysis = Analysis(
    ["build/launcher/onefile.py", "agentmail/__main__.py"],
    pathex=[SPECPATH, os.path.join(SPECPATH, "build")],
    # The fast path imports commands by name, and shellingham its detector for this OS.
    hiddenimports=[*collect_submodules("agentmail"), "launcher.boot", "shellingham.posix", "shellingham.nt"],
    datas=[*copy_metadata("portalocker"), ("agentmail/clis/plugins/*.js", "agentmail/clis/plugins")],
    binaries=[] if sys.platform == "win32" else collect_dynamic_libs("pyghostty"),
    excludes=UNUSED,
)
analysis.datas.append(("struct.py", struct.__file__, "DATA"))  # PyInstaller keeps this one out of its archive
if host := os.environ.get("AGENTMAIL_HOST_PROGRAM"):
    analysis.datas.append((f"bin/{os.path.basename(host)}".replace("/", os.sep), host, "DATA"))

# The licence notices are made from this.
with open(os.path.join(workpath, "contents.json"), "w", encoding="utf-8") as contents:
    json.dump([source for _, source, _ in [*analysis.pure, *analysis.binaries] if os.path.isabs(source)], contents)

EXE(
    PYZ(analysis.pure),
    analysis.scripts,
    analysis.binaries,
    analysis.datas,
    [("X utf8", None, "OPTION")],
    name="agentmail",
    console=True,
    strip=sys.platform == "linux",
    upx=False,
)
