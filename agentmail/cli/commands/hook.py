"""`agentmail hook`. To a CLI, exit code 2 means "block", so a failure here is always 1."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import closing, suppress

from agentmail import clis, text
from agentmail.cli import output
from agentmail.clis.base import Adapter
from agentmail.clis.events import Fields, Moment
from agentmail.errors import AgentmailError, AlreadyRunning, explain
from agentmail.session import door, no_store
from agentmail.store import location
from agentmail.store.store import Store
from agentmail.system import processes, streams
from agentmail.wake import WAKE_LINE

_LARGEST_EVENT = 64 * 2**20


def run_hook(words: list[str] | None = None) -> int:
    """Run as a CLI's hook; `setup` installs this.

    It takes the event on stdin, sets the agent's status, and hands over its mail.

    Examples:
      agentmail hook claude < event.json
    """
    match words:
        case ["mailman"]:
            return _serve_as_mailman()
        case [name] if name in clis.MODULES:
            return _handle(clis.named(name))
        case [name, "serve"] if name in clis.MODULES:
            return _serve_plugin(clis.named(name))
        case [name, "permit"] if name in clis.MODULES:
            return _permit(clis.named(name))
        case [name, "wait"] if name in clis.MODULES:
            return _wait(clis.named(name))
        case [name, "companion", token, runner, program] if name in clis.MODULES:
            return _accompany(clis.named(name), token, int(runner), program)
    raise AgentmailError(f"give one of {', '.join(clis.MODULES)}; `agentmail setup` installs the hooks")


def _stdin() -> bytes:
    """Read to its end even if it is of no use, or the CLI's write fails."""
    if sys.stdin is None or streams.is_terminal(sys.stdin):
        return b""
    data = bytearray()
    while chunk := streams.read_some(sys.stdin):
        data += chunk
        if len(data) > _LARGEST_EVENT:
            raise AgentmailError("the input is over 64 MiB; a hook takes one event from its CLI, as JSON on stdin")
    return bytes(data)


def _store(adapter: Adapter, conversation: str | None) -> Store | None:
    return door.find_store(adapter, conversation, output.warn)


def _write(answer: Fields) -> None:
    if answer:
        output.say_json(answer)


def _handle(adapter: Adapter) -> int:
    try:
        event = door.parse(adapter, _stdin(), sys.argv[0])
    except (ValueError, RecursionError):
        if store := _store(adapter, None):
            fault = AgentmailError('a hook takes its event from the CLI, as JSON on stdin with a "session_id"')
            door.log_failure(store, adapter, fault)
            raise fault from None
        return 0
    if event is None:
        return 0
    folder = processes.folder(os.getpid()) if processes.HAS_PROC else ""  # finding the store may change it
    # A start may bring a new id to a process that has a session already.
    store = _store(adapter, None if event.moment is Moment.START else event.conversation)
    if store is None:
        _write(no_store.answer(adapter, event))
        no_store.leave_note(adapter, event, folder)
        return 0
    try:
        found = door.answer(store, adapter, event, _write)
    except AgentmailError as error:  # its own exit code may be 2
        raise AgentmailError(str(error)) from None
    if found and event.moment is not Moment.END:
        from agentmail.session import background

        background.keep_companion(store, adapter, found.held.session)
    return 0


def _wait(adapter: Adapter) -> int:
    from agentmail.session import waiting_hook

    data = _stdin()
    runner = waiting_hook.runner_to_wake(adapter)
    store = _store(adapter, None) if runner else None
    try:
        is_woken = runner and store and waiting_hook.wait(store, adapter, runner, data)
    except (AgentmailError, OSError) as error:
        if store:
            door.log_failure(store, adapter, error)
        raise AgentmailError(explain(error)) from None
    if is_woken:
        output.tell(WAKE_LINE)
    return door.WAKES_BY_EXIT if is_woken else 0


def _accompany(adapter: Adapter, token: str, runner: int, program: str) -> int:
    from agentmail.identity import sessions
    from agentmail.mailman.log import Log
    from agentmail.session.companion import Companion
    from agentmail.system import memory

    streams.let_go()
    memory.share_one_heap()
    store = Store(place := location.here(), Log(place.root, to_file=True))
    location.stand_beside(store.location)
    if (held := sessions.load(store, token)) is None:  # the store was deleted just now
        return 0
    companion = Companion(store, adapter, held, program)
    if sys.platform == "linux" and door.name_of(adapter, held.session.id) and held.session.is_placed:
        from agentmail.session.listener import Listener

        with closing(Listener(companion, runner)) as listener:
            companion.serve(listener.follow)
    else:
        companion.serve()
    return 0


def _serve_plugin(adapter: Adapter) -> int:
    from agentmail.session.bridge import Bridge

    Bridge(adapter, output.say_json, output.warn).serve(_lines())
    return 0


def _lines() -> Iterator[bytes]:
    while sys.stdin and (line := sys.stdin.buffer.readline(_LARGEST_EVENT + 1)):
        if len(line) > _LARGEST_EVENT:
            raise AgentmailError("a line is over 64 MiB; a plugin sends one event on each")
        yield line


def _permit(adapter: Adapter) -> int:
    """Saying nothing leaves the decision to the CLI."""
    with suppress(ValueError, RecursionError):
        fields = json.loads(text.decode(_stdin(), "replace"))
        if isinstance(fields, dict) and (answer := adapter.permit(fields)):
            output.say_json(answer)
    return 0


def _serve_as_mailman() -> int:
    from agentmail.mailman import control

    store = output.store(location.here())
    with suppress(AlreadyRunning):
        if door.is_usable(store):
            control.serve(store.location, lambda _: None, verbose=False, detached=True, leaves_when_unused=True)
    return 0
