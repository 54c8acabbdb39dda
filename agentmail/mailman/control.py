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
from agentmail.store import background, location, mailman_lock, settings
from agentmail.store.location import Location
from agentmail.store.store import Store
from agentmail.system import files, streams

STARTED = "Mailman daemon started (PID: {})"
FOR_STOP = 15


def serve(
    where: Location, announce: Callable[[int], None], *, verbose: bool, detached: bool, leaves_when_unused: bool = False
) -> None:
    """Run until stopped. `announce` gets our pid once the store is ours. A detached mailman follows a renamed store."""
    _run(where, announce, verbose=verbose, detached=detached, leaves_when_unused=leaves_when_unused)
    while detached and (place := location.moved(where)):
        where = place
        _run(where, lambda _: None, verbose=verbose, detached=detached, leaves_when_unused=leaves_when_unused)


def _run(
    where: Location, announce: Callable[[int], None], *, verbose: bool, detached: bool, leaves_when_unused: bool
) -> None:
    from agentmail.mailman.daemon import Mailman
    from agentmail.mailman.log import Log
    from agentmail.system import memory

    memory.share_one_heap()
    log = Log(where.root, to_file=detached)
    store = Store(where, lambda warning: log(f"warning: {warning}"))
    store.exists()
    chosen = settings.load(store)
    earlier = stop(store) if running(store) and mailman_lock.is_outdated(store) else None
    # A person may have started the earlier one, and meant it to stay.
    mailman = Mailman(store, chosen, log, verbose=verbose, leaves_when_unused=leaves_when_unused and not earlier)
    # A watcher's error reaches nothing but this hook.
    threading.excepthook = lambda fault: log(f"a thread failed: {explain(fault.exc_value or fault.exc_type())}")
    for name in ("SIGTERM", "SIGINT", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)
        if number and not (name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN):
            signal.signal(number, lambda *_: mailman.stop())
    gc.set_threshold(700)  # Python's own. The binary starts with one that suits a brief command
    announce(os.getpid())
    if earlier:
        log(f"took over from the mailman of an earlier release (PID: {earlier})")
    if detached:
        streams.let_go()
        location.stand_beside(where)
    try:
        mailman.run()
    except Exception as error:
        if detached:
            log(f"error: {explain(error)}")
        raise


def start_in_background(where: Location, *, verbose: bool = False) -> int:
    """Returns the pid once the new mailman holds the store, or raises what stopped it."""
    child = background.start(where, ["mailman", "--detached", *(["--verbose"] if verbose else [])])
    assert child.stdout
    with child.stdout:
        said = child.stdout.readline().decode(errors="replace").strip()
    if started := re.fullmatch(re.escape(STARTED).replace(r"\{\}", r"(\d+)"), said):
        child.returncode = 0  # it is meant to outlive us
        return int(started[1])
    refusal = AlreadyRunning if child.wait() == AlreadyRunning.exit_code else AgentmailError
    raise refusal(said.removeprefix("error: ") or f"the mailman ended at once; run `{sys.argv[0]} mailman` to see why")


def running(store: Store) -> int | None:
    """The pid of the store's mailman (0 if its pid file is missing), or None."""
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
