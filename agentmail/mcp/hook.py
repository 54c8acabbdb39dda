"""The unlisted tool with which a CLI runs a hook in this process."""

import json
import os
import threading
import zlib

from agentmail import clis
from agentmail.clis.base import Adapter, Event, Fields, Moment, text_field
from agentmail.errors import AgentmailError
from agentmail.hooks import dispatch, enrolment, shortcut
from agentmail.identity import liveness, registry, sessions
from agentmail.store import entries, location
from agentmail.store.store import Store
from agentmail.system import processes

_found: dict[str, tuple[Store, int]] = {}
"""Each conversation's store, and its anchor then. Finding one takes as long as the rest of a hook."""
_first_calls: dict[str, tuple[str, float]] = {}
"""Of each conversation whose earlier server has died: the tool call that first came here, and when."""
_ON_TRIAL_FOR = 1


def _store_of(adapter: Adapter, event: Event, call_id: str, own: Store) -> Store | None:
    conversation = event.conversation
    store, anchor = _found.get(conversation, (None, 0))
    if store and location.anchor(store.location) == anchor and dispatch.is_usable(store):
        return store
    store = dispatch.find_store(adapter, conversation, own.warn, own.location)
    held = store and enrolment.known_session(store, adapter, event)
    if not (store and held):
        return store
    if liveness.has_lost_its_server(store, held.entry) and _is_on_trial(conversation, call_id, own.clock.monotonic()):
        return store
    _sign(store, held.session.token)
    _found[conversation] = store, location.anchor(store.location)
    return store


def _is_on_trial(conversation: str, call_id: str, now: float) -> bool:
    """Claude Code replaces a dead server for the calls at hand, and then leaves the new one running but unused."""
    first_id, first_at = _first_calls.setdefault(conversation, (call_id, now))
    return call_id == first_id or now - first_at < _ON_TRIAL_FOR


def _sign(store: Store, token: str) -> None:
    """Record that this process runs the session's hooks, so that its death can be told."""
    own = processes.describe(os.getpid())
    with entries.editing(store, mentioning=token) as known:
        if own and (held := sessions.with_token(store, known, token)):
            registry.update(held, server=own.pid, server_started=own.started)


def has_nothing_to_do(arguments: Fields) -> bool:
    """This takes no lock, so it needs no thread. A conversation's first call always has to be signed."""
    is_signed = text_field(arguments, "session_id") in _found
    return is_signed and shortcut.ends_call(text_field(arguments, "cli"), json.dumps(arguments).encode())


def answer(own: Store, arguments: Fields, meta: Fields, cancelled: threading.Event) -> Fields:
    """Return the hook's output. Its mail is by then on record as handed over, since the next event may come at once."""
    name = text_field(arguments, "cli")
    if name not in clis.MODULES:
        raise AgentmailError("this tool takes a CLI's event; `agentmail setup` installs the hooks that call it")
    adapter = clis.named(name)
    event = adapter.parse(adapter.fields_of_call(arguments, meta))
    if event and event.moment not in (Moment.BEFORE_TOOL, Moment.TOOL):  # a prompt would pass for the person's
        raise AgentmailError("this tool takes only the events round a tool call")
    store = _store_of(adapter, event, text_field(arguments, "tool_use_id"), own) if event else None
    if event is None or store is None:
        return {}
    event = event._replace(digest=str(zlib.crc32(json.dumps(arguments).encode())), hook=os.urandom(4).hex())
    with dispatch.answering(store, adapter, event) as output:
        if cancelled.is_set():
            raise AgentmailError("its CLI stopped waiting for the answer")
    dispatch.leave_all_clear(store, adapter, event)
    return output
