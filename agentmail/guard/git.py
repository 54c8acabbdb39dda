"""Asking git. No call here writes to a repository, or runs a program that its files or settings name."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agentmail.errors import AgentmailError
from agentmail.system import process

LARGEST_FILE = 10 * 2**20
"""The guard reads no larger file, and no larger blob."""
_PATIENCE = 10
_MOST_PATHSPECS = 50  # git compares each with every file, and Windows limits a command line to 32,000 characters
_SETTINGS = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "log.follow": "false",
    "log.showSignature": "false",
    "protocol.allow": "never",  # a partial clone would fetch what it lacks
    "status.renames": "false",
}
_KEPT_VARIABLES = ("GIT_CONFIG_", "GIT_EXEC_PATH")
_RAW = ("--raw", "-r", "-z", "--no-abbrev", "--no-renames", "--no-color", "--ignore-submodules=all")
IGNORED = "!!"
UNTRACKED = "??"


class Change(NamedTuple):
    path: str
    blob: str
    """The id of its new content. It is empty for a deletion."""


class Git:
    def __init__(self, root: str) -> None:
        self._root = root
        self._program = process.git_outside(root)
        self._settings = dict(_SETTINGS)
        self._filters_are_off = False

    def run(self, *arguments: str, folder: str = "", given: bytes | None = None) -> process.Finished:
        """Run git in the root or in a folder. `given` is its input."""
        inherited = process.environment().items()
        variables = {name: value for name, value in inherited if name[:4] != "GIT_" or name.startswith(_KEPT_VARIABLES)}
        variables |= {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"}
        options = [word for name, value in self._settings.items() for word in ("-c", f"{name}={value}")]
        command = [self._program, "-C", folder or self._root, *options, *arguments]
        try:
            return process.run(command, _PATIENCE, variables) if given is None else _fed(command, variables, given)
        except TimeoutError:
            raise AgentmailError(f"`git {arguments[0]}` took over {_PATIENCE} s") from None

    def _checked(self, *arguments: str, folder: str = "", given: bytes | None = None) -> bytes:
        done = self.run(*arguments, folder=folder, given=given)
        if done.code:
            raise AgentmailError(f"`git {arguments[0]}` failed: {done.err.decode(errors='replace').strip()[:200]}")
        return done.out

    def output(self, *arguments: str, folder: str = "") -> str:
        return os.fsdecode(self._checked(*arguments, folder=folder))

    def answer(self, *arguments: str) -> str:
        """Return the line that git prints, or nothing if it fails."""
        done = self.run(*arguments)
        return "" if done.code else os.fsdecode(done.out).strip()

    def _turn_filters_off(self) -> None:
        """To compare a file, git would run the filter that `.gitattributes` chooses for it."""
        if self._filters_are_off:
            return
        listed = os.fsdecode(self.run("config", "-z", "--name-only", "--get-regexp", r"^filter\.").out)
        for name in filter(None, listed.split("\0")):
            if "=" in name:
                raise AgentmailError(f"git's setting {name!r} cannot be turned off")
            self._settings[name] = ""
        self._filters_are_off = True

    def status(self, pathspecs: Sequence[str], *, ignored: bool, folder: str = "") -> dict[str, str]:
        """Return the two letters of `git status --short` for each path, from the root, that differs from HEAD.

        An ignored folder is listed once, with a slash at its end.
        """
        self._turn_filters_off()
        options = ["--porcelain", "-z", "--untracked-files=all", "--ignore-submodules=all"]
        options += ["--ignored=matching"] if ignored else []
        listed = self.output("status", *options, "--", *pathspecs, folder=folder)
        return {line[3:]: line[:2] for line in listed.split("\0") if line}

    def staged(self) -> list[str]:
        """Return the paths that a plain commit would take. This reads no file of the work tree."""
        return self.output("diff", "--cached", "--name-only", "-z", "--no-renames", "--no-ext-diff").split("\0")[:-1]

    def changes(self, old: str, new: str) -> list[Change]:
        """Return what one commit has otherwise than another. One that git has lost gives nothing."""
        return _raw_changes(self.run("diff-tree", *_RAW, "--end-of-options", old, new).out)

    def history(self, *selection: str) -> list[Change]:
        """Return each change of the commits that `git log` selects by these arguments, the newest first."""
        return _raw_changes(self._checked("log", *_RAW, "--format=", "--root", "-m", "--ignore-missing", *selection))

    def blobs(self, names: Iterable[str]) -> dict[str, bytes]:
        """Return the content of each id or `COMMIT:PATH` that git has. A very large one is given as a binary stub."""
        wanted = list(filter(None, dict.fromkeys(names)))
        if not wanted:
            return {}
        lines = [self.answer("rev-parse", "--quiet", "--verify", each) if "\n" in each else each for each in wanted]
        headings = self._checked("cat-file", "--batch-check", "--buffer", given=os.fsencode("\n".join([*lines, ""])))
        matches = (re.fullmatch(rb"(\w+) blob (\d+)", line) for line in headings.split(b"\n"))
        found = {name: (match[1], int(match[2])) for name, match in zip(wanted, matches, strict=False) if match}
        small = {blob: size for blob, size in found.values() if size <= LARGEST_FILE}
        stream = self._checked("cat-file", "--batch", "--buffer", given=b"\n".join([*small, b""])) if small else b""
        contents, end = {}, -1
        for blob, size in small.items():
            start = stream.index(b"\n", end + 1) + 1
            end = start + size
            contents[blob] = stream[start:end]
        return {name: contents.get(blob, b"\0" + blob) for name, (blob, _) in found.items()}

    def commit(self, name: str) -> str:
        """Return the id of the commit with this name, or nothing."""
        return self.answer("rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")


def literally(paths: Sequence[str], *, is_case_blind: bool = False) -> list[str]:
    """Return pathspecs that cover these paths. For many there are none, which covers everything."""
    magic = ":(literal,icase)" if is_case_blind else ":(literal)"
    return [magic + each for each in paths] if len(paths) <= _MOST_PATHSPECS else []


def _raw_changes(listed: bytes) -> list[Change]:
    found = re.findall(r":\d+ \d+ \w+ (\w+) (\w)\w*\0([^\0]*)\0", os.fsdecode(listed))
    return [Change(path, "" if letter == "D" else blob) for blob, letter, path in found]


def _fed(command: list[str], variables: dict[str, str], given: bytes) -> process.Finished:
    import subprocess

    flags = process.HIDDEN_CONSOLE if process.HAS_CONSOLES else 0
    try:
        done = subprocess.run(
            command, input=given, capture_output=True, timeout=_PATIENCE, env=variables, creationflags=flags
        )
    except subprocess.TimeoutExpired:
        raise TimeoutError from None
    return process.Finished(done.returncode, done.stdout, done.stderr)
