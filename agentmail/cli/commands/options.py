"""Flags that several commands share."""

from typing import Annotated

import typer

from agentmail.cli import output
from agentmail.errors import AgentmailError
from agentmail.identity.caller import identify
from agentmail.identity.panes import Panes
from agentmail.mail.roster import Roster


def complete_name(incomplete: str) -> list[str]:
    try:
        store = output.store()
        panes = Panes(store)
        others = [each.name for each in Roster(store, identify(store, panes), panes).others()]
    except (AgentmailError, OSError):
        return []
    # bash expands what a completion offers, so a name that needs quoting is not offered.
    return [name for name in others if name.startswith(incomplete) and all(c.isalnum() or c in "-_." for c in name)]


Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
Message = Annotated[str | None, typer.Option("--message", "-m", metavar="TEXT", help="The message.")]
File = Annotated[str | None, typer.Option("--file", metavar="FILE", help="Send this file's text (- for stdin).")]
Data = Annotated[str | None, typer.Option("--data", metavar="JSON", help="Send a JSON value (- for stdin).")]
Timeout = Annotated[str | None, typer.Option("--timeout", metavar="D", help="Exit 3 after this long: 90, 90s, 5m, 2h.")]
Recipient = Annotated[
    str | None,
    typer.Option("--recipient", "-r", metavar="NAME", help="The recipient, literally.", autocompletion=complete_name),
]
Create = Annotated[bool, typer.Option("--create", help="Write to someone who has not started yet.")]
Urgent = Annotated[bool, typer.Option("--urgent", help="Read first, and woken with no debounce.")]
Expires = Annotated[str | None, typer.Option("--expires", metavar="D", help="Do not deliver it later than this.")]
Key = Annotated[str | None, typer.Option("--key", metavar="K", help="A retry with this key sends nothing new.")]
