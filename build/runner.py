"""A stand-in for GitHub's Linux runner: it plays a job's steps, read from the workflow's file, in a fresh clone."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from workshop import ROOT, WORK, call, install_from_conda_forge, offline, python

Step = dict[str, Any]
ARTIFACTS = WORK / "rehearsal" / "artifacts"
USER = 1001
TESTS = "python build/tasks.py test"
_READ_YAML = "import json, sys, yaml; print(json.dumps(yaml.safe_load(sys.stdin)))"
_CONDITIONS = {"runner.os != 'Windows'": True, "runner.os == 'Windows'": False}
# The user exists only in the mount namespace of each command.
_AS_THE_USER = f"""
mount --bind "$HOME/passwd" /etc/passwd
mount --bind "$HOME/group" /etc/group
exec setpriv --reuid={USER} --regid={USER} --clear-groups "$@"
"""


def _read(path: Path) -> Any:
    parsed = subprocess.run([python(), "-c", _READ_YAML], input=path.read_bytes(), check=True, stdout=subprocess.PIPE)
    return json.loads(parsed.stdout)


def job(workflow: str, name: str) -> dict[str, Any]:
    return dict(_read(ROOT / ".github" / "workflows" / workflow)["jobs"][name])


class Runner:
    """Commands run as an ordinary user. In a container job they run as root, in that user's folder."""

    def __init__(self, folder: Path, *, in_container: bool) -> None:
        self.home = home = folder / "home"
        self.workspace = home / "agentmail"
        self._python = folder / "python"  # not the user's: its files are links into the installer's cache
        self._in_container = in_container
        self._path = os.environ["PATH"]
        self._context = {
            "matrix.runner": "ubuntu-24.04",
            "github.workspace": str(self.workspace),
            "github.action_repository || github.repository": "rehearsal/agentmail",
        }
        (home / "temp").mkdir(parents=True)
        (home / "passwd").write_text(f"runner:x:{USER}:{USER}::{home}:/bin/bash\n{Path('/etc/passwd').read_text()}")
        (home / "group").write_text(f"runner:x:{USER}:\n{Path('/etc/group').read_text()}")

    def play(self, steps: list[Step], variables: Mapping[str, str] = {}) -> None:
        for step in steps:
            if "if" in step and not _CONDITIONS[step["if"]]:
                continue
            if "uses" in step:
                self._use(step["uses"].partition("@")[0], self._expanded(step.get("with", {})))
            elif wanted := re.fullmatch(r"dnf install -y python([\d.]+)", step["run"]):
                self._set_up_python(wanted[1])
            elif step["run"] == TESTS:
                self.prepare_tests()
                self.run(TESTS, is_offline=True)
            else:
                here = re.sub(r"--glibc [\d.]+", f"--glibc {platform.libc_ver()[1]}", step["run"])
                outputs = self.run(here, {**variables, **self._expanded(step.get("env", {}))})
                self._context |= {f"steps.{step.get('id')}.outputs.{name}": value for name, value in outputs.items()}

    def prepare_tests(self) -> None:
        """Install all that they need, so that they can run offline."""
        self.run(f"{TESTS} --version")

    def run(self, script: str, variables: Mapping[str, str] = {}, *, is_offline: bool = False) -> dict[str, str]:
        """Run one step's script, and return its outputs."""
        added_path, outputs = self.home / "added-path", self.home / "outputs"
        added_path.write_text("")
        outputs.write_text("")
        call("chown", "-R", "--no-dereference", f"{USER}:{USER}", self.home)
        own = {"CI": "true", "HOME": self.home, "PATH": self._path, "RUNNER_TEMP": self.home / "temp"}
        own |= {"GITHUB_PATH": added_path, "GITHUB_OUTPUT": outputs}
        user = () if self._in_container else ("unshare", "--mount", "sh", "-ec", _AS_THE_USER, "sh")
        environment = {name: str(value) for name, value in own.items()} | dict(variables)
        call(*(offline() if is_offline else ()), *user, "bash", "-ec", script, cwd=self.workspace, env=environment)
        self._path = os.pathsep.join([*added_path.read_text().splitlines(), self._path])
        return dict(line.split("=", 1) for line in outputs.read_text().splitlines())

    def _expanded(self, values: Mapping[str, object]) -> dict[str, str]:
        expression = re.compile(r"\$\{\{ (.+?) \}\}")
        return {name: expression.sub(lambda found: self._context[found[1]], str(each)) for name, each in values.items()}

    def _use(self, action: str, inputs: dict[str, str]) -> None:
        if action == "actions/checkout":
            depth = () if inputs.get("fetch-depth") == "0" else ("--depth", "1")
            call("git", "clone", "--quiet", *depth, ROOT.as_uri(), self.workspace)
        elif action == "actions/setup-python":
            self._set_up_python(inputs["python-version"])
        elif action == "actions/upload-artifact":
            shutil.rmtree(ARTIFACTS / inputs["name"], ignore_errors=True)
            _copy_without_modes(self.workspace / inputs["path"], ARTIFACTS / inputs["name"])
        elif action == "actions/download-artifact":
            for artifact in ARTIFACTS.glob(inputs.get("name") or inputs["pattern"]):
                _copy_without_modes(artifact, self.workspace / inputs["path"])
        elif action.startswith("./"):
            described = _read(self.workspace / action / "action.yml")
            for name, declared in described["inputs"].items():
                self._context[f"inputs.{name}"] = inputs.get(name, declared["default"])
            self.play(described["runs"]["steps"], {"GITHUB_ACTION_PATH": str(self.workspace / action)})
        else:
            sys.exit(f"error: there is no stand-in for the action {action}")

    def _set_up_python(self, version: str) -> None:
        install_from_conda_forge(self._python, f"python={version}")
        self._path = f"{self._python / 'bin'}{os.pathsep}{self._path}"


def _copy_without_modes(source: Path, target: Path) -> None:
    """Copy a folder as an artifact does, which loses the right to run a file."""
    shutil.copytree(source, target, copy_function=shutil.copyfile, dirs_exist_ok=True)


@contextmanager
def fresh(*, in_container: bool = False) -> Iterator[Runner]:
    with tempfile.TemporaryDirectory(prefix="runner-") as folder:
        Path(folder).chmod(0o755)
        yield Runner(Path(folder), in_container=in_container)
