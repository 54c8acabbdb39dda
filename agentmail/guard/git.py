"""Asking git. No call here writes to a repository, or runs a program that its files or settings name."""

import os
from collections.abc import Sequence

from agentmail.errors import AgentmailError
from agentmail.system import process

_PATIENCE = 10
_SETTINGS = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "protocol.allow": "never",  # a partial clone would fetch what it lacks
    "status.renames": "false",
}
_KEPT_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")


class Git:
    def __init__(self, root: str) -> None:
        self._root = root
        self._program = process.git_outside(root)
        self._settings = dict(_SETTINGS)
        self._filters_are_off = False

    def run(self, *arguments: str, folder: str = "") -> process.Finished:
        inherited = process.environment().items()
        variables = {name: value for name, value in inherited if name in _KEPT_VARIABLES or name[:4] != "GIT_"}
        variables |= {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"}
        options = [word for name, value in self._settings.items() for word in ("-c", f"{name}={value}")]
        try:
            return process.run([self._program, "-C", folder or self._root, *options, *arguments], _PATIENCE, variables)
        except TimeoutError:
            raise AgentmailError(f"`git {arguments[0]}` took over {_PATIENCE} s") from None

    def output(self, *arguments: str, folder: str = "") -> str:
        done = self.run(*arguments, folder=folder)
        if done.code:
            raise AgentmailError(f"`git {arguments[0]}` failed: {done.err.decode(errors='replace').strip()[:200]}")
        return os.fsdecode(done.out)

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
        """Return the two letters of `git status --short` for each path, from the root, that differs from HEAD."""
        self._turn_filters_off()
        options = ["--porcelain", "-z", "--untracked-files=all", "--ignore-submodules=all"]
        listed = self.output("status", *options, *(["--ignored"] if ignored else []), "--", *pathspecs, folder=folder)
        return {line[3:]: line[:2] for line in listed.split("\0") if line}

    def changed_since(self, commit: str) -> set[str]:
        """Return the paths that HEAD has otherwise than that commit. One that git has lost gives none."""
        done = self.run("diff-tree", "-r", "-z", "--name-only", "--end-of-options", commit, "HEAD")
        return set(os.fsdecode(done.out).split("\0"))

    def is_commit(self, name: str) -> bool:
        return not self.run("rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}").code
