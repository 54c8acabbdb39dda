"""What the shell offers for a half-typed word."""

from collections.abc import Callable

import typer

from agentmail import clis
from agentmail.cli import output
from agentmail.errors import AgentmailError
from agentmail.identity.caller import identify
from agentmail.identity.panes import Panes
from agentmail.mail.roster import Roster
from agentmail.store.entries import STATUSES


def _names(context: typer.Context, incomplete: str) -> list[str]:
    if context.params.get("words") or context.params.get("recipient"):
        return []
    try:
        store = output.store()
        panes = Panes(store)
        others = [each.name for each in Roster(store, identify(store, panes), panes).others()]
    except (AgentmailError, OSError):
        return []
    # bash expands what a completion offers, so a name that needs quoting is not offered.
    return [name for name in others if name.startswith(incomplete) and all(c.isalnum() or c in "-_." for c in name)]


def _statuses() -> list[str]:
    return list(STATUSES)


def _clis() -> list[str]:
    return list(clis.MODULES)


BY_NAME: dict[str, Callable[..., list[str]]] = {"name": _names, "status": _statuses, "cli": _clis}
