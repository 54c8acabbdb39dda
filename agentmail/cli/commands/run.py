"""`agentmail run`."""

import os
from functools import partial

from agentmail import clis, terminals
from agentmail.cli import output
from agentmail.identity import evidence, registry
from agentmail.identity.caller import Caller
from agentmail.identity.panes import Panes
from agentmail.mail import presence
from agentmail.store import entries, intake, names
from agentmail.store.store import Store
from agentmail.system import process
from agentmail.terminals import launch, programs
from agentmail.terminals.base import Address


def run_run(words: list[str], name: str | None = None) -> int:
    """Run an agent so that it can be woken in any terminal, with no tmux.

    Examples:
      agentmail run --name web -- gemini
      agentmail run -- codex --no-daemon
    """
    process.check_command(words[0])
    store = output.store()
    if name is not None or names.is_reserved(evidence.named_in(os.environ)):
        os.environ.pop("AGENTMAIL_NAME", None)  # it would win over the pane's name
    given = evidence.named_in(os.environ) or name
    while True:
        chosen = _free_name(store, words) if given is None else names.for_an_agent(given)
        try:
            return launch.run(words, chosen, partial(_join, store, chosen), store.warn)
        except registry.NameTaken:
            if given is not None:
                raise


def _free_name(store: Store, command: list[str]) -> str:
    """Return a name after the program, which another run may yet take first. A CLI gets its name from its hooks."""
    program = programs.plain(programs.carried(command)[0])
    may_have_hooks = any(clis.name_of(command[start:]) for start in range(len(command)))
    if may_have_hooks or program in programs.SHELLS:
        return ""
    known, panes = entries.load(store), Panes(store)
    name, number = program, 1
    while names.is_reserved(name) or panes.holder(known.get(names.key(name)), terminals.own_address()):
        number += 1
        name = f"{program}-{number}"
    return name


def _join(store: Store, name: str, address: Address | None) -> None:
    from agentmail.session import background

    intake.prepare(store)
    if name:
        caller = Caller(name, address, "binding")
        registry.start_in(store, caller, terminals.own_address(), Panes(store))
        presence.join(store, caller)
    if fault := background.keep_mailman(store):
        store.warn(f"cannot start the mailman: {fault}")
