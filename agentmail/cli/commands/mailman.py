"""`mailman` and `demo`."""

from typing import Annotated

import typer

from agentmail.cli import output
from agentmail.cli.commands.options import Json
from agentmail.errors import AgentmailError
from agentmail.mail import remote
from agentmail.mailman import control
from agentmail.store import hosts, location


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
    if daemon + stop + status > 1:
        raise AgentmailError("give only one of --daemon, --stop and --status")
    if status:
        pid = control.running(store := output.store())
        line = "No mailman is running" if pid is None else f"Mailman daemon running (PID: {pid})"
        state: dict[str, object] = {"running": pid is not None, "pid": pid, "store": store.root}
        link = hosts.link(store) if hosts.is_relaying(store) else None
        output.report(
            as_json, state | ({"relay": link._asdict()} if link else {}), line, *([link.line] if link else [])
        )
        return int(pid is None)
    if stop:
        pid = control.stop(store := output.store())
        line = "No mailman is running" if pid is None else f"Mailman daemon stopped (PID: {pid})"
        output.report(as_json, {"stopped": pid is not None, "pid": pid}, line)
        if left := remote.left_behind(store):
            raise AgentmailError(f"{left}; they go when a mailman next reaches the server")
    elif daemon:
        pid = control.start_in_background(verbose=verbose)
        output.report(as_json, {"pid": pid}, f"Mailman daemon started in background (PID: {pid})")
        if why := remote.first_contact(output.store()):
            output.tell(f"warning: {why}")
    else:

        def announce(pid: int) -> None:
            output.report(as_json, {"pid": pid}, control.STARTED.format(pid))

        control.serve(location.here(), announce, verbose=verbose, detached=detached)
    return 0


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
