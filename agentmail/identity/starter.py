"""What started this command: a person at a shell, an agent's own line, or a script."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress

from agentmail import clis
from agentmail.errors import AgentmailError
from agentmail.identity import evidence
from agentmail.identity.evidence import Program
from agentmail.store import user_config
from agentmail.system import processes, streams
from agentmail.terminals import programs

_PREFIXES = ("timeout", "gtimeout", "time", "xargs")
"""What people type before a command, and what then stays between it and their shell."""


def _above() -> Iterator[Program]:
    """Yield the ancestors, nearest first, less subshells and the launchers of this very command."""
    own = processes.arguments(os.getpid())
    for program in map(evidence.describe, processes.ancestors()):
        is_a_launcher = bool(own[1:]) and program.arguments[1 - len(own) :] == own[1:] and _is_ours(program)
        if not (is_a_launcher or processes.is_a_fork(program.process.pid)):
            yield program


def _is_ours(program: Program) -> bool:
    return programs.plain(programs.carried(program.arguments)[0]).startswith("agentmail")


def is_an_interactive_shell() -> bool:
    """Tell whether a shell that takes its commands from a terminal has started this process."""
    parent = next((each for each in _above() if programs.name(each.arguments) not in _PREFIXES), None)
    if parent is None or not programs.is_interactive_shell(parent.arguments):
        return False
    # By its arguments it could also be reading a script from a pipe or a file.
    return streams.is_terminal(sys.stdin) or processes.is_typed_to(parent.process.pid)


def is_an_agents_own_line() -> bool:
    """Tell whether an agent CLI's shell runs this command, with no script between them."""
    marks = {each.signs.mark for each in clis.every()}.intersection(os.environ)
    if not (marks or evidence.nearest_cli()):
        return False
    for program in _above():
        if program.cli:
            break
        # A CLI that has been renamed looks like a script, but has no mark itself.
        if programs.runs_a_script(program.arguments) and marks.issubset(processes.variables(program.process.pid)):
            return False
    return True


def sign_of_an_agent() -> str:
    """Name the variable or the ancestor that shows an agent of any kind above this process, if one does.

    An ancestor with another HOME does not count. It runs a test suite or a container, whose teams are its own.
    """
    for variable in clis.OTHER_MARKS:
        if os.environ.get(variable):
            return variable
    listed = set(clis.WITHOUT_ADAPTERS)
    with suppress(AgentmailError, OSError):  # the mailman and `doctor` tell of a bad setting
        listed.update(map(programs.plain, user_config.agent_programs()))
    home = os.environ.get("HOME")
    for program in _above():
        found = program.cli or min(programs.called(program.arguments) & listed, default="")
        if found and processes.variables(program.process.pid).get("HOME", home) == home:
            return found
    return ""
