"""`agentmail run`."""

import os
from functools import partial

from agentmail import clis, terminals
from agentmail.cli import output
from agentmail.errors import AgentmailError
from agentmail.identity import evidence, registry
from agentmail.identity.caller import Caller
from agentmail.identity.panes import Panes
from agentmail.mail import presence
from agentmail.store import entries, intake, names
from agentmail.store.store import Store
from agentmail.system import process
from agentmail.terminals import launch, programs
from agentmail.terminals.base import Address


def run(words: list[str], name: str | None = None) -> int:
    """Run an agent so that it can be woken in any terminal, with no tmux.

    Examples:
      agentmail run --name web -- gemini
      agentmail run -- codex --no-daemon
    """
    process.check_command(words[0])
    store = output.store()
    chosen = _checked(name) if name is not None else _default(store, words)
    if name is not None or names.key(evidence.named_in(os.environ)) in names.RESERVED_KEYS:
        os.environ.pop("AGENTMAIL_NAME", None)  # it would win over the pane's name
    return launch.run(words, chosen, partial(_join, store, chosen), store.warn)


def _checked(written: str) -> str:
    name = names.checked(written)
    if names.key(name) in names.RESERVED_KEYS:
        raise AgentmailError(f"the name {name} is reserved; choose another")
    return name


def _default(store: Store, command: list[str]) -> str:
    """Return AGENTMAIL_NAME, or else a free name after the program. A CLI that has hooks gets its name from those."""
    given = evidence.named_in(os.environ)
    if given and names.key(given) not in names.RESERVED_KEYS:
        return _checked(given)
    program = programs.plain(programs.carried(command)[0])
    may_have_hooks = any(clis.name_of(command[start:]) for start in range(len(command)))
    if may_have_hooks or program in programs.SHELLS:
        return ""
    known, panes = entries.load(store), Panes(store)
    name, number = program, 1
    while panes.holder(known.get(names.key(name)), terminals.own_address()):
        number += 1
        name = f"{program}-{number}"
    return name


def _join(store: Store, name: str, address: Address | None) -> None:
    from agentmail.hooks import background

    intake.prepare(store)
    if name:
        caller = Caller(name, address, "binding")
        registry.start_in(store, caller, terminals.own_address(), Panes(store))
        presence.join(store, caller)
    if fault := background.keep_mailman(store):
        store.warn(f"cannot start the mailman: {fault}")
