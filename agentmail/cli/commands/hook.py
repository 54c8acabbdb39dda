"""`agentmail hook`. To a CLI, exit code 2 means "block", so a failure here is always 1."""

import json
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress

from agentmail import clis, text
from agentmail.cli import output
from agentmail.clis.base import Adapter, Event, Moment
from agentmail.errors import AgentmailError, AlreadyRunning, explain
from agentmail.session import dispatch
from agentmail.store import location
from agentmail.store.store import Store
from agentmail.system import streams
from agentmail.wake import WAKE_LINE

REWAKE = 2
_LARGEST_EVENT = 64 * 2**20


def run(words: list[str] | None = None) -> int:
    """Run as a CLI's hook; `setup` installs this.

    It takes the event on stdin, sets the agent's status, and hands over its mail.

    Examples:
      agentmail hook claude < event.json
    """
    match words:
        case ["mailman"]:
            return _serve_as_mailman()
        case ["hold", token, descriptor]:
            return _hold(token, int(descriptor))
        case [name] if name in clis.MODULES:
            return _handle(clis.named(name))
        case [name, "serve"] if name in clis.MODULES:
            return _serve_plugin(clis.named(name))
        case [name, "permit"] if name in clis.MODULES:
            return _permit(clis.named(name))
        case [name, "follow", token] if name in clis.MODULES:
            return _follow(clis.named(name), token)
        case [name, "wait", *rest] if name in clis.MODULES:
            return _wait(clis.named(name), *rest[:2])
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
    return dispatch.find_store(adapter, conversation, output.warn)


def _parse(adapter: Adapter, data: bytes) -> Event | None:
    """Raises ValueError for what is no event at all."""
    fields = json.loads(text.decode(data, "replace"))
    if not isinstance(fields, dict):
        raise ValueError("the event is not an object")
    event = adapter.parse(fields)
    return event and event._replace(digest=str(zlib.crc32(data)), hook=sys.argv[0])


def _handle(adapter: Adapter) -> int:
    try:
        event = _parse(adapter, _stdin())
    except (ValueError, RecursionError):
        if store := _store(adapter, None):
            fault = AgentmailError('a hook takes its event from the CLI, as JSON on stdin with a "session_id"')
            dispatch.log_failure(store, adapter, fault)
            raise fault from None
        return 0
    if event is None:
        return 0
    # A start may bring a new id to a process that has a session already.
    store = _store(adapter, None if event.moment is Moment.START else event.conversation)
    if store is None:
        if answer := dispatch.without_a_store(adapter, event):
            output.say_json(answer)
        return 0
    try:
        with dispatch.answering(store, adapter, event) as answer:
            if answer:
                output.say_json(answer)
    except AgentmailError as error:  # its own exit code may be 2
        raise AgentmailError(str(error)) from None
    return 0


def _wait(adapter: Adapter, token: str | None = None, program: str = "") -> int:
    """With a token, a hook has started us in the background. Without, we are a hook ourselves."""
    _stdin()
    store = _store(adapter, None)
    if store is None:
        return 0
    from agentmail.session import waiter

    if token:
        streams.let_go()
    try:
        location.stand_beside(store.location)
        token = token or waiter.own_token(store, adapter)
        is_woken = token and waiter.Waiter(store, adapter, token).serve(program)
    except (AgentmailError, OSError) as error:
        dispatch.log_failure(store, adapter, error)
        raise AgentmailError(explain(error)) from None
    if is_woken:
        output.tell(WAKE_LINE)
    return REWAKE if is_woken else 0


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


def _follow(adapter: Adapter, token: str) -> int:
    from agentmail.session import follower

    store = output.store(location.here())
    streams.let_go()
    location.stand_beside(store.location)
    follower.follow(store, adapter, token)
    return 0


def _hold(token: str, descriptor: int) -> int:
    from agentmail.session import process_lock

    store = output.store(location.here())
    streams.let_go()
    location.stand_beside(store.location)
    process_lock.hold(store, token, descriptor)
    return 0


def _serve_as_mailman() -> int:
    from agentmail.mailman import control

    store = output.store(location.here())
    with suppress(AlreadyRunning):
        if dispatch.is_usable(store):
            control.serve(store.location, lambda _: None, verbose=False, detached=True, leaves_when_unused=True)
    return 0
