"""`send`, `receive` and `status`. Their work is in modules that load without typer."""

from typing import Annotated

import typer

from agentmail.cli import receive as receive_command
from agentmail.cli import send as send_command
from agentmail.cli import status as status_command
from agentmail.cli.commands.options import (
    Create,
    Data,
    Expires,
    File,
    Json,
    Key,
    Message,
    Recipient,
    Timeout,
    Urgent,
    complete_name,
)
from agentmail.store.entries import STATUSES


def _complete_to(context: typer.Context, incomplete: str) -> list[str]:
    return [] if context.params.get("words") or context.params.get("recipient") else complete_name(incomplete)


def send(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="TO [TEXT]", help="The recipient, then the message.", autocompletion=_complete_to),
    ] = None,
    recipient: Recipient = None,
    message: Message = None,
    file: File = None,
    data: Data = None,
    create: Create = False,
    urgent: Urgent = False,
    expires: Expires = None,
    replaces: Annotated[str | None, typer.Option("--replaces", metavar="ID", help="Recall this, if unread.")] = None,
    key: Key = None,
    batch: Annotated[bool, typer.Option("--batch", help="Send the JSON lines on stdin.")] = False,
    as_json: Json = False,
) -> int:
    """Send a message to another agent.

    Examples:
      agentmail send bob "please review src/auth.py"
      agentmail send bob,carol "main is green again"
      agentmail send @all --urgent "stop: the schema has changed"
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
    ack: Annotated[bool, typer.Option("--ack", help="With --follow: read once its id is on stdin.")] = False,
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
