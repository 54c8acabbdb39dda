"""`agentmail mailman`."""

from agentmail.cli import output
from agentmail.errors import AgentmailError, explain
from agentmail.mailman import control
from agentmail.remote import hosts
from agentmail.store import mailman_lock
from agentmail.store.store import Store


def run_mailman(
    daemon: bool = False,
    stop: bool = False,
    every: bool = False,
    status: bool = False,
    verbose: bool = False,
    detached: bool = False,
    as_json: bool = False,
) -> int:
    """Run or stop the daemon that wakes agents.

    Hooks, `spawn` and `run` start one when it is needed, even after --stop, and that one leaves an hour after the last
    agent. A store has one, held by a lock, and a newer release takes over from an older. --stop asks through a file
    and sends no signal, so it cannot hit a stranger.

    The log says why any mail waits, once for each reason. In the background that is `.agentmail/mailman.log`, with
    times in UTC, which moves to `mailman.log.1` at 1 MiB. It makes a deleted store again, follows a renamed repository,
    and leaves if the repository is deleted.

    Examples:
      agentmail mailman --daemon
      agentmail mailman --status
      agentmail mailman --stop
      agentmail mailman --stop --all
    """
    if daemon + stop + status > 1:
        raise AgentmailError("give only one of --daemon, --stop and --status")
    if every and not stop:
        raise AgentmailError("--all goes with --stop; `agentmail top --all` shows every mailman")
    if every:
        return _stop_all(as_json)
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
    pid = control.stop(store := output.store())
    line = "No mailman is running" if pid is None else f"Mailman daemon stopped (PID: {pid})"
    output.report(as_json, {"stopped": pid is not None, "pid": pid}, line)
    _check_outbox(store)


def _check_outbox(store: Store) -> None:
    from agentmail.remote import progress

    if left := progress.left_behind(store):
        raise AgentmailError(f"{left}; they go when a mailman next reaches the server or the linked store")


def _stop_all(as_json: bool) -> int:
    """One that will not stop keeps no other running."""
    running = [store for store in output.every_store() if mailman_lock.is_taken(store)]
    has_failed = False
    for store in running:
        try:
            pid = control.stop(store)
            fields = {"stopped": pid is not None, "pid": pid, "store": store.root}
            output.report(as_json, fields, f"Mailman daemon stopped (PID: {pid}) in {store.root}")
            _check_outbox(store)
        except (AgentmailError, OSError) as error:
            output.tell(f"error: {store.root}: {explain(error)}")
            has_failed = True
    if not (running or as_json):
        output.say("No mailman is running")
    return int(has_failed)


def _start(as_json: bool, verbose: bool) -> None:
    from agentmail.remote import progress

    pid = control.start_in_background(output.store().location, verbose=verbose)
    output.report(as_json, {"pid": pid}, f"Mailman daemon started in background (PID: {pid})")
    if why := progress.first_contact(output.store()):
        output.tell(f"warning: {why}")
