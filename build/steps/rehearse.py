"""Rehearse the workflows on this Linux machine, as root: [PART...]. With no part, all run.

lint, test, oldest-python   those jobs of test.yml, as an ordinary user in a fresh clone of HEAD
release                     release.yml's container job as root in that user's folder, then the jobs that take its file
macos                       the whole suite in such a clone, with macOS's traits
case                        the tests of panes' names and of planted files, on a disk that ignores case
windows                     the whole suite under Wine
agree                       test.yml's last job, on the records that `test`, `macos` and `windows` left
tmux                        the tests of panes, typing and notices, on the oldest and the newest tmux
nats                        the relay's tests, on the nats-server of Debian unstable

A job's steps are read from its workflow, and run with conda-forge's build of its Python. The machine is not Ubuntu, its
glibc is its own, and nothing is published. Under `macos` the kernel, psutil, `ps` and tmux are Linux's. The disk of
`case` lists names in lower case, which APFS does not. Under Wine, `git.exe` is a stand-in that calls Linux's git, and a
command in a hidden console on rare occasions gives no answer, for a cause that is not known.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import runner
from workshop import ROOT, WORK, call, from_conda_forge, need

from steps import test, wine

TMUX_VERSIONS = ("3.2a", "3.6a")
TMUX_TESTS = ("tests/terminals", "tests/mailman/test_typing.py", "tests/mailman/test_team_watch.py")
CASE_TESTS = ("tests/identity/test_panes.py", "tests/reliability/test_planted.py")
_MACOS_TEMPORARY = "folders/zz/zyxvpxvq6csfxvn_n0000000000000/T"


def _play(workflow: str, name: str) -> None:
    job = runner.job(workflow, name)
    with runner.fresh(in_container="container" in job) as machine:
        machine.play(job["steps"])


def _test_here(*tests: str, first_on_path: Path | None = None, env: dict[str, str] | None = None) -> None:
    path = [str(first_on_path)] if first_on_path else []
    variables = {"CI": "true", "PATH": os.pathsep.join([*path, os.environ["PATH"]]), **(env or {})}
    call(sys.executable, "build/tasks.py", "test", "-q", "-n", "2", *tests, env=variables)


def _record(system: str) -> Path:
    return runner.ARTIFACTS / f"conformance-{system}" / f"{system}.json"


def release() -> None:
    for name in ("linux", "linux-verified", "assemble"):
        _play("release.yml", name)


def macos() -> None:
    steps = runner.job("test.yml", "test")["steps"]
    with runner.fresh() as machine:
        machine.play([step for step in steps if step.get("uses", "").startswith(("actions/check", "actions/setup"))])
        machine.prepare_tests()
        packages = next(machine.workspace.glob(".venv/lib/*/site-packages"))
        traits = machine.workspace / "tests" / "support" / "macos.py"
        (packages / "macos.pth").write_text(f"import runpy; runpy.run_path({str(traits)!r})['install']()\n")
        (machine.home / "private" / _MACOS_TEMPORARY).mkdir(parents=True)
        (machine.home / "var").symlink_to("private")
        _record("darwin").parent.mkdir(parents=True, exist_ok=True)
        script = f"ulimit -S -n 256; {runner.TESTS} -q -n 2 --record=../darwin.json"
        machine.run(script, {"TMPDIR": f"{machine.home}/var/{_MACOS_TEMPORARY}/"}, is_offline=True)
        shutil.copyfile(machine.home / "darwin.json", _record("darwin"))


def case() -> None:
    """Use NTFS through FUSE. Unlike APFS it lists names in lower case, so tests that look up an id cannot run."""
    need(mkntfs="ntfs-3g")
    with tempfile.TemporaryDirectory() as folder:
        image, disk = Path(folder) / "image", Path(folder) / "disk"
        disk.mkdir()
        call("truncate", "--size=2G", image)
        call("mkntfs", "--quiet", "--fast", "--force", image)
        call("lowntfs-3g", "-o", "ignore_case,permissions,special_files=wsl", image, disk)
        try:
            # A new folder can get a removed one's number here, and is unusable if a pane still stands in that one.
            _test_here("--timeout=900", *CASE_TESTS, env={"TMPDIR": str(disk), "PYTEST_KEEP_FOLDERS": "1"})
        finally:
            call("umount", "--lazy", disk)


def windows() -> None:
    wine.run(["-n", "2", f"--record={_record('win32').relative_to(ROOT)}", "tests"])


def agree() -> None:
    """Let Wine's record stand for Windows. The scenarios that Wine must skip are taken out of every record."""
    paths = sorted(runner.ARTIFACTS.glob("conformance-*/*.json"))
    records = {path: json.loads(path.read_text("utf-8")) for path in paths}
    skipped = set()
    for record in records.values():
        if record["system"] == "wine":
            record["system"] = "win32"
            skipped = {_function(name) for name, seen in record["scenarios"].items() if seen["outcome"] == "skipped"}
    for name in sorted(skipped):
        print("not compared:", name)
    for path, record in records.items():
        kept = {name: seen for name, seen in record["scenarios"].items() if _function(name) not in skipped}
        path.write_text(json.dumps(record | {"scenarios": kept}), "utf-8")
    _play("test.yml", "agree")


def _function(scenario: str) -> str:
    return scenario.partition("[")[0]


def tmux() -> None:
    for version in TMUX_VERSIONS:
        folder = from_conda_forge(f"tmux-{version}", f"tmux={version}")
        call(folder / "tmux", "-V")
        _test_here(*TMUX_TESTS, first_on_path=folder)


def _unpack_from_debian_unstable(package: str, folder: Path) -> None:
    """Use this machine's mirror, with lists of our own, so that nothing is installed."""
    ask = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirrors = subprocess.run(ask, check=True, stdout=subprocess.PIPE, text=True).stdout.split()
    if not mirrors:
        sys.exit("error: this part needs Debian, after `apt-get update`")
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "lists" / "partial").mkdir(parents=True)
    keys = "/usr/share/keyrings/debian-archive-keyring.gpg"
    (folder / "sources.list").write_text(f"deb [signed-by={keys}] {mirrors[0]} sid main\n")
    places = {"Etc::SourceList": folder / "sources.list", "Etc::SourceParts": "-", "State::Lists": folder / "lists"}
    apt = ("apt-get", "-qq", f"-oDir::Cache={folder}", *(f"-oDir::{name}={place}" for name, place in places.items()))
    call(*apt, "update")
    call(*apt, "download", package, cwd=folder)
    call("dpkg-deb", "--extract", next(folder.glob("*.deb")), folder)


def nats() -> None:
    _unpack_from_debian_unstable("nats-server", WORK / "nats")
    server = next((WORK / "nats").glob("usr/*bin/nats-server"))
    call(server, "--version")
    _test_here("tests/relay", first_on_path=server.parent)


PARTS: dict[str, Callable[[], None]] = {
    **{name: partial(_play, "test.yml", name) for name in ("lint", "test", "oldest-python")},
    **{part.__name__: part for part in (release, macos, case, windows, agree, tmux, nats)},
}


def run(arguments: list[str]) -> None:
    if sys.platform != "linux" or os.geteuid() != 0 or set(arguments) - set(PARTS):
        sys.exit(__doc__)
    test.run(["--version"])  # this installs the system's programs, which the ordinary user could not
    need(curl="curl", cc="gcc", objdump="binutils")
    failed = []
    for name in arguments or PARTS:
        try:
            PARTS[name]()
        except subprocess.CalledProcessError as error:
            print(f"error: {name}: `{error.cmd[-1]}` exited with {error.returncode}", file=sys.stderr)
            failed.append(name)
    if failed:
        sys.exit(f"error: these parts failed: {', '.join(failed)}")
