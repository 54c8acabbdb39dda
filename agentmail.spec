# Freezes the one entry point into one file. `python build/tasks.py binary` runs it.
from PyInstaller.utils.hooks import collect_submodules

analysis = Analysis(
    ["agentmail/__main__.py"],
    pathex=[SPECPATH],
    # The fast path imports commands by name, and shellingham its detector for this OS.
    hiddenimports=[*collect_submodules("agentmail"), "shellingham.posix", "shellingham.nt"],
    excludes=["tkinter", "unittest", "pydoc", "setuptools", "pkg_resources", "redis", "readline", "sqlite3"],
)
EXE(
    PYZ(analysis.pure),
    analysis.scripts,
    analysis.binaries,
    analysis.datas,
    [("X utf8", None, "OPTION")],
    name="agentmail",
    console=True,
    upx=False,
)
