"""Which agent CLIs this process runs under, and which Codex terminals its shared daemon may be serving."""

import os
from typing import NamedTuple

from agentmail.system import processes
from agentmail.system.processes import Process
from agentmail.terminals import programs, tmux
from agentmail.terminals.pane import Address

MARKS = ("CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI")
_CODEX_TASKS = "app-server exec e exec-server mcp mcp-server queue review sandbox login doctor remote-control debug"


class Cli(NamedTuple):
    name: str
    process: Process
    arguments: list[str]

    @property
    def is_shared(self) -> bool:
        """Codex's daemon runs every terminal's hooks and commands, with the variables of the one that started it."""
        return self.name == "codex" and "app-server" in self.arguments and "--listen" in self.arguments


def describe(process: Process) -> Cli:
    arguments = processes.arguments(process.pid)
    return Cli(programs.name(arguments), process, arguments)


def agents(ancestors: list[Process]) -> list[Cli]:
    """Those among these ancestors, nearest first. One that npm's launcher started counts once."""
    found: list[Cli] = []
    for cli in map(describe, ancestors):
        if cli.name not in programs.AGENTS or cli.process.pid == 1:  # a sandbox's first process is its own helper
            continue
        child = found[-1] if found else None
        if child and (child.name, child.process.parent) == (cli.name, cli.process.pid) and _is_launcher(cli):
            continue
        found.append(cli)
        if cli.is_shared:
            break
    return found


def _is_launcher(cli: Cli) -> bool:
    return programs.plain(cli.arguments[0]) in ("node", "bun")


def is_shared_with(address: Address | None, variables: dict[str, str]) -> bool:
    """Whether a process above us, which has these variables, sits where we do. A console is always inherited."""
    return address is None or address.server.kind != tmux.KIND or address == tmux.own_address(variables)


def codex_home() -> str:
    return os.environ.get("CODEX_HOME") or os.path.join(os.path.expanduser("~"), ".codex")


def codex_has_a_daemon() -> bool:
    """All that can be seen of it from inside Codex's sandbox."""
    return os.path.lexists(os.path.join(codex_home(), "app-server-control", "app-server-control.sock"))


class Client(NamedTuple):
    """A Codex that a person sits at."""

    cli: Cli
    folder: str
    variables: dict[str, str]


def codex_clients() -> list[Client]:
    """Those of this user that share our CODEX_HOME."""
    found = []
    for cli in (describe(each) for each in processes.named("codex")):
        if cli.name != "codex" or _is_launcher(cli) or set(cli.arguments[1:]) & set(_CODEX_TASKS.split()):
            continue
        variables = processes.variables(cli.process.pid)
        home = variables.get("CODEX_HOME") or os.path.join(variables.get("HOME") or os.path.expanduser("~"), ".codex")
        if variables and os.path.realpath(home) == os.path.realpath(codex_home()):
            found.append(Client(cli, _folder(cli), variables))
    return found


def _folder(cli: Cli) -> str:
    words = [part for word in cli.arguments for part in (word.split("=", 1) if word.startswith("--cd=") else [word])]
    moved = next((words[place + 1] for place, word in enumerate(words[:-1]) if word in ("-C", "--cd")), "")
    return os.path.realpath(os.path.join(processes.folder(cli.process.pid), moved))
