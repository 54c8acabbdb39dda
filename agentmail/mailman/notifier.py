"""Getting a notice to the person: on the desktop, in their terminals, and through their own command."""

import subprocess
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from agentmail import terminals, text
from agentmail.errors import AgentmailError, explain
from agentmail.identity.panes import recorded
from agentmail.store import entries, user_config
from agentmail.store.store import Store
from agentmail.system import desktop, process
from agentmail.terminals.base import Server, Unreachable

_FOR_THE_COMMAND = 15
_WORDS = {
    "mail": "{} has written to you; run agentmail inbox",
    "blocked": "{} is waiting for you at a dialog",
    "failed": "{} has been stopped by an error; see agentmail top",
    "stalled": "a task of {} has stalled; see agentmail pending",
    "loop": "the loop breaker holds the mail of {}; run agentmail resume",
}


class Notice(NamedTuple):
    event: str
    agent: str

    @property
    def text(self) -> str:
        """Our own words, and a name without anything that a desktop or a terminal might take for markup."""
        plain = "".join(letter if letter.isalnum() or letter in " -_.@" else "?" for letter in self.agent[:40])
        return _WORDS[self.event].format(plain)


def notify(store: Store, notice: Notice, log: Callable[[str], None]) -> None:
    """Try every route. One that fails stops no other."""
    on_the_desktop = desktop.notify("agentmail", notice.text)
    for server in _servers(store):
        with suppress(Unreachable):
            terminals.connect(server).announce(f"agentmail: {notice.text}", alert=not on_the_desktop)
    try:
        _run_command(notice)
    except (AgentmailError, OSError) as error:
        log(f"notify_command failed: {explain(error)}")
    log(f"notified the person: {notice.event}, {notice.agent}")


def _servers(store: Store) -> set[Server]:
    addresses = (recorded(store, entry) for entry in entries.load_or_none(store).values())
    found = {address.server for address in addresses if address} | {terminals.own_server()}
    return {server for server in found if server.path}


def _run_command(notice: Notice) -> None:
    command = user_config.notify_command()
    if not command:
        return
    line = text.json_line({"event": notice.event, "agent": notice.agent, "text": notice.text}) + "\n"
    try:
        done = subprocess.run(
            command,
            shell=True,
            input=text.encode(line),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=process.environment(),
            timeout=_FOR_THE_COMMAND,
        )
    except subprocess.TimeoutExpired:
        raise AgentmailError(f"it did not end within {_FOR_THE_COMMAND} s") from None
    if done.returncode:
        raise AgentmailError(f"it exited with {done.returncode}")
