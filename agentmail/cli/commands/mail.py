"""`send`, `receive` and `status`. Their work is in modules that load without typer."""

from typing import Annotated

import typer

from agentmail.cli import output
from agentmail.cli import receive as receive_command
from agentmail.cli import send as send_command
from agentmail.cli import status as status_command
from agentmail.cli.commands.options import Data, File, Json, Message, Timeout
from agentmail.errors import AgentmailError
from agentmail.mail.identity import identify
from agentmail.mail.roster import Roster
from agentmail.mail.whereabouts import Panes
from agentmail.store.entries import STATUSES


def complete_name(incomplete: str) -> list[str]:
    try:
        store, panes = output.store(), Panes()
        caller = identify(store, panes)
        others = [each.name for each in Roster(store, caller, panes).everyone() if each.key != caller.key]
    except (AgentmailError, OSError):
        return []
    # bash expands what a completion offers, so a name that needs quoting is not offered.
    return [name for name in others if name.startswith(incomplete) and all(c.isalnum() or c in "-_." for c in name)]


def _complete_to(context: typer.Context, incomplete: str) -> list[str]:
    return [] if context.params.get("words") or context.params.get("recipient") else complete_name(incomplete)


def send(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="TO [TEXT]", help="The recipient, then the message.", autocompletion=_complete_to),
    ] = None,
    recipient: Annotated[
        str | None,
        typer.Option(
            "--recipient", "-r", metavar="NAME", help="The recipient, literally.", autocompletion=complete_name
        ),
    ] = None,
    message: Message = None,
    file: File = None,
    data: Data = None,
    create: Annotated[bool, typer.Option("--create", help="Write to someone who has not started yet.")] = False,
    as_json: Json = False,
) -> int:
    """Send a message to another agent.

    Examples:
      agentmail send bob "please review src/auth.py"
      git diff | agentmail send bob
      agentmail send bob --file plan.md
      agentmail send worker --create --data '{"job": 7}'
    """
    return send_command.run(**locals())


def receive(
    everything: Annotated[bool, typer.Option("--all", help="Read all unread messages.")] = False,
    peek: Annotated[bool, typer.Option("--peek", help="Leave the mail unread.")] = False,
    hook: Annotated[bool, typer.Option("--hook", help="For a hook: mail goes to stderr, with exit code 2.")] = False,
    wait: Annotated[bool, typer.Option("--wait", help="Block until there is mail.")] = False,
    follow: Annotated[bool, typer.Option("--follow", help="Print mail as it comes, until stopped.")] = False,
    timeout: Timeout = None,
    as_json: Json = False,
) -> int:
    """Read your oldest unread message.

    Examples:
      agentmail receive --all
      agentmail receive --wait --timeout 5m
      agentmail receive --follow --json
    """
    return receive_command.run(**locals())


def status(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="|".join(STATUSES), help="Your status.", autocompletion=lambda: list(STATUSES)),
    ] = None,
    as_json: Json = False,
) -> int:
    """Say whether you may be woken.

    `ready` is woken once when mail comes; `work` and `offline` are left alone. An agent that has never given a
    status is woken at once, and reminded every minute until it has read its mail.

    Examples:
      agentmail status work
      agentmail status ready
    """
    return status_command.run(**locals())
