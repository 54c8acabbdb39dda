"""`agentmail mailman`."""

from agentmail.cli import output
from agentmail.errors import AgentmailError
from agentmail.mailman import control
from agentmail.remote import hosts


def run(
    daemon: bool = False,
    stop: bool = False,
    status: bool = False,
    verbose: bool = False,
    detached: bool = False,
    as_json: bool = False,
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
        return _status(as_json)
    if stop:
        _stop(as_json)
    elif daemon:
        _start(as_json, verbose)
    else:

        def announce(pid: int) -> None:
            output.report(as_json, {"pid": pid}, control.STARTED.format(pid))

        control.serve(output.store().location, announce, verbose=verbose, detached=detached)
    return 0


def _status(as_json: bool) -> int:
    pid = control.running(store := output.store())
    line = "No mailman is running" if pid is None else f"Mailman daemon running (PID: {pid})"
    state: dict[str, object] = {"running": pid is not None, "pid": pid, "store": store.root}
    link = hosts.link(store) if hosts.is_relaying(store) else None
    output.report(as_json, state | ({"relay": link._asdict()} if link else {}), line, *([link.line] if link else []))
    return int(pid is None)


def _stop(as_json: bool) -> None:
    from agentmail.remote import progress

    pid = control.stop(store := output.store())
    line = "No mailman is running" if pid is None else f"Mailman daemon stopped (PID: {pid})"
    output.report(as_json, {"stopped": pid is not None, "pid": pid}, line)
    if left := progress.left_behind(store):
        raise AgentmailError(f"{left}; they go when a mailman next reaches the server")


def _start(as_json: bool, verbose: bool) -> None:
    from agentmail.remote import progress

    pid = control.start_in_background(output.store().location, verbose=verbose)
    output.report(as_json, {"pid": pid}, f"Mailman daemon started in background (PID: {pid})")
    if why := progress.first_contact(output.store()):
        output.tell(f"warning: {why}")
