"""`log` and `top`. They need no name, and mark nothing read."""

import sys
from contextlib import suppress
from typing import Annotated

import typer

from agentmail.cli import output
from agentmail.cli.commands.options import Json
from agentmail.cli.views import conversation
from agentmail.cli.views import top as top_view
from agentmail.errors import NoName
from agentmail.identity.caller import identify
from agentmail.identity.panes import Panes
from agentmail.mail import board, history
from agentmail.system import streams


def log(
    lines: Annotated[int | None, typer.Option("-n", "--lines", metavar="N", min=0, help="Only the last N.")] = None,
    follow: Annotated[bool, typer.Option("-f", "--follow", help="Go on as mail is sent.")] = False,
    agent: Annotated[str | None, typer.Option("--agent", metavar="NAME", help="Only mail from or to it.")] = None,
    thread: Annotated[str | None, typer.Option("--thread", metavar="ID", help="Only this message's thread.")] = None,
    grep: Annotated[
        str | None, typer.Option("--grep", metavar="TEXT", help="Only mail with this, in any case.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print the conversation, oldest first.

    Examples:
      agentmail log -n 20
      agentmail log -f --agent bob
      agentmail log --thread k3Zt81Qa
    """
    store, show = output.store(), conversation.printer(as_json)
    wanted = history.Filter(agent, None if thread is None else history.thread_of(store, thread), grep)
    if follow:
        history.follow(store, wanted, 10 if lines is None else lines, show)
    found = history.latest(store, wanted, lines)
    for each in found:
        show(each)
    if not found and not as_json and streams.is_terminal(sys.stdout):
        output.say("No messages")


def top(
    once: Annotated[bool, typer.Option("--once", help="Print the board once, as through a pipe.")] = False,
    as_json: Json = False,
) -> None:
    """Watch the team: status, unread mail, and why a wake is held.

    Press q to leave.

    Examples:
      agentmail top
      agentmail top --json
    """
    store, caller = output.store(), None
    with suppress(NoName):
        caller = identify(store, Panes(store))

    def look() -> board.Board:
        return board.look(store, caller, top_view.RECENT)

    if as_json:
        for row in look().agents:
            output.say_json(row._asdict())
    elif not streams.is_terminal(sys.stdout):
        top_view.plain(look())
    elif once:
        top_view.once(look())
    else:
        top_view.live(look)
