"""Running a mailman in this process, starting one in the background, and stopping it."""

import gc
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Callable

from agentmail.errors import AgentmailError, AlreadyRunning, explain
from agentmail.store import mailman_lock, settings
from agentmail.store.location import Location
from agentmail.store.store import Store
from agentmail.system import files, process, streams

STARTED = "Mailman daemon started (PID: {})"
FOR_STOP = 15

MakeChore = Callable[[Store, Callable[[], None]], Callable[[], None]]
"""Given the store and a way to stop the mailman, makes something to be run about once a second."""


def serve(
    where: Location, announce: Callable[[int], None], *, verbose: bool, detached: bool, chore: MakeChore | None = None
) -> None:
    """Run until stopped. `announce` gets our pid once the store is ours."""
    from agentmail.mailman.log import Log
    from agentmail.mailman.loop import Mailman

    log = Log(where.root, to_file=detached)
    store = Store(where, lambda warning: log(f"warning: {warning}"))
    store.exists()
    mailman = Mailman(store, settings.load(store), log, verbose=verbose)
    if chore:
        mailman.chores.append(chore(store, mailman.stop))
    # A watcher's error reaches nothing but this hook.
    threading.excepthook = lambda fault: log(f"a thread failed: {explain(fault.exc_value or fault.exc_type())}")
    for name in ("SIGTERM", "SIGINT", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name) and not (
            name == "SIGHUP" and signal.getsignal(getattr(signal, name)) == signal.SIG_IGN
        ):
            signal.signal(getattr(signal, name), lambda *_: mailman.stop())
    gc.set_threshold(700)  # Python's own. The binary starts with one that suits a brief command
    announce(os.getpid())
    if detached:
        streams.let_go()
        os.chdir(os.path.abspath(os.sep))  # a worktree that we stood in could not be removed on Windows
    try:
        mailman.run()
    except Exception as error:
        if detached:
            log(f"error: {explain(error)}")
        raise


def start_in_background(*, verbose: bool = False) -> int:
    """Returns the pid once the new mailman holds the store, or raises what stopped it."""
    child = process.detach(["mailman", "--detached", *(["--verbose"] if verbose else [])])
    assert child.stdout
    with child.stdout:
        said = child.stdout.readline().decode(errors="replace").strip()
    if started := re.fullmatch(re.escape(STARTED).replace(r"\{\}", r"(\d+)"), said):
        child.returncode = 0  # it is meant to outlive us
        return int(started[1])
    refusal = AlreadyRunning if child.wait() == AlreadyRunning.exit_code else AgentmailError
    raise refusal(said.removeprefix("error: ") or f"the mailman ended at once; run `{sys.argv[0]} mailman` to see why")


def running(store: Store) -> int | None:
    """The pid of the mailman on duty (0 if its pid file is missing), or None."""
    return (mailman_lock.pid(store) or 0) if store.exists() and mailman_lock.is_taken(store) else None


def stop(store: Store) -> int | None:
    """Ask by a file, never by a signal: no pid can be proved to be the mailman's. Returns what `running` did."""
    if (pid := running(store)) is not None:
        files.write(store.path(mailman_lock.STOP_FILE), b"", how=os.O_APPEND, durable=False)
        deadline = time.monotonic() + FOR_STOP
        while running(store) in (pid, 0):
            if time.monotonic() > deadline:
                raise AgentmailError(f"the mailman (PID: {pid}) has not stopped in {FOR_STOP} s; is it suspended?")
            time.sleep(0.02)
    if store.exists() and running(store) is None:
        files.remove(store.path(mailman_lock.PID_FILE))
    return pid
