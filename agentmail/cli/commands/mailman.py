"""`mailman` and `demo`."""

from typing import Annotated

import typer

from agentmail.cli import mailman as mailman_command
from agentmail.cli import output
from agentmail.cli.commands.options import Json


def mailman(
    daemon: Annotated[bool, typer.Option("--daemon", help="Run in the background, logging to mailman.log.")] = False,
    stop: Annotated[bool, typer.Option("--stop", help="Stop this store's mailman, once its outbox is sent.")] = False,
    status: Annotated[bool, typer.Option("--status", help="Say whether one runs; exit 1 if none does.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Log every check.")] = False,
    detached: Annotated[bool, typer.Option("--detached", hidden=True)] = False,
    as_json: Json = False,
) -> int:
    """Wake agents when they have mail.

    Examples:
      agentmail mailman --daemon
      agentmail mailman --status
      agentmail mailman --stop
    """
    return mailman_command.run(**locals())


def demo(
    stand_in: Annotated[str | None, typer.Option("--stand-in", hidden=True)] = None,
    as_json: Json = False,
) -> None:
    """Watch two stand-in agents exchange mail.

    They run with a real mailman, in a private tmux and store that are removed afterwards.

    Examples:
      agentmail demo
    """
    from agentmail.demo import actor, stage

    if stand_in:
        actor.act(stand_in)
    else:
        stage.perform(lambda step: output.report(as_json, step._asdict(), step.line()))
